//! The log: the commits that redb does not have yet, as patches to its rows.
//!
//! A transaction works on a copy of the log in memory, so nothing that happens to the file
//! afterwards can disturb it. A writer adds its own record to that copy, and then to the file.

mod copy;
mod patch;
mod record;

use std::ops::RangeInclusive;

pub use self::copy::{LogCopy, Scrutiny};
use self::patch::Patch;
use self::record::{Change, HEAD_BYTES};
use super::header::{Mark, PAGE_BYTES};
use crate::error::{Error, Result};

/// A log is also full at this many changes, with a large row counting once for each of its pages.
/// That bounds the time that a reader spends on it.
pub const MOST_CHANGES: usize = 512;

#[derive(Debug, Default)]
pub struct Log {
    pub generation: u64,
    /// The records, and then the one being made, if any.
    bytes: Vec<u8>,
    capacity: usize,
    /// Sorted by row, and each row's from first to last.
    changes: Vec<Change>,
    /// How far it is known to be on disk.
    durable: usize,
    /// Where the last record ends, and the checksum of its frame.
    end: usize,
    last_checksum: u64,
    /// Set if commits that were durable are missing, so that this shows an earlier state.
    pub has_lost_commits: bool,
}

/// The end of a log, from the last position that is known to be durable.
///
/// All of it is written before a flush, other writers' records too. If their own flush failed,
/// the system may think them clean, and would not write them with the next one.
pub struct Tail {
    pub bytes: Vec<u8>,
    pub start: usize,
    /// What to mark once it has been flushed.
    pub mark: Mark,
}

fn weight(len: usize) -> usize {
    len.div_ceil(PAGE_BYTES as usize).max(1)
}

impl Log {
    /// The mark that would vouch for all the records, if the file's does not.
    pub fn needed_mark(&self) -> Option<Mark> {
        (self.end > self.durable).then_some(Mark { generation: self.generation, end: self.end })
    }

    /// The records that are not known to be durable, if there are any.
    pub fn unflushed(&self) -> Option<Tail> {
        let tail =
            |mark| Tail { bytes: self.bytes[self.durable..self.end].to_vec(), start: self.durable, mark };
        self.needed_mark().map(tail)
    }

    fn changes_within(&self, rows: RangeInclusive<u128>) -> &[Change] {
        let from_first = &self.changes[self.changes.partition_point(|change| change.row < *rows.start())..];
        &from_first[..from_first.partition_point(|change| change.row <= *rows.end())]
    }

    #[inline]
    pub fn has_changed(&self, row: u128) -> bool {
        !self.changes_within(row..=row).is_empty()
    }

    /// The changed rows among `rows`, in order, each with its length or 0 if it was removed.
    pub fn changed_rows(&self, rows: RangeInclusive<u128>) -> impl Iterator<Item = (u128, usize)> {
        let by_row = self.changes_within(rows).chunk_by(|a, b| a.row == b.row);
        by_row.filter_map(<[_]>::last).map(|change| (change.row, change.len as usize))
    }

    /// The bytes of a changed row. `stored` gives them as redb has them, if they are needed.
    pub fn row(&self, row: u128, stored: impl FnOnce() -> Result<Vec<u8>>) -> Result<Option<Vec<u8>>> {
        let changes = self.changes_within(row..=row);
        let (mut bytes, patches) = match changes.iter().rposition(|change| change.steps.is_empty()) {
            Some(whole) => (Vec::new(), &changes[whole..]),
            None => (stored()?, changes),
        };
        let mut next = Vec::new();
        for change in patches {
            let applied = change.patch(&self.bytes).apply(&bytes, change.len as usize, &mut next);
            applied.ok_or_else(|| Error::damaged("a row is not the version that the log builds on"))?;
            std::mem::swap(&mut bytes, &mut next);
        }
        Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
    }

    /// Leaves an empty log of the same generation in this one's place.
    pub fn take_changes(&mut self) -> Self {
        std::mem::replace(self, Self { generation: self.generation, ..Self::default() })
    }

    /// Whether this many more changes could fit.
    pub fn could_take(&self, changes: usize) -> bool {
        self.changes.len() + changes <= MOST_CHANGES
    }

    /// Adds a change to the record being made, and says whether there was room. A row that does
    /// not exist is given as empty.
    pub fn try_change(&mut self, row: u128, old: &[u8], new: &[u8]) -> bool {
        let weight_so_far: usize = self.changes.iter().map(|change| weight(change.len as usize)).sum();
        if weight_so_far + weight(new.len()) > MOST_CHANGES || new.len() > self.capacity {
            return false;
        }
        let before = self.bytes.len();
        self.bytes.resize(before.max(self.end + HEAD_BYTES), 0);
        let change = Change::append(&mut self.bytes, row, new.len(), &Patch::between(old, new));
        if self.bytes.len() > self.capacity {
            self.bytes.truncate(before);
            return false;
        }
        self.changes.insert(self.changes.partition_point(|change| change.row <= row), change);
        true
    }

    /// Finishes the record being made, which must have a change.
    pub fn seal(mut self) -> Tail {
        record::seal(&mut self.bytes, self.end, self.generation, self.last_checksum);
        let mark = Mark { generation: self.generation, end: self.bytes.len() };
        Tail { bytes: self.bytes.split_off(self.durable), start: self.durable, mark }
    }
}
