//! Order of arrival, kept as locks on the database's folder, since the file may not exist yet.
//!
//! A line is a row of cells. A newcomer locks the cell after the last one that is taken. The
//! length of its lock says when it last woke, so a waiter that has been suspended is passed over.
//! Lines decide only who goes first: nothing relies on them for exclusion.

use std::ops::Range;

use rustix::time::{ClockId, clock_gettime};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bell::{self, Bell, Topic};
use crate::store::file::byte_lock::{Folder, LINES, find, find_all, share, unlock};

/// The length of a lock in a cell counts half seconds, and starts again when it fills the cell.
const CELL_BYTES: u64 = 1 << 8;
const LINE_BYTES: u64 = CELL_BYTES << 18;
/// A waiter wakes every second. After this many half seconds, it is taken to be suspended.
const LONGEST_SILENCE: u64 = 4;
/// This many at the front listen for the key, so that one is left if the first is killed.
pub(super) const FRONT: usize = 2;

pub(super) struct Line {
    bytes: Range<u64>,
    /// The first byte of this process's cell, once it has one.
    cell: Option<u64>,
}

impl Line {
    pub fn new(folder: &Folder, key: &[u8], purpose: &[u8]) -> Self {
        let hash = xxh3_64_with_seed(key, xxh3_64_with_seed(purpose, folder.seed));
        let start = LINES.start + hash % ((LINES.end - LINES.start) / LINE_BYTES) * LINE_BYTES;
        Self { bytes: start..start + LINE_BYTES, cell: None }
    }

    /// Takes a place, or shows that its owner is still awake. If the last cell is taken, this
    /// process stays behind everyone until the line has drained.
    pub fn stand(&mut self, folder: &Folder, bell: Option<&Bell>) {
        if self.cell.is_none() {
            self.cell = Some(self.first_free_cell(folder)).filter(|cell| self.bytes.contains(cell));
            if let Some((cell, bell)) = self.cell.zip(bell) {
                bell.listen(&folder.file, moving_up(cell));
            }
        }
        if let Some(cell) = self.cell {
            let end = cell + 1 + half_seconds();
            share(&folder.file, &(cell..end));
            unlock(&folder.file, &(end..cell + CELL_BYTES));
        }
    }

    fn first_free_cell(&self, folder: &Folder) -> u64 {
        // The kernel names any one lock in a range, so the last is found by halving.
        let Range { start: mut low, end: mut high } = self.bytes;
        let mut from = low;
        while low < high {
            match find(&folder.file, &(from..high)) {
                Some(lock) => low = lock.end.next_multiple_of(CELL_BYTES),
                None => high = from,
            }
            from = low.midpoint(high) / CELL_BYTES * CELL_BYTES;
        }
        low
    }

    /// How many are ahead, counted up to [`FRONT`].
    pub fn ahead(&self, folder: &Folder) -> usize {
        awake(folder, self.bytes.start..self.cell.unwrap_or(self.bytes.end)).take(FRONT).count()
    }

    /// Gives up the place, and wakes those who are at the front now.
    pub fn leave(&mut self, folder: &Folder) {
        if let Some(cell) = self.cell.take() {
            unlock(&folder.file, &(cell..cell + CELL_BYTES));
            for next in awake(folder, self.bytes.clone()).take(FRONT).filter(|&next| next >= cell) {
                bell::ring(&folder.file, Some(&[moving_up(next)]));
            }
        }
    }
}

/// The cells within `bytes` of other waiters that are not suspended, in order.
fn awake(folder: &Folder, bytes: Range<u64>) -> impl Iterator<Item = u64> {
    let silence = |lock: &Range<u64>| (half_seconds() + 1).wrapping_sub(lock.end - lock.start) % CELL_BYTES;
    find_all(&folder.file, bytes).filter(move |lock| silence(lock) <= LONGEST_SILENCE).map(|lock| lock.start)
}

/// What the owner of `cell` listens for, to hear that someone ahead has left.
fn moving_up(cell: u64) -> Topic {
    Topic::of(&[], cell)
}

fn half_seconds() -> u64 {
    let now = clock_gettime(ClockId::Monotonic);
    (now.tv_sec as u64 * 2 + now.tv_nsec as u64 / 500_000_000) % CELL_BYTES
}
