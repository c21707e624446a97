//! Strings as arrays of bits. Bit 0 is the highest bit of the first byte.

mod combine;
mod field;

pub use combine::{Operation, combine};
pub use field::{Field, Overflow};

use std::ops::Range;

use super::string::Str;
use crate::error::Result;
use crate::store::{Reader, Writer};

fn mask(offset: u64) -> u8 {
    0x80 >> (offset % 8)
}

fn byte_at(db: &mut Reader, string: &Str, offset: u64) -> Result<u8> {
    let mut byte = [0];
    string.read_into(db, offset, &mut byte)?;
    Ok(byte[0])
}

pub fn get(db: &mut Reader, string: &Str, offset: u64) -> Result<bool> {
    Ok(byte_at(db, string, offset / 8)? & mask(offset) != 0)
}

/// Sets or clears a bit, growing the string to hold it, and returns what it was.
pub fn set(db: &mut Writer, string: &mut Str, offset: u64, bit: bool) -> Result<bool> {
    let byte = byte_at(db, string, offset / 8)?;
    let old = byte & mask(offset) != 0;
    if old != bit {
        string.write(db, offset / 8, &[byte ^ mask(offset)])?;
    } else if offset / 8 >= string.len() {
        string.grow(db, offset / 8 + 1)?;
    }
    Ok(old)
}

/// The bytes that hold these bits.
fn bytes_of(bits: &Range<u64>) -> Range<u64> {
    bits.start / 8..bits.end.div_ceil(8)
}

/// Plain x86-64 has no instruction that counts bits, so this is also built for processors that do.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512vpopcntdq+popcnt", "x86_64+avx2+popcnt"))]
fn ones_in(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let in_words: u64 = words.iter().map(|word| u64::from(u64::from_ne_bytes(*word).count_ones())).sum();
    in_words + rest.iter().map(|byte| u64::from(byte.count_ones())).sum::<u64>()
}

/// How many of these bits are set.
pub fn count(db: &mut Reader, string: &Str, bits: Range<u64>) -> Result<u64> {
    if bits.is_empty() {
        return Ok(0);
    }
    let bytes = bytes_of(&bits);
    let mut ones = 0;
    string.visit(db, bytes.clone(), |piece| ones += ones_in(piece))?;
    let before = byte_at(db, string, bytes.start)? & !(0xff >> (bits.start % 8));
    let after = byte_at(db, string, bytes.end - 1)? & (mask(bits.end - 1) - 1);
    Ok(ones.saturating_sub((before.count_ones() + after.count_ones()).into()))
}

/// The first of these bits that equals `bit`.
pub fn find(db: &mut Reader, string: &Str, bits: Range<u64>, bit: bool) -> Result<Option<u64>> {
    if bits.is_empty() {
        return Ok(None);
    }
    let bytes = bytes_of(&bits);
    let unwanted = if bit { 0 } else { 0xff };
    let in_first_byte = (byte_at(db, string, bytes.start)? ^ unwanted) & (0xff >> (bits.start % 8));
    let (offset, wanted_bits) = match in_first_byte {
        0 => first_difference(db, string, bytes.start + 1..bytes.end, unwanted)?,
        _ => (bytes.start, in_first_byte),
    };
    Ok(Some(offset * 8 + u64::from(wanted_bits.leading_zeros())).filter(|found| *found < bits.end))
}

/// The offset of the first byte in `range` that is not `filler`, or else the range's end, and the
/// bits in which it differs.
fn first_difference(db: &mut Reader, string: &Str, range: Range<u64>, filler: u8) -> Result<(u64, u8)> {
    let (mut pieces, mut done) = (string.pieces(db, range.clone())?, range.start);
    while let Some((offset, piece)) = pieces.next(db)? {
        if offset > done && filler != 0 {
            break;
        }
        let skipped = 8 * piece.as_chunks().0.iter().take_while(|word| **word == [filler; 8]).count();
        if let Some(at) = (skipped..piece.len()).find(|&at| piece[at] != filler) {
            return Ok((offset + at as u64, piece[at] ^ filler));
        }
        done = offset + piece.len() as u64;
    }
    // What is not stored is zero.
    Ok((if filler == 0 { range.end } else { done }, filler))
}
