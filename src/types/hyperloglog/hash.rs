//! Where an item goes, by the hash that Redis uses.

use super::{INDEX_BITS, REGISTERS};

const SEED: u64 = 0xadc8_3b19;
/// The rank of a hash whose bits above the index are all zeros.
pub const MAX_RANK: usize = (u64::BITS - INDEX_BITS) as usize + 1;

/// The low bits of the hash choose a register. The rank is the place of the next set bit, from 1.
#[inline]
pub fn register_and_rank(item: &[u8]) -> (usize, u8) {
    let hash = murmur_64a(item);
    let rank = ((hash >> INDEX_BITS).trailing_zeros() + 1).min(MAX_RANK as u32);
    (hash as usize % REGISTERS, rank as u8)
}

/// MurmurHash64A.
fn murmur_64a(bytes: &[u8]) -> u64 {
    let spread = |value: u64| value.wrapping_mul(0xc6a4_a793_5bd1_e995);
    let fold = |value: u64| value ^ value >> 47;
    let (words, tail) = bytes.as_chunks();
    let mut hash = SEED ^ spread(bytes.len() as u64);
    for word in words {
        hash = spread(hash ^ spread(fold(spread(u64::from_le_bytes(*word)))));
    }
    if !tail.is_empty() {
        hash = spread(hash ^ tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
    fold(spread(fold(hash)))
}
