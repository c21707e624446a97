//! The rows as one transaction sees them: redb's, with the log's changes on top.
//!
//! A writer's changes go to the log for as long as they fit. When one does not, the log is folded
//! into redb, and the transaction carries on there.

use std::ops::{Deref, RangeInclusive};
use std::path::Path;

use super::create::FIRST_MARK;
use super::device::{failure, unless_read_only};
use super::header::{FORMAT_VERSION, Header, REDB_HEADER_BYTES};
use super::locks;
use super::log::{Log, LogCopy, MOST_CHANGES, Scrutiny};
use super::open::OpenFile;
use super::paths::flush_name;
use super::patience::Patience;
use super::redb::{RedbHeader, StoredRow, Table, open_snapshot};
use super::root_row::{self, RootRow};
use super::turn::{Cleanup, Commit, Turn};
use crate::error::{Error, Result};

pub const EVERY_ROW: RangeInclusive<u128> = 0..=u128::MAX;
/// What damage to the log means.
pub const LOST_COMMITS: &str = "its latest commits cannot be read";

pub struct Disk<'t> {
    table: Table<'t>,
    log: Log,
    /// `None` for a reader.
    turn: Option<&'t Turn<'t>>,
    format_version: u32,
    is_new: bool,
    cleanup: Cleanup,
    origin: Option<Origin>,
}

/// Which file a reader opened, and redb's header as it was then.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Origin {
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

pub enum Row<'r> {
    Stored(StoredRow<'r>),
    Logged(Vec<u8>),
}

