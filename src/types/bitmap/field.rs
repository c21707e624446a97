//! Integers of up to 64 bits at any bit offset.

use super::bytes_of;
use crate::error::Result;
use crate::store::{Reader, Writer};
use crate::types::string::Str;

/// What happens to a value that a field cannot hold.
#[derive(Debug, Clone, Copy)]
pub enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

#[derive(Debug, Clone, Copy)]
pub struct Field {
    pub offset: u64,
    /// From 1 to 64 if signed, and to 63 if not, so that every value is an `i64`.
    pub bits: u32,
    pub is_signed: bool,
}

impl Field {
    /// How long a string must be to hold the field.
    pub fn end_byte(self) -> u64 {
        bytes_of(&(self.offset..self.offset + u64::from(self.bits))).end
    }

    /// What the field would hold if given `value`, or `None` if it refuses it.
    pub fn fit(self, value: i128, overflow: Overflow) -> Option<i64> {
        let min = if self.is_signed { -1 << (self.bits - 1) } else { 0 };
        let max = min + (1 << self.bits) - 1;
        match overflow {
            Overflow::Wrap => Some(self.wrap(value as u128)),
            Overflow::Saturate => Some(value.clamp(min, max) as i64),
            Overflow::Fail => (min..=max).contains(&value).then_some(value as i64),
        }
    }

    pub fn get(self, db: &mut Reader, string: &Str) -> Result<i64> {
        Ok(self.wrap(self.window(db, string)? >> self.shift()))
    }

    pub fn set(self, db: &mut Writer, string: &mut Str, value: i64) -> Result {
        let mask = ((1 << self.bits) - 1) << self.shift();
        let window = self.window(db, string)? & !mask | (value as u128) << self.shift() & mask;
        string.write(db, self.offset / 8, &window.to_be_bytes()[..self.byte_count()])
    }

    /// The value whose lowest bits are these.
    fn wrap(self, bits: u128) -> i64 {
        let spare = 64 - self.bits;
        let high = (bits as u64) << spare;
        if self.is_signed { high as i64 >> spare } else { (high >> spare) as i64 }
    }

    fn byte_count(self) -> usize {
        (self.end_byte() - self.offset / 8) as usize
    }

    /// The bytes that the field is in, at the high end of a number.
    fn window(self, db: &mut Reader, string: &Str) -> Result<u128> {
        let mut window = [0; 16];
        string.read_into(db, self.offset / 8, &mut window[..self.byte_count()])?;
        Ok(u128::from_be_bytes(window))
    }

    /// How many bits of the window are below the field.
    fn shift(self) -> u32 {
        u128::BITS - (self.offset % 8) as u32 - self.bits
    }
}
