//! The rows as one transaction sees them: redb's, with the log's changes on top.
//!
//! A writer's changes go to the log for as long as they fit. When one does not, the log is folded
//! into redb, and the transaction carries on there.

mod opening;

use std::ops::{Deref, RangeInclusive};

use self::opening::Origin;
pub use self::opening::{OnLoss, Spare};
use super::header::FORMAT_VERSION;
use super::locks;
use super::log::{Log, MOST_CHANGES};
use super::redb::{StoredRow, Table};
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
