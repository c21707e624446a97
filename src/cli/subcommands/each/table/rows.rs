//! Splits CSV and TSV into rows and cells.

use csv_core::ReadFieldResult;

use crate::cli::input::lines::{Found, LineReader};
use crate::cli::subcommands::each::records::{Cells, TOO_LONG};
use crate::error::Result;
use crate::text::quote::printable;

/// Each cell takes memory, so without a limit a line of commas would take many times its size.
pub const MOST_COLUMNS: usize = 100_000;
const TOO_WIDE: &str = "a row may have 100,000 columns at most";
const NOT_CLOSED: &str = "a quote is not closed; if quote marks are plain text here, give --quoting none";
pub const NAME_THE_QUOTING: &str =
    "give --quoting csv if quote marks enclose fields here, or --quoting none if they are text";

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Quoting {
    /// Quote marks may enclose a field, and are doubled inside one
    Csv,
    /// Quote marks are plain text
    None,
}

/// Reads rows of one delimiter and quoting, and holds the latest.
pub struct Rows {
    pub delimiter: u8,
    /// `None` takes quote marks as text, but refuses a field that they could be enclosing.
    pub quoting: Option<Quoting>,
    /// The number of the row's first line.
    pub line: u64,
    /// The row as it was written.
    text: Vec<u8>,
    first_line_len: usize,
    /// The cells of a row that has quote marks, one after another, and where each ends.
    unquoted: Vec<u8>,
    ends: Vec<usize>,
    parser: csv_core::Reader,
    /// A bad quote ran as far as this line. The lines before it are read again one at a time, or
    /// each of them could be followed that far once more.
    single_lines_until: u64,
}

impl Rows {
    pub fn new(delimiter: u8, quoting: Option<Quoting>) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        let (text, unquoted, ends) = Default::default();
        Self {
            delimiter,
            quoting,
            line: 0,
            text,
            first_line_len: 0,
            unquoted,
            ends,
            parser,
            single_lines_until: 0,
        }
    }

    /// Reads a row of up to `most_lines` lines; `None` at the end of the input. A row whose quotes
    /// are wrong has no sure end, so it is taken to be one line, and hides no row after it.
    pub fn read(&mut self, lines: &mut LineReader, most_lines: u64) -> Result<Option<Result<(), String>>> {
        self.text.clear();
        self.ends.clear();
        let found = lines.append(&mut self.text)?;
        (self.line, self.first_line_len) = (lines.number(), self.text.len());
        let has_quotes = memchr::memchr(b'"', &self.text).is_some();
        let is_split_plainly = !has_quotes || self.quoting != Some(Quoting::Csv);
        Ok(Some(match (found, self.quoting) {
            (Found::End, _) => return Ok(None),
            (Found::TooLong, _) => Err(TOO_LONG.to_owned()),
            _ if is_split_plainly && self.text.len() >= MOST_COLUMNS && self.cells().len() > MOST_COLUMNS => {
                Err(TOO_WIDE.to_owned())
            }
            _ if !has_quotes => Ok(()),
            (_, Some(Quoting::None)) => Ok(()),
            (_, None) => self.cells().into_iter().find(|cell| is_enclosed(cell)).map_or(Ok(()), |cell| {
                Err(format!("the field {} is inside quote marks\n{NAME_THE_QUOTING}", start_of(cell)))
            }),
            (_, Some(Quoting::Csv)) => {
                let most_lines = if self.line < self.single_lines_until { 1 } else { most_lines };
                let read = self.unquote(lines, most_lines)?;
                if read.is_err() {
                    self.single_lines_until = self.single_lines_until.max(lines.number());
                    lines.go_back(&self.text, self.first_line_len, self.line + 1);
                    self.text.truncate(self.first_line_len);
                }
                read
            }
        }))
    }

    /// Returns the row to `lines`, to be read again.
    pub fn put_back(&mut self, lines: &mut LineReader) {
        lines.go_back(&self.text, 0, self.line);
        self.single_lines_until = 0;
    }

    /// The cells of a row that was read without fault.
    pub fn cells(&self) -> Cells<'_> {
        if self.ends.is_empty() {
            let text = self.text.strip_suffix(b"\n").or(self.text.strip_suffix(b"\r")).unwrap_or(&self.text);
            return text.split(|&byte| byte == self.delimiter).take(MOST_COLUMNS + 1).collect();
        }
        let mut start = 0;
        self.ends.iter().map(|&end| &self.unquoted[std::mem::replace(&mut start, end)..end]).collect()
    }

    /// Parses the row, taking more lines while a quote is open.
    fn unquote(&mut self, lines: &mut LineReader, most_lines: u64) -> Result<Result<(), String>> {
        self.parser.reset();
        // Where the field starts, and how far it has got: in the text, then among the cells.
        let (mut start, mut read, mut written) = (0, 0, 0);
        loop {
            self.unquoted.resize(self.unquoted.len().max(self.text.len() + 1), 0);
            let (result, taken, given) =
                self.parser.read_field(&self.text[read..], &mut self.unquoted[written..]);
            (read, written) = (read + taken, written + given);
            let ReadFieldResult::Field { record_end } = result else {
                // The parser takes no input as the end of a last line that has no ending.
                if !matches!(self.text.last(), Some(b'\n' | b'\r')) && taken > 0 {
                    continue;
                }
                if lines.number() - self.line + 1 >= most_lines
                    || lines.append(&mut self.text)? != Found::Line
                {
                    return Ok(Err(NOT_CLOSED.to_owned()));
                }
                continue;
            };
            // The parser lets anything follow a closing quote, which would merge rows unnoticed.
            let field = &self.text[start..read - taken.min(1)];
            if field.starts_with(b"\"") && !is_enclosed(field) {
                return Ok(Err(match quote_marks(field) % 2 == 1 && taken == 0 {
                    true => NOT_CLOSED.to_owned(),
                    false => format!(
                        "text follows a closing quote in the field {}\n\
                         double each quote mark inside a quoted field; if they are plain text here, give --quoting none",
                        start_of(field)
                    ),
                }));
            }
            if self.ends.len() == MOST_COLUMNS {
                return Ok(Err(TOO_WIDE.to_owned()));
            }
            self.ends.push(written);
            start = read;
            if record_end {
                return Ok(Ok(()));
            }
        }
    }
}

/// Whether the field is as CSV quotes one: between quote marks, with any inside it doubled.
fn is_enclosed(field: &[u8]) -> bool {
    let [b'"', inside @ .., b'"'] = field else { return false };
    let mut marks = memchr::memchr_iter(b'"', inside);
    std::iter::from_fn(|| marks.next().map(|at| marks.next() == Some(at + 1))).all(|is_doubled| is_doubled)
}

fn quote_marks(field: &[u8]) -> usize {
    memchr::memchr_iter(b'"', field).count()
}

fn start_of(field: &[u8]) -> String {
    printable(&field[..field.len().min(60)])
}