impl Deref for Row<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Stored(row) => row.bytes(),
            Self::Logged(bytes) => bytes,
        }
    }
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
    /// A database with no file, which is empty.
    pub fn absent() -> Self {
        let (log, cleanup, origin) = Default::default();
        Self {
            table: Table::Absent,
            log,
            turn: None,
            format_version: FORMAT_VERSION,
            is_new: true,
            cleanup,
            origin,
        }
    }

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
        let second_copy = (on_loss == OnLoss::GoBack).then(|| copy.clone());
        let log = copy.into_log(generation, Scrutiny::Frames, counts)?;
        let mut disk = Self { origin: Origin::of(file, header), ..Self::over(table, log, header) };
        match second_copy {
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

    pub fn has_lost_commits(&self) -> bool {
        self.log.has_lost_commits
    }

    pub fn exists(&self) -> bool {
        !matches!(self.table, Table::Absent)
    }

    pub fn format_version(&self) -> u32 {
        self.format_version
    }

    pub fn is_writable(&self) -> bool {
        self.turn.is_some()
    }

    fn turn(&self) -> Result<&'t Turn<'t>> {
        self.turn.ok_or(Error::NeedsWriter)
    }

    /// Whether this transaction keeps another writer waiting.
    pub fn has_queue(&self) -> Result<bool> {
        self.turn.map_or(Ok(false), |turn| locks::is_locked(turn.device(), locks::QUEUE))
    }

    /// `None` for a database that has never had a commit.
    pub fn manifest(&self) -> Result<Option<Vec<u8>>> {
        if self.is_new {
            return Ok(None);
        }
        Ok(Some(RootRow::decode(self.get(root_row::ROW)?.as_deref())?.manifest.to_vec()))
    }

    #[inline]
    pub fn get(&self, row: u128) -> Result<Option<Row<'_>>> {
        match self.log.has_changed(row) {
            true => Ok(logged_row(&self.log, &self.table, row)?.map(Row::Logged)),
            false => Ok(self.table.get(row)?.map(Row::Stored)),
        }
    }

    /// Shows `take` the number and length of each row among `rows`, while it returns true. The
    /// log's come first, and then redb's from one end.
    pub fn scan(
        &self,
        rows: RangeInclusive<u128>,
        from_start: bool,
        mut take: impl FnMut(u128, usize) -> bool,
    ) -> Result {
        if !self.log.changed_rows(rows.clone()).all(|(row, len)| len == 0 || take(row, len)) {
            return Ok(());
        }
        self.table.scan(rows, from_start, |row, len| self.log.has_changed(row) || take(row, len))
    }

    /// Says how many rows are about to change, so that no patch is made in vain.
    pub fn expect_changes(&mut self, rows: usize) -> Result {
        if self.log.could_take(rows) { Ok(()) } else { self.leave_log() }
    }

    /// Stores a row, or with no bytes removes it.
    pub fn set(&mut self, row: u128, bytes: &[u8]) -> Result {
        self.turn()?;
        if !self.is_in_redb() {
            let old = if bytes.is_empty() { None } else { self.get(row)?.map(|old| old.to_vec()) };
            if self.log.try_change(row, &old.unwrap_or_default(), bytes) {
                return Ok(());
            }
            self.leave_log()?;
        }
        self.table.set(row, bytes)
    }

    /// Stores new rows, in order, among which no stored row lies. `encode` makes the bytes of each.
    pub fn insert_run(
        &mut self,
        rows: impl Iterator<Item = u128>,
        mut encode: impl FnMut(usize, &mut Vec<u8>),
    ) -> Result {
        if self.is_in_redb() {
            return self.table.insert_run(rows, encode);
        }
        let mut bytes = Vec::new();
        rows.enumerate().try_for_each(|(index, row)| {
            encode(index, &mut bytes);
            self.set(row, &bytes)
        })
    }

    pub fn remove_all(&mut self, rows: RangeInclusive<u128>) -> Result {
        let mut found = Vec::new();
        if !self.is_in_redb() {
            self.scan(rows.clone(), true, |row, _| {
                found.push(row);
                found.len() <= MOST_CHANGES
            })?;
            self.expect_changes(found.len())?;
        }
        match self.is_in_redb() {
            true => self.table.remove_all(rows),
            false => found.into_iter().try_for_each(|row| self.set(row, &[])),
        }
    }

    /// Has the commit leave no byte of what has been deleted in the file.
    pub fn erase_after_commit(&mut self) -> Result {
        self.cleanup = self.cleanup.max(Cleanup::Erase);
        self.leave_log()
    }

    /// Has the commit shrink the file too.
    pub fn shrink_after_commit(&mut self) -> Result {
        self.cleanup = Cleanup::Shrink;
        self.leave_log()
    }

    /// Stores the manifest as the last change.
    pub fn finish(mut self, manifest: &[u8]) -> Result<Commit> {
        let generation = self.log.generation;
        if !self.is_in_redb() {
            self.set(root_row::ROW, &RootRow { generation, manifest }.encode())?;
        }
        if !self.is_in_redb() {
            return Ok(Commit::Log(self.log.seal()));
        }
        let generation = generation.wrapping_add(1);
        self.set(root_row::ROW, &RootRow { generation, manifest }.encode())?;
        Ok(Commit::Redb { generation, cleanup: self.cleanup })
    }

    fn is_in_redb(&self) -> bool {
        matches!(self.table, Table::Open(_))
    }

    fn leave_log(&mut self) -> Result {
        let turn = self.turn()?;
        if self.is_in_redb() {
            return Ok(());
        }
        // The snapshot goes first: it shares this open file's locks with the transaction to come.
        self.table = Table::Closed;
        self.table = turn.session()?.table()?;
        self.fold().inspect_err(|_| self.table = Table::Closed)
    }

    /// Moves the log's changes into redb's transaction. The log in the file stays as it is.
    fn fold(&mut self) -> Result {
        let log = self.log.take_changes();
        log.changed_rows(EVERY_ROW).try_for_each(|(row, _)| {
            let bytes = logged_row(&log, &self.table, row)?;
            self.table.set(row, &bytes.unwrap_or_default())
        })
    }
}

fn logged_row(log: &Log, table: &Table, row: u128) -> Result<Option<Vec<u8>>> {
    log.row(row, || Ok(table.get(row)?.map(|stored| stored.bytes().to_vec()).unwrap_or_default()))
}
