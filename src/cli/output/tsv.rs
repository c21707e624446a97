//! `--tsv`: the rows of a table, one a line, for awk, sort and cut.

use std::borrow::Cow;

use super::rows::{header, lay_out};
use super::stdout::Stdout;
use crate::error::Result;
use crate::reply::Tokens;
use crate::text::quote::quoted;

/// A value as it is, or in script quoting if it would break its row or pass for a quoted one.
pub fn tsv_field(value: &[u8]) -> Cow<'_, [u8]> {
    match value.starts_with(b"\"") || memchr::memchr3(b'\t', b'\n', b'\r', value).is_some() {
        true => Cow::Owned(quoted(value).into_bytes()),
        false => Cow::Borrowed(value),
    }
}

/// Among a script's replies, one with no rows is an empty line, so that it keeps its place.
pub fn print(tokens: &mut Tokens, out: &mut Stdout, in_script: bool) -> Result {
    let (columns, mut has_rows) = (header(tokens)?, false);
    lay_out(tokens, &columns, |row, _| {
        has_rows = true;
        for (at, cell) in row.iter().enumerate() {
            out.put(tsv_field(cell))?;
            out.put(if at + 1 == row.len() { "\n" } else { "\t" })?;
        }
        Ok(())
    })?;
    if in_script && !has_rows { out.put("\n") } else { Ok(()) }
}
