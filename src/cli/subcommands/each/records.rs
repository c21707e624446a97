//! What every format of input is read into, and the formats that are plain lines.

use smallvec::SmallVec;

use crate::cli::input::lines::{Found, LineReader};
use crate::error::Result;
use crate::text::quote::quoted;

pub const TOO_LONG: &str = "a record may be 128 MB at most";

pub struct Record<'a> {
    /// `None` for a row of several columns.
    pub whole: Option<&'a [u8]>,
    pub columns: &'a [&'a [u8]],
}

/// Is given each record with its line's number, or else what is wrong with the record there.
pub trait Sink: FnMut(u64, Result<Record, String>) -> Result {}

impl<F: FnMut(u64, Result<Record, String>) -> Result> Sink for F {}

pub type Cells<'a> = SmallVec<&'a [u8], 16>;

/// Columns as an error shows them.
pub fn listed(columns: &[&[u8]]) -> String {
    let shown: Vec<String> =
        columns.iter().take(20).map(|column| quoted(&column[..column.len().min(60)])).collect();
    let plural = if columns.len() == 1 { "" } else { "s" };
    format!("{} column{plural}: {}", columns.len(), shown.join(", "))
}

/// Reads records that are one line each. Their columns are their words, or what `delimiter`
/// separates, and only the first `wanted` are looked for.
pub fn read_lines(
    mut lines: LineReader,
    is_empty: fn(&[u8]) -> bool,
    delimiter: Option<u8>,
    wanted: usize,
    mut take: impl Sink,
) -> Result {
    let mut line = Vec::new();
    loop {
        match lines.read(&mut line)? {
            Found::End => return Ok(()),
            Found::TooLong => take(lines.number(), Err(TOO_LONG.to_owned()))?,
            Found::Line if is_empty(&line) => {}
            Found::Line => {
                let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
                let columns: Cells = match delimiter {
                    Some(delimiter) => line.split(|&byte| byte == delimiter).take(wanted).collect(),
                    None => words.take(wanted).collect(),
                };
                take(lines.number(), Ok(Record { whole: Some(&line), columns: &columns }))?;
            }
        }
    }
}

pub fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii().is_empty()
}
