//! The sparse encoding: runs of equal registers. Each length and rank is stored less one.
//!
//! | bytes | run |
//! |---|---|
//! | `00llllll` | up to 64 zeros |
//! | `01llllll llllllll` | up to 16,384 zeros |
//! | `1rrrrrll` | up to 4 registers of a rank up to 32 |
//!
//! The same registers can be written in many ways. Runs are split and joined just where Redis
//! does it, so that the bytes are the same and the value turns dense at the same item.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::estimate::Tally;
use super::{CORRUPT, HEADER_BYTES, REGISTERS, Registers};
use crate::error::Result;

/// Redis's default `hll-sparse-max-bytes`.
const MAX_BYTES: usize = 3000 - HEADER_BYTES;
const MAX_RANK: u8 = 32;
const MAX_RANKED_RUN: usize = 4;
const MAX_SHORT_RUN: usize = 64;
/// How many runs around a change are tried for joining.
const JOIN_TRIES: usize = 5;

#[derive(Debug, Clone, Copy)]
struct Run {
    rank: u8,
    len: usize,
}

impl Run {
    /// The run that starts at byte `at`, and where the next starts.
    #[inline]
    fn read(body: &[u8], at: usize) -> Option<(Self, usize)> {
        let byte = *body.get(at)?;
        let low = usize::from(byte & 0x3f);
        Some(match byte >> 6 {
            0 => (Self { rank: 0, len: low + 1 }, at + 1),
            1 => (Self { rank: 0, len: (low << 8 | usize::from(*body.get(at + 1)?)) + 1 }, at + 2),
            _ => (Self { rank: (byte >> 2 & 0x1f) + 1, len: (low & 3) + 1 }, at + 1),
        })
    }

    fn bytes(self) -> ArrayVec<u8, 2> {
        let [high, low] = (self.len.saturating_sub(1) as u16).to_be_bytes();
        match self {
            Self { len: 0, .. } => ArrayVec::new(),
            Self { rank: 0, len: ..=MAX_SHORT_RUN } => ArrayVec::from_iter([low]),
            Self { rank: 0, .. } => ArrayVec::from([0x40 | high, low]),
            Self { rank, .. } => ArrayVec::from_iter([0x80 | (rank - 1) << 2 | low]),
        }
    }
}

/// Shows `take` the registers of each run, and their rank. Fails unless they are covered exactly.
fn each_run(body: &[u8], mut take: impl FnMut(Range<usize>, u8)) -> Result {
    let (mut at, mut covered) = (0, 0);
    while let Some((run, next)) = Run::read(body, at).filter(|(run, _)| covered + run.len <= REGISTERS) {
        take(covered..covered + run.len, run.rank);
        (at, covered) = (next, covered + run.len);
    }
    if covered == REGISTERS && at == body.len() { Ok(()) } else { Err(CORRUPT) }
}

pub fn merge_into(body: &[u8], union: &mut Registers) -> Result {
    each_run(body, |run, rank| {
        if rank > 0 {
            union[run].iter_mut().for_each(|register| *register = rank.max(*register));
        }
    })
}

pub fn tally(body: &[u8]) -> Result<Tally> {
    let mut with_rank: Tally = [0; _];
    each_run(body, |run, rank| with_rank[usize::from(rank)] += run.len() as u32).map(|()| with_rank)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Raised {
    Done,
    AlreadyAsHigh,
    /// The change needs the dense encoding, and was not made.
    NoRoom,
}

pub fn raise(body: &mut Vec<u8>, index: usize, rank: u8) -> Result<Raised> {
    if rank > MAX_RANK {
        return Ok(Raised::NoRoom);
    }
    let (mut previous, mut at, mut before) = (0, 0, index);
    let (run, end) = loop {
        while let Some(len) = body.get(at..).and_then(eight_short_runs).filter(|&len| len <= before) {
            (previous, at, before) = (at + 7, at + 8, before - len);
        }
        let (run, end) = Run::read(body, at).ok_or(CORRUPT)?;
        if before < run.len {
            break (run, end);
        }
        (previous, at, before) = (at, end, before - run.len);
    };
    if run.rank >= rank {
        return Ok(Raised::AlreadyAsHigh);
    }
    let parts = [Run { len: before, ..run }, Run { rank, len: 1 }, Run { len: run.len - before - 1, ..run }];
    let bytes: ArrayVec<u8, 5> = parts.into_iter().flat_map(Run::bytes).collect();
    let growth = bytes.len().saturating_sub(end - at);
    if growth > 0 && body.len() + growth > MAX_BYTES {
        return Ok(Raised::NoRoom);
    }
    body.splice(at..end, bytes);
    join_runs(body, previous);
    Ok(Raised::Done)
}

/// How many registers the next eight bytes cover, if each is a whole run. Searching is most of
/// the cost of an add, and this does it a word at a time.
#[inline]
fn eight_short_runs(bytes: &[u8]) -> Option<usize> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    const EACH_PAIR: u64 = u64::MAX / 0xffff;
    let word = u64::from_le_bytes(*bytes.first_chunk()?);
    let is_ranked = word >> 7 & EACH_BYTE;
    let is_long = word >> 6 & EACH_BYTE & !is_ranked;
    let lens = word & ((EACH_BYTE * 0x3f) ^ (is_ranked * 0x3c));
    let pair_sums = (lens + (lens >> 8)) & (EACH_PAIR * 0xff);
    (is_long == 0).then_some((pair_sums.wrapping_mul(EACH_PAIR) >> 48) as usize + 8)
}

fn join_runs(body: &mut Vec<u8>, mut at: usize) {
    for _ in 0..JOIN_TRIES {
        let Some((run, next)) = Run::read(body, at) else { return };
        match Run::read(body, next) {
            Some((other, end))
                if run.rank > 0 && run.rank == other.rank && run.len + other.len <= MAX_RANKED_RUN =>
            {
                body.splice(at..end, Run { len: run.len + other.len, ..run }.bytes());
            }
            _ => at = next,
        }
    }
}
