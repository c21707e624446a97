//! Numbers as Redis reads and prints them.

mod double;
mod extended;
mod grisu;

pub use double::{DoubleText, format_double, format_double_in_full, parse_bound, parse_double};
pub use extended::Extended;

/// Only the canonical spelling is an integer: no `+`, spaces, leading zeros or `-0`.
pub fn parse_int(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        b"0" => return Some(0),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    if !matches!(digits, [b'1'..=b'9', ..]) || digits.len() > 19 {
        return None;
    }
    let mut magnitude = 0u64;
    for digit in digits {
        magnitude = magnitude * 10 + u64::from(char::from(*digit).to_digit(10)?);
    }
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_canonical() {
        assert_eq!(parse_int(b"-9223372036854775808"), Some(i64::MIN));
        assert_eq!(parse_int(b"9223372036854775807"), Some(i64::MAX));
        for bad in ["", "-", "-0", "01", "+1", " 1", "1 ", "1.0", "9223372036854775808"] {
            assert_eq!(parse_int(bad.as_bytes()), None, "{bad:?}");
        }
    }
}
