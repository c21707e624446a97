//! Writes an RDB file.

use super::output::Output;
use super::write_value::Plan;
use super::{Version, opcode};
use crate::codec::model::KeyName;
use crate::codec::omissions::Omissions;
use crate::error::Result;
use crate::spill::spool::Spool;
use crate::store::{DbIndex, Reader, Record};

pub struct FileWriter {
    out: Output,
    /// The oldest version that holds every key so far.
    version: Version,
    selected: Option<DbIndex>,
}

fn header(Version(number): Version) -> String {
    format!("REDIS{number:04}")
}

impl FileWriter {
    pub fn new() -> Result<Self> {
        let mut writer = Self { out: Output::default(), version: Version::REDIS_5, selected: None };
        writer.out.raw(header(writer.version).as_bytes())?;
        Ok(writer)
    }

    /// Adds a key of the selected database: all of it or, after an error, none.
    pub fn key(
        &mut self,
        db: &mut Reader,
        key: &[u8],
        record: &Record<&[u8]>,
        omissions: &mut Omissions,
    ) -> Result {
        let plan = match Plan::choose(db, record, Version::REDIS_8_8)? {
            Ok(plan) => plan,
            Err(why) => return omissions.unsupported_key(KeyName::of(db.selected(), key), why),
        };
        self.version = self.version.max(plan.version);
        let out = &mut self.out;
        if self.selected.replace(db.selected()) != self.selected {
            out.raw(&[opcode::SELECT])?;
            out.length(db.selected().number() as u64)?;
        }
        let start = out.spool.len();
        if let Some(deadline) = record.deadline {
            out.raw(&[opcode::DEADLINE])?;
            out.millis(deadline)?;
        }
        out.raw(&[plan.tag])?;
        out.string(key)?;
        plan.write(db, record, out).inspect_err(|_| out.spool.truncate(start))
    }

    pub fn finish(mut self) -> Result<Spool> {
        self.out.spool.patch(0, header(self.version).as_bytes())?;
        self.out.raw(&[opcode::END])?;
        self.out.sealed()
    }
}
