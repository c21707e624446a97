//! Commands for bitmaps and bitfields.

mod bits;
mod fields;

use super::Group;
use crate::error::{Error, Result};
use crate::limits::VALUE_BYTES;
use crate::store::Kind;
use crate::text::number::parse_int;

pub static GROUP: Group = Group {
    name: "bitmap",
    summary: "Strings as arrays of bits and small integers",
    kind: Some(Kind::String),
    parts: &[bits::COMMANDS, fields::COMMANDS],
};

/// The offset of a bit within the longest string, from a number of steps of `width` bits.
fn bit_offset(steps: &[u8], width: u32) -> Result<u64> {
    parse_int(steps)
        .and_then(|steps| u64::try_from(steps).ok()?.checked_mul(width.into()))
        .filter(|offset| offset / 8 < VALUE_BYTES as u64)
        .ok_or(Error::argument("ERR bit offset is not an integer or out of range"))
}
