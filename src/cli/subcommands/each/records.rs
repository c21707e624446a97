//! Splits input into records and columns.

use std::io::{BufRead, BufReader, Read, Take};

use smallvec::SmallVec;

use super::template::{Columns, Template};
use crate::cli::input::decoded;
use crate::error::{Error, LineOrigin, Result};
use crate::limits::LINE_BYTES;
use crate::text::quote::{printable, quoted};

/// Separators that people's files have in place of the expected one.
const OTHER_DELIMITERS: &[u8] = b",;\t|";

pub struct Record<'a> {
    pub line: u64,
    /// `None` for a row of several columns.
    pub whole: Option<&'a [u8]>,
    pub columns: &'a [&'a [u8]],
}

type Cells<'a> = SmallVec<[&'a [u8]; 16]>;

/// Columns as an error shows them.
pub fn listed(columns: &[&[u8]]) -> String {
    let shown: Vec<String> =
        columns.iter().take(20).map(|column| quoted(&column[..column.len().min(60)])).collect();
    let plural = if columns.len() == 1 { "" } else { "s" };
    format!("{} column{plural}: {}", columns.len(), shown.join(", "))
}

fn at_line(line: u64, why: impl ToString) -> Error {
    Error::Line(LineOrigin::new(0, line), why.to_string())
}

fn too_long(line: u64) -> Error {
    at_line(line, "a record may be 128 MB at most")
}

