//! Replies that hold JSON.

use serde_json::value::RawValue;

use super::stdout::Stdout;
use crate::error::Result;
use crate::text::quote::printable;
use crate::types::json::Indentation;

/// The text without the space around it, if it is JSON.
pub fn valid(text: &[u8]) -> Option<&str> {
    serde_json::from_slice(text).map(RawValue::get).ok()
}

/// No string in JSON holds a raw line break, so dropping them keeps the value.
pub fn print_on_one_line(text: &str, out: &mut Stdout) -> Result {
    text.split(['\n', '\r']).try_for_each(|part| out.put(part))
}

/// Lines after the first start `margin` columns in. Text that has lines already keeps them.
pub fn print_indented(text: &str, margin: usize, out: &mut Stdout) -> Result {
    let newline = format!("\n{:margin$}", "");
    let mut put = |part: &[u8]| {
        part.split_inclusive(|byte| b"\n\r\t".contains(byte)).try_for_each(|piece| match piece {
            [line @ .., b'\n'] => out.put(printable(line) + &newline),
            [words @ .., b'\t'] => out.put(printable(words) + "\t"),
            [words @ .., b'\r'] | words => out.put(printable(words)),
        })
    };
    if text.contains('\n') { put(text.as_bytes()) } else { Indentation::FOR_PEOPLE.apply(text, put) }
}
