//! Pairs a snapshot of redb with the log that belongs to it, for a reader or a writer.

use std::path::Path;

use super::{Disk, LOST_COMMITS};
use crate::error::{Error, Result};
use crate::store::file::create::FIRST_MARK;
use crate::store::file::device::{failure, unless_read_only};
use crate::store::file::header::{Header, REDB_HEADER_BYTES};
use crate::store::file::locks;
use crate::store::file::log::{Log, LogCopy, Scrutiny};
use crate::store::file::open::OpenFile;
use crate::store::file::paths::flush_name;
use crate::store::file::patience::Patience;
use crate::store::file::redb::{RedbHeader, StoredRow, Table, open_snapshot};
use crate::store::file::root_row::{self, RootRow};
use crate::store::file::turn::Turn;

/// Which file a reader opened, and redb's header as it was then.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    identity: (u64, u64),
    redb: [u8; REDB_HEADER_BYTES],
}

impl Origin {
    /// `None` for a file that must be upgraded or recovered, which no snapshot may be in the way of.
    fn of(file: &OpenFile, header: &Header) -> Option<Self> {
        let is_ready = header.log.is_some() && RedbHeader(header.redb).is_clean();
        is_ready.then_some(Self { identity: file.status.identity, redb: header.redb })
    }
}

/// A reader's snapshot of redb. It spares the reader a second one if it goes on to write.
pub struct Spare<'t> {
    table: Table<'t>,
    origin: Origin,
}

/// What a reader does when commits are missing from the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnLoss {
    Refuse,
    /// Show the state before them. The reader must say so.
    GoBack,
}

fn generation_of(table: &Table) -> Result<u64> {
    Ok(RootRow::decode(table.get(root_row::ROW)?.as_ref().map(StoredRow::bytes))?.generation)
}

/// A new file's maker marks it once its name is on disk. Until then a power cut could take it away.
fn secure_name(file: &OpenFile, path: &Path, header: &Header, generation: u64) -> Result {
    if generation != FIRST_MARK.generation || header.mark >= Some(FIRST_MARK) {
        return Ok(());
    }
    unless_read_only(flush_name(&file.file, path)).map_err(failure)
}

impl<'t> Disk<'t> {
    /// A snapshot of what is on disk for good. A missing or empty file is [`Self::absent`].
    pub fn for_reading(path: &Path, on_loss: OnLoss, patience: Patience) -> Result<Self> {
        loop {
            let Some((file, header)) = OpenFile::to_read(path, patience)? else {
                return Ok(Self::absent());
            };
            let device = &*file.device;
            let copy = LogCopy::read(device, &header, patience)?;
            let table = open_snapshot(file.redb_part(&header), patience)?;
            // Asked with the snapshot in hand, so that a compaction either sees it or is seen.
            if !locks::is_locked(device, locks::NO_READERS)? {
                return Self::snapshot(&file, path, &header, (table, copy), on_loss);
            }
            drop(table);
            locks::wait_until_free(device, locks::NO_READERS, patience)?;
        }
    }

    fn snapshot(
        file: &OpenFile,
        path: &Path,
        header: &Header,
        (table, copy): (Table<'t>, LogCopy),
        on_loss: OnLoss,
    ) -> Result<Self> {
        let (device, generation) = (&*file.device, generation_of(&table)?);
        // A record whose writer is still flushing has not happened yet. Any other may have been told.
        let counts = |end| Ok(!locks::is_locked(device, locks::flushing(generation, end))?);
        let for_salvage = (on_loss == OnLoss::GoBack).then(|| copy.clone());
        let log = copy.into_log(generation, Scrutiny::Frames, counts)?;
        let mut disk = Self { origin: Origin::of(file, header), ..Self::over(table, log, header) };
        match for_salvage {
            // Each record repeats the manifest's changes, so go back to the last that is sound throughout.
            Some(copy) if disk.manifest().is_err() => {
                disk.log = copy.into_log(generation, Scrutiny::Everything, counts)?
            }
            Some(_) => {}
            None => disk.refuse_loss()?,
        }
        // Its writer has finished since the header was read, or died before or after its flush.
        if let Some(needed) = disk.log.needed_mark()
            && !Header::read_now(device).is_ok_and(|now| now.is_some_and(|now| now.mark >= Some(needed)))
        {
            unless_read_only(device.flush_data()).map_err(failure)?;
        }
        secure_name(file, path, header, generation).map(|()| disk)
    }

    pub fn into_spare(self) -> Option<Spare<'t>> {
        self.origin.map(|origin| Spare { table: self.table, origin })
    }

    /// The latest state, with the commits that other writers are still flushing.
    pub fn for_writing(turn: &'t Turn<'t>, spare: Option<Spare<'t>>) -> Result<Self> {
        let Some(path) = turn.path else {
            return Ok(Self { table: turn.session()?.table()?, turn: Some(turn), ..Self::absent() });
        };
        let header = turn.header.borrow().clone();
        let copy = LogCopy::read(turn.device(), &header, turn.patience)?;
        // After a crash only recovery can say which of redb's commits is the latest.
        let is_clean = RedbHeader(header.redb).is_clean();
        let table = match spare.filter(|spare| Some(spare.origin) == Origin::of(&turn.file, &header)) {
            Some(spare) => spare.table,
            None if is_clean => open_snapshot(turn.file.redb_part(&header), turn.patience)?,
            None => turn.session()?.table()?,
        };
        let generation = generation_of(&table)?;
        let log = copy.into_log(generation, Scrutiny::Frames, |_| Ok(true))?;
        let mut disk = Self { turn: Some(turn), ..Self::over(table, log, &header) };
        disk.refuse_loss()?;
        secure_name(&turn.file, path, &header, generation)?;
        turn.unflushed.set(disk.log.unflushed());
        if !is_clean {
            disk.fold()?;
        }
        Ok(disk)
    }

    fn over(table: Table<'t>, log: Log, header: &Header) -> Self {
        Self { table, log, format_version: header.format_version(), is_new: false, ..Self::absent() }
    }

    fn refuse_loss(&self) -> Result {
        if self.has_lost_commits() { Err(Error::damaged(LOST_COMMITS)) } else { Ok(()) }
    }
}
