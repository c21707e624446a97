//! The improved estimator of Ertl's "New cardinality estimation algorithms for HyperLogLog
//! sketches" (2017), which Redis uses. The order of the arithmetic decides how it rounds.

use std::f64::consts::LN_2;

use super::hash::MAX_RANK;
use super::{REGISTERS, Registers};

/// How many registers have each rank.
pub type Tally = [u32; 64];

/// Counts the ranks of registers that come four at a time.
#[inline]
pub fn tally(fours: impl Iterator<Item = [u8; 4]>) -> Tally {
    // Neighbours are often equal, and one counter would make each wait for the one before.
    let mut lanes: [Tally; 4] = [[0; _]; _];
    for four in fours {
        lanes.iter_mut().zip(four).for_each(|(lane, rank)| lane[usize::from(rank) % lane.len()] += 1);
    }
    std::array::from_fn(|rank| lanes.iter().map(|lane| lane[rank]).sum())
}

/// How many distinct items are likely to have made these registers.
pub fn estimate(registers: &Registers) -> u64 {
    estimate_by_tally(&tally(registers.as_chunks().0.iter().copied()))
}

pub fn estimate_by_tally(with_rank: &Tally) -> u64 {
    let all = REGISTERS as f64;
    let saturated = all * tau((all - f64::from(with_rank[MAX_RANK])) / all);
    let ranked = with_rank[1..MAX_RANK].iter().rfold(saturated, |sum, &count| (sum + f64::from(count)) / 2.0);
    let sum = ranked + all * sigma(f64::from(with_rank[0]) / all);
    (0.5 / LN_2 * all * all / sum).round() as i64 as u64
}

/// The correction for the share of registers that are still zero.
fn sigma(share: f64) -> f64 {
    if share == 1.0 {
        return f64::INFINITY;
    }
    let (mut power, mut weight) = (share, 0.5);
    series(share, || {
        (power, weight) = (power * power, weight * 2.0);
        power * weight
    })
}

/// The correction for the share of registers that are below the highest rank.
fn tau(share: f64) -> f64 {
    if share == 0.0 || share == 1.0 {
        return 0.0;
    }
    let (mut root, mut weight) = (share, 1.0);
    let term = || {
        (root, weight) = (root.sqrt(), weight / 2.0);
        -(1.0 - root).powi(2) * weight
    };
    series(1.0 - share, term) / 3.0
}

/// Adds terms until they no longer make a difference.
fn series(mut sum: f64, mut term: impl FnMut() -> f64) -> f64 {
    loop {
        let next = sum + term();
        if next == sum {
            return sum;
        }
        sum = next;
    }
}
