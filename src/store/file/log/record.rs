//! One commit in the log: a head, and a change for each row that it wrote.

use std::ops::Range;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::patch::{Patch, push_numbers, take_numbers};

pub const HEAD_BYTES: usize = 32;
/// The part of the head that comes before the frame's checksum.
const CHECKED_HEAD_BYTES: usize = 24;

/// What a record does to one row. The ranges are positions in the log.
#[derive(Debug, Clone)]
pub struct Change {
    pub row: u128,
    /// The row's new length; 0 removes it.
    pub len: u32,
    pub steps: Range<u32>,
    pub literals_end: u32,
}

impl Change {
    pub fn patch<'l>(&self, log: &'l [u8]) -> Patch<&'l [u8]> {
        let [start, middle, end] =
            [self.steps.start, self.steps.end, self.literals_end].map(|at| at as usize);
        Patch { steps: &log[start..middle], literals: &log[middle..end] }
    }

    /// Adds a change to the record at the end of `log`.
    pub fn append(log: &mut Vec<u8>, row: u128, len: usize, patch: &Patch) -> Self {
        let [new_len, steps_len, literals_len] =
            [len, patch.steps.len(), patch.literals.len()].map(|len| len as u64);
        push_numbers(log, [(row >> 64) as u64, row as u64, new_len, steps_len, literals_len]);
        let steps = log.len() as u32..(log.len() + patch.steps.len()) as u32;
        log.extend_from_slice(&patch.steps);
        log.extend_from_slice(&patch.literals);
        Self { row, len: len as u32, steps, literals_end: log.len() as u32 }
    }

    /// The change that starts at `at` and lies within `log`.
    #[inline]
    fn parse(log: &[u8], at: usize) -> Option<Self> {
        let mut rest = log.get(at..)?;
        let [tree, node, len, steps_len, literals_len] = take_numbers(&mut rest)?;
        let start = (log.len() - rest.len()) as u32;
        rest.split_off(..usize::try_from(steps_len.checked_add(literals_len)?).ok()?)?;
        Some(Self {
            row: u128::from(tree) << 64 | u128::from(node),
            len: len.try_into().ok()?,
            steps: start..start + steps_len as u32,
            literals_end: (log.len() - rest.len()) as u32,
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Head {
    pub generation: u64,
    /// Where in the log the record ends.
    pub end: usize,
    /// Of all that follows the head. It tells a whole record from a torn one.
    body_checksum: u64,
    /// Of all but the literals, and of the record before.
    pub frame_checksum: u64,
}

impl Head {
    /// What the bytes at `at` claim, unchecked.
    pub fn at(log: &[u8], at: usize) -> Option<Self> {
        let words = log.get(at..)?.as_chunks().0.first_chunk::<4>()?;
        let [generation, len_and_salt, body_checksum, frame_checksum] = words.map(u64::from_le_bytes);
        let len = len_and_salt as u32 as usize;
        (len > 0).then_some(Self { generation, end: at + HEAD_BYTES + len, body_checksum, frame_checksum })
    }

    pub fn has_sound_body(&self, log: &[u8], at: usize) -> bool {
        log.get(at + HEAD_BYTES..self.end).is_some_and(|body| xxh3_64(body) == self.body_checksum)
    }
}

/// Shows `take` each change of the record at `at`, which ends where `log` does, and returns the
/// checksum of its frame. `previous` is that of the record before, or 0.
pub fn walk(log: &[u8], at: usize, previous: u64, mut take: impl FnMut(Change)) -> Option<u64> {
    let mut checksum = xxh3_64_with_seed(log.get(at..at + CHECKED_HEAD_BYTES)?, previous);
    let mut at = at + HEAD_BYTES;
    while at < log.len() {
        let change = Change::parse(log, at)?;
        checksum = xxh3_64_with_seed(&log[at..change.steps.end as usize], checksum);
        at = change.literals_end as usize;
        take(change);
    }
    Some(checksum)
}

/// Fills in the head of the record at `at`, which ends where `log` does.
pub fn seal(log: &mut [u8], at: usize, generation: u64, previous: u64) {
    let body = &log[at + HEAD_BYTES..];
    // Without the salt, a record that repeats a torn one would revive the records behind that.
    let len_and_salt = body.len() as u64 | u64::from(fastrand::u32(..)) << 32;
    let words = [generation, len_and_salt, xxh3_64(body)].map(u64::to_le_bytes);
    log[at..][..CHECKED_HEAD_BYTES].copy_from_slice(words.as_flattened());
    let checksum = walk(log, at, previous, drop).unwrap_or_default();
    log[at..][CHECKED_HEAD_BYTES..HEAD_BYTES].copy_from_slice(&checksum.to_le_bytes());
}
