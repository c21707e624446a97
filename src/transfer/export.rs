//! Writes the keys of one snapshot in either format.

use super::Format;
use crate::codec::model::{Head, Sink};
use crate::codec::omissions::Omissions;
use crate::codec::{jsonl, rdb, stored};
use crate::error::Result;
use crate::spill::spool::Spool;
use crate::store::{DbIndex, Reader, Record, WorkOrder};
use crate::sys::progress_bar::ProgressBar;
use crate::text::glob;

/// Which keys. The default is all of them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Selection<'a> {
    pub db: Option<DbIndex>,
    pub pattern: Option<&'a [u8]>,
}

impl Selection<'_> {
    pub fn databases(self) -> impl Iterator<Item = DbIndex> {
        DbIndex::all().filter(move |index| self.db.is_none_or(|only| only == *index))
    }

    pub(super) fn matches(self, key: &[u8]) -> bool {
        self.pattern.is_none_or(|pattern| glob::matches(pattern, key))
    }

    /// Visits the keys by database, then in byte order.
    pub fn walk(
        self,
        db: &mut Reader,
        label: &'static str,
        mut visit: impl FnMut(&mut Reader, &[u8], &Record<&[u8]>) -> Result,
    ) -> Result {
        let prefix = self.pattern.map(glob::literal_prefix).unwrap_or_default();
        let mut ranges = Vec::new();
        for index in self.databases() {
            db.select(index);
            ranges.push((index, db.key_order().prefix_range(db, &prefix)?));
        }
        let total = ranges.iter().map(|(_, range)| range.end.saturating_sub(range.start)).sum();
        let mut progress = ProgressBar::new(label, Some(total));
        db.expect(WorkOrder::ByKey);
        for (index, range) in ranges {
            db.select(index);
            let mut keys = db.keys_at(range);
            while let Some((key, record)) = keys.next(db)? {
                if self.matches(key) {
                    visit(db, key, &record)?;
                }
                progress.advance(1);
            }
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Export<'a> {
    pub format: Format,
    pub selection: Selection<'a>,
    /// Whether damaged keys are noted and left out, instead of ending the export.
    pub salvage: bool,
}

impl Export<'_> {
    pub fn write(self, db: &mut Reader, omissions: &mut Omissions) -> Result<Spool> {
        let mut encoder = match self.format {
            Format::JsonLines => Encoder::JsonLines(jsonl::Writer::new()?),
            Format::Rdb => Encoder::Rdb(rdb::FileWriter::new()?),
        };
        if self.salvage {
            db.lost_commits().map_or(Ok(()), |loss| omissions.note(format_args!("lost: {loss}")))?;
            for index in self.selection.databases() {
                db.select(index);
                let losses = db.salvage(|db, key, record| match self.selection.matches(key) {
                    true => encoder.key(db, key, record, omissions),
                    false => Ok(()),
                })?;
                losses.iter().try_for_each(|loss| omissions.note(format_args!("lost: {loss}")))?;
            }
        } else {
            self.selection
                .walk(db, "exporting", |db, key, record| encoder.key(db, key, record, omissions))?;
        }
        match encoder {
            Encoder::JsonLines(writer) => writer.finish(),
            Encoder::Rdb(writer) => writer.finish(),
        }
    }
}

enum Encoder {
    JsonLines(jsonl::Writer),
    Rdb(rdb::FileWriter),
}

impl Encoder {
    /// Writes all of a key or, if it turns out to be damaged, none of it.
    fn key(
        &mut self,
        db: &mut Reader,
        key: &[u8],
        record: &Record<&[u8]>,
        omissions: &mut Omissions,
    ) -> Result {
        match self {
            Self::JsonLines(writer) => {
                writer.begin(Head {
                    db: db.selected(),
                    key,
                    kind: record.kind,
                    deadline: record.deadline,
                })?;
                stored::parts(db, record, &mut |part| writer.part(part))?;
                writer.end()
            }
            Self::Rdb(writer) => writer.key(db, key, record, omissions),
        }
    }
}