/// Records that `end` with LF, which is text, or with NUL, which is taken byte for byte.
pub fn read_delimited(
    input: impl Read,
    end: u8,
    delimiter: Option<u8>,
    templates: &[Template],
    mut take: impl FnMut(&[Template], &Record) -> Result,
) -> Result {
    let is_text = end == b'\n';
    let input: Box<dyn Read> = if is_text { Box::new(decoded(input)) } else { Box::new(input) };
    let mut input = BufReader::with_capacity(64 << 10, input);
    let (mut buffer, uses_columns) = (Vec::new(), templates.iter().any(Template::uses_columns));
    let mut line = 0;
    loop {
        buffer.clear();
        let read = input.by_ref().take(LINE_BYTES as u64 + 1).read_until(end, &mut buffer);
        match read.map_err(|error| at_line(line + 1, format_args!("cannot read it: {error}")))? {
            0 => return Ok(()),
            len if len > LINE_BYTES => return Err(too_long(line + 1)),
            _ => buffer.pop_if(|last| *last == end),
        };
        buffer.pop_if(|last| is_text && *last == b'\r');
        // A CR alone ends a line too, as in a script.
        for whole in buffer.split(|&byte| is_text && byte == b'\r') {
            line += 1;
            let columns: Cells = match delimiter {
                _ if !uses_columns => Cells::new(),
                Some(delimiter) => whole.split(|&byte| byte == delimiter).collect(),
                None => whole.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect(),
            };
            if !(if is_text { whole.trim_ascii() } else { whole }).is_empty() {
                take(templates, &Record { line, whole: Some(whole), columns: &columns })?;
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Layout {
    pub delimiter: u8,
    pub has_header: bool,
    /// Whether the delimiter is only the format's default.
    pub is_guessed: bool,
}

/// CSV or TSV. Every row must have the columns of the first, though it may trail empty ones.
pub fn read_table(
    input: impl Read,
    layout: Layout,
    templates: &mut [Template],
    mut take: impl FnMut(&[Template], &Record) -> Result,
) -> Result {
    // The csv crate lets a quote run to the end of the input. This row comes through whole
    // only if none did.
    const LAST_ROW: &[u8] = b"\0end of input\0";
    let input = decoded(input).chain(&b"\n"[..]).chain(LAST_ROW);
    let input = Recent { input, start: 0, bytes: Vec::new() }.take(0);
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(layout.delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(64 << 10)
        .from_reader(input);
    let (mut row, mut first) = (csv::ByteRecord::new(), None::<(u64, usize, String)>);
    let (mut line, mut is_spaced) = (0, false);
    loop {
        reader.get_mut().set_limit(LINE_BYTES as u64);
        let unreadable = |error| at_line(line + 1, format_args!("cannot read it: {error}"));
        if !reader.read_byte_record(&mut row).map_err(unreadable)? {
            return Err(at_line(line, "a quote is not closed"));
        }
        line = first_line(&reader, &row);
        if reader.get_ref().limit() == 0 {
            return Err(too_long(line));
        }
        let mut cells: Cells = row.iter().collect();
        if cells[..] == [LAST_ROW] {
            return Ok(());
        }
        if reader.is_done() || row.as_slice().ends_with(LAST_ROW) {
            return Err(at_line(line, "a quote is not closed"));
        }
        let used = cells.iter().rposition(|cell| !cell.trim_ascii().is_empty()).map_or(0, |last| last + 1);
        if used == 0 {
            continue;
        }
        if first.is_none() {
            is_spaced = used > 1 && cells[1..used].iter().all(|cell| cell.starts_with(b" "));
        }
        if is_spaced {
            drop_spaces_after_separators(&mut cells).map_err(|why| at_line(line, why))?;
        }
        if first.is_none() {
            let width = if layout.has_header { used } else { cells.len() };
            check_first_row(&cells[..width], layout, templates).map_err(|error| at_line(line, error))?;
            first = Some((line, width, listed(&cells[..width])));
            if layout.has_header {
                continue;
            }
        }
        let Some((first_line, width, first_columns)) = &first else { continue };
        if cells.len() < *width || used > *width {
            let found = listed(&cells);
            return Err(at_line(
                line,
                format_args!("found {found}\nbut line {first_line} has {first_columns}"),
            ));
        }
        take(templates, &Record { line, whole: (*width == 1).then(|| cells[0]), columns: &cells[..*width] })?;
    }
}

/// In a file typed as `id, name`, the space belongs to the separator.
fn drop_spaces_after_separators(cells: &mut [&[u8]]) -> Result<(), &'static str> {
    for cell in cells.iter_mut().skip(1) {
        if cell.starts_with(b" \"") {
            return Err("a quote must come right after the separator; remove the space before it");
        }
        *cell = cell.strip_prefix(b" ").unwrap_or(cell);
    }
    Ok(())
}

/// Remembers the latest bytes read, which is where the row that was just parsed ends.
struct Recent<R> {
    input: R,
    start: u64,
    bytes: Vec<u8>,
}

impl<R: Read> Read for Recent<R> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let read = self.input.read(into)?;
        self.start += self.bytes.len() as u64;
        self.bytes.clear();
        self.bytes.extend_from_slice(&into[..read]);
        Ok(read)
    }
}

/// The csv crate places a row at any empty lines before it, so count back from its end. By then
/// the crate has counted the row's own LF, unless a CR came first.
fn first_line<R: Read>(reader: &csv::Reader<Take<Recent<R>>>, row: &csv::ByteRecord) -> u64 {
    let (end, recent) = (reader.position(), reader.get_ref().get_ref());
    let last_byte = end.byte().checked_sub(recent.start + 1).and_then(|at| recent.bytes.get(at as usize));
    let line_feeds =
        memchr::memchr_iter(b'\n', row.as_slice()).count() + usize::from(last_byte == Some(&b'\n'));
    end.line().saturating_sub(line_feeds as u64).max(end.record())
}

fn check_first_row(cells: &[&[u8]], layout: Layout, templates: &mut [Template]) -> Result<(), String> {
    let found = listed(cells);
    let is_other = |byte: &&u8| **byte != layout.delimiter && OTHER_DELIMITERS.contains(byte);
    let other =
        cells[0].iter().find(is_other).filter(|_| cells.len() == 1).map(|&other| {
            format!("if '{0}' separates the columns, give --delimiter '{0}'", printable(&[other]))
        });
    if let Some(hint) = other.as_ref().filter(|_| layout.is_guessed) {
        return Err(format!("found {found}\n{hint}; if not, name the delimiter that does"));
    }
    let columns = if layout.has_header { Columns::Header(cells) } else { Columns::Unnamed };
    templates.iter_mut().try_for_each(|template| template.bind(&columns)).map_err(|error| {
        let title = (cells.len() == 1)
            .then(|| "if this is a title, remove it: the header must come first".to_owned());
        format!("{error}; found {found}{}", other.or(title).map_or(String::new(), |hint| format!("\n{hint}")))
    })
}
