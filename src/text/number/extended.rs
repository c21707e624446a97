//! The 80-bit floats that Redis adds with on x86-64, computed in software for every platform.

use std::fmt;

use num_bigint::BigUint;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::X87DoubleExtended;

use super::double::{has_nonzero_digit, soft_float};
use crate::error::{Error, Result};

const PLACES: usize = 17;

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Extended(X87DoubleExtended);

impl Extended {
    /// Redis reads a float from a buffer of this size.
    pub const LONGEST_TEXT: usize = 5 * 1024 - 1;
    pub const ZERO: Self = Self(X87DoubleExtended::ZERO);

    pub fn finite_sum(self, other: Self) -> Result<Self> {
        Some(self + other)
            .filter(|sum| sum.is_finite())
            .ok_or(Error::fixed("ERR increment would produce NaN or Infinity"))
    }

    pub fn largest() -> Self {
        Self(X87DoubleExtended::largest())
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        if text.len() > Self::LONGEST_TEXT {
            return None;
        }
        let value: X87DoubleExtended = soft_float(str::from_utf8(text).ok()?)?;
        let out_of_range = (value.is_infinite() || value.is_zero()) && has_nonzero_digit(text);
        (!out_of_range).then_some(Self(value))
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }
}

impl std::ops::Add for Extended {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self((self.0 + other.0).value)
    }
}

impl std::ops::Neg for Extended {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// Seventeen places, rounded to even, without trailing zeros.
impl fmt::Display for Extended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0.is_negative() { "-" } else { "" };
        if !self.is_finite() {
            return write!(f, "{sign}inf");
        }
        let bits = self.0.to_bits();
        let power_of_two = ((bits >> 64) as i64 & 0x7fff).max(1) - 16383 - 63;
        let scaled = BigUint::from(bits as u64) * 10u64.pow(PLACES as u32);
        let shift = power_of_two.unsigned_abs();
        let rounded = if power_of_two >= 0 {
            scaled << shift
        } else {
            let is_tie = scaled.trailing_zeros() == Some(shift - 1);
            let round_up = scaled.bit(shift - 1) && (!is_tie || scaled.bit(shift));
            (scaled >> shift) + u8::from(round_up)
        };
        let digits = format!("{rounded:0width$}", width = PLACES + 1);
        let (whole, fraction) = digits.split_at(digits.len() - PLACES);
        match (whole, fraction.trim_end_matches('0')) {
            ("0", "") => f.write_str("0"),
            (_, "") => write!(f, "{sign}{whole}"),
            (_, fraction) => write!(f, "{sign}{whole}.{fraction}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_match_redis() {
        for (a, b, sum) in [
            ("10.5", "0.1", "10.6"),
            ("10.6", "5.0e3", "5010.60000000000000009"),
            ("-1e-30", "0", "0"),
            ("0x10", ".5", "16.5"),
            ("1e20", "0", "100000000000000000000"),
        ] {
            let [a, b] = [a, b].map(|text| Extended::parse(text.as_bytes()).unwrap());
            assert_eq!((a + b).to_string(), sum);
        }
    }

    #[test]
    fn refuses_what_does_not_fit() {
        for bad in ["1e5000", "1e-5000", "1e99999999999999999999", "nan", "", " 1", "."] {
            assert_eq!(Extended::parse(bad.as_bytes()), None, "{bad:?}");
        }
    }
}
