//! The dense encoding: six bits a register, from the low bits of each byte up.

use std::ops::Range;

use super::{REGISTERS, Registers};

const BITS: usize = 6;
const MASK: u8 = (1 << BITS) - 1;
pub const BYTES: usize = REGISTERS * BITS / 8;

/// The one or two bytes that a register is in.
pub fn span(index: usize) -> Range<usize> {
    index * BITS / 8..((index + 1) * BITS).div_ceil(8)
}

/// Raises a register, given the bytes of its [`span`], and says whether it was lower.
#[inline]
pub fn raise(bytes: &mut [u8], index: usize, rank: u8) -> bool {
    let shift = index * BITS % 8;
    let window = bytes.iter().rfold(0, |window, &byte| window << 8 | u16::from(byte));
    let old = (window >> shift) as u8 & MASK;
    if old < rank {
        let window = window ^ u16::from(old ^ rank) << shift;
        bytes.copy_from_slice(&window.to_le_bytes()[..bytes.len()]);
    }
    old < rank
}

/// The registers, four at a time.
pub fn unpack(body: &[u8]) -> impl Iterator<Item = [u8; 4]> {
    body.as_chunks().0.iter().map(|&[low, middle, high]| {
        let packed = u32::from_le_bytes([low, middle, high, 0]);
        std::array::from_fn(|at| (packed >> (at * BITS)) as u8 & MASK)
    })
}

pub fn merge_into(body: &[u8], union: &mut Registers) {
    for (ranks, four) in unpack(body).zip(union.as_chunks_mut::<4>().0) {
        four.iter_mut().zip(ranks).for_each(|(register, rank)| *register = rank.max(*register));
    }
}

pub fn pack(registers: &Registers) -> Vec<u8> {
    let three_bytes = |four: &[u8; 4]| {
        let [low, middle, high, _] =
            four.iter().rfold(0, |packed, &rank| packed << BITS | u32::from(rank)).to_le_bytes();
        [low, middle, high]
    };
    registers.as_chunks().0.iter().flat_map(three_bytes).collect()
}
