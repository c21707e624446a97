//! 64-bit floats: scores, weights and coordinates.

use std::fmt::Write;

use arrayvec::ArrayString;
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

use crate::text::quote::is_space;

pub type DoubleText = ArrayString<40>;

/// A value: no spaces, no NaN, and nothing that overflows or underflows to zero.
pub fn parse_double(text: &[u8]) -> Option<f64> {
    let value = strtod(text)?;
    let out_of_range = (value.is_infinite() || value == 0.0) && has_nonzero_digit(text);
    (!out_of_range).then_some(value)
}

/// An end of a score range, which Redis reads more loosely than a value.
pub fn parse_bound(text: &[u8]) -> Option<f64> {
    let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
    if text.is_empty() {
        return Some(0.0);
    }
    let spaces = text.iter().take_while(|&&byte| is_space(byte)).count();
    strtod(&text[spaces..])
}

fn strtod(text: &[u8]) -> Option<f64> {
    if let Some(integer) = super::parse_int(text) {
        return Some(integer as f64);
    }
    let text = str::from_utf8(text).ok()?;
    let value = if is_hex(text.as_bytes()) {
        f64::from_bits(soft_float::<Double>(text)?.to_bits() as u64)
    } else {
        text.parse().ok()?
    };
    (!value.is_nan()).then_some(value)
}

fn is_hex(text: &[u8]) -> bool {
    matches!(text, [b'0', b'x' | b'X', ..] | [b'+' | b'-', b'0', b'x' | b'X', ..])
}

/// Whether the digits before the exponent spell anything but zero.
pub(super) fn has_nonzero_digit(text: &[u8]) -> bool {
    let (radix, exponent) = if is_hex(text) { (16, b'p') } else { (10, b'e') };
    text.iter()
        .take_while(|byte| byte.to_ascii_lowercase() != exponent)
        .any(|&byte| char::from(byte).to_digit(radix).is_some_and(|digit| digit != 0))
}

/// C's grammar, in any precision. The grammar is checked here because apfloat's differs.
pub(super) fn soft_float<F: Float>(text: &str) -> Option<F> {
    let convert = |text: &str| F::from_str_r(text, Round::NearestTiesToEven).ok().map(|r| r.value);
    if is_hex(text.as_bytes()) {
        let (mantissa, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
        let digits = mantissa.split_once(['x', 'X'])?.1.replacen('.', "", 1);
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        return convert(&format!("{mantissa}p{}", clamped_exponent(exponent)?));
    }
    let rough: f64 = text.parse().ok()?;
    if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        let sign = if rough < 0.0 { -F::INFINITY } else { F::INFINITY };
        return rough.is_infinite().then_some(sign);
    }
    match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => convert(&format!("{mantissa}e{}", clamped_exponent(exponent)?)),
        None => convert(text),
    }
}

/// Far enough out to overflow any format, near enough for apfloat's 16-bit exponents.
fn clamped_exponent(text: &str) -> Option<i32> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let value: f64 = digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())??;
    Some(value.clamp(-24_000.0, 24_000.0) as i32)
}

/// Redis's spelling: Grisu2's digits, with an exponent only for very large and very small values.
pub fn format_double(value: f64) -> DoubleText {
    let mut text = DoubleText::new();
    if value.is_sign_negative() && !value.is_nan() {
        text.push('-');
    }
    let value = value.abs();
    if !value.is_finite() {
        text.push_str(if value.is_nan() { "nan" } else { "inf" });
    } else if value <= (1u64 << 62) as f64 && value as u64 as f64 == value {
        text.push_str(itoa::Buffer::new().format(value as u64));
    } else {
        let (digits, scale) = super::grisu::digits(value);
        place_point(&mut text, itoa::Buffer::new().format(digits), scale);
    }
    text
}

/// C's `%.17g`, which ZSCAN uses for the scores of a large sorted set.
pub fn format_double_in_full(value: f64) -> String {
    let scientific = format!("{value:.16e}");
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific;
    };
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    match exponent.parse().unwrap_or(0) {
        exponent @ -4..17 => trimmed(&format!("{value:.*}", (16 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}

fn place_point(text: &mut DoubleText, digits: &str, scale: i32) {
    let count = digits.len() as i32;
    let point = count + scale;
    let exponent = point - 1;
    let zeros = |text: &mut DoubleText, count| (0..count).for_each(|_| text.push('0'));
    if scale >= 0 && exponent < count + 7 {
        text.push_str(digits);
        zeros(text, scale);
    } else if scale < 0 && (scale > -7 || exponent.abs() < 4) {
        let (whole, fraction) = digits.split_at(point.max(0) as usize);
        text.push_str(if whole.is_empty() { "0" } else { whole });
        text.push('.');
        zeros(text, -point);
        text.push_str(fraction);
    } else {
        let (first, rest) = digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        // Seventeen digits, a point and an exponent always fit.
        let _ = write!(text, "{first}{point}{rest}e{exponent:+}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_as_redis_does() {
        for (value, text) in [
            (5.0, "5"),
            (-0.0, "-0"),
            (40.5, "40.5"),
            (0.0001, "0.0001"),
            (221.99315, "221.99315000000001"),
            (1e-7, "1e-7"),
            (1.5e300, "1.5e+300"),
            (1e18, "1000000000000000000"),
            (1e19, "1e+19"),
            (f64::NEG_INFINITY, "-inf"),
        ] {
            assert_eq!(format_double(value).as_str(), text);
        }
    }

    #[test]
    fn printed_values_read_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for value in (0..20_000).map(|_| f64::from_bits(rng.u64(..))).filter(|v| !v.is_nan()) {
            assert_eq!(parse_double(format_double(value).as_bytes()), Some(value));
        }
    }

    #[test]
    fn reads_c_floats() {
        assert_eq!(parse_double(b"0x10"), Some(16.0));
        assert_eq!(parse_double(b"-0x1.8p1"), Some(-3.0));
        assert_eq!(parse_double(b"+Infinity"), Some(f64::INFINITY));
        for bad in ["", " 1", "1 ", "nan", "1e999", "1e-999", "0x", "0x1p", "1e"] {
            assert_eq!(parse_double(bad.as_bytes()), None, "{bad:?}");
        }
        assert_eq!(parse_bound(b" 1e999"), Some(f64::INFINITY));
    }
}
