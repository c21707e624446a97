//! Finds a table's header and its delimiter, where the template's column names settle them.

use super::rows::{MOST_COLUMNS, Quoting, Rows};
use crate::cli::input::lines::{Found, LineReader, at_line};
use crate::cli::input::placeholders::number;
use crate::cli::subcommands::each::records::{Cells, is_blank, listed};
use crate::cli::subcommands::each::template::numbered_column;
use crate::error::Result;
use crate::text::quote::printable;

/// The separators that people's files have.
pub const DELIMITERS: &[u8] = b",;\t|";
/// The header is looked for among this many rows that are not empty, and may span as many lines.
const HEADER_LINES: u64 = 20;

/// How the table is written, as far as the options say.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// The delimiter of the format that was named.
    pub usual_delimiter: u8,
    pub delimiter: Option<u8>,
    pub quoting: Option<Quoting>,
    pub has_header: bool,
}

impl Layout {
    fn rows(&self, delimiter: u8) -> Rows {
        let is_tsv = self.usual_delimiter == b'\t' && (delimiter == b'\t' || self.delimiter.is_some());
        Rows::new(delimiter, self.quoting.or((!is_tsv).then_some(Quoting::Csv)))
    }

    /// Takes the line such as `sep=;` by which Excel is told the delimiter, if there is one.
    pub fn read_sep_line(&mut self, lines: &mut LineReader) -> Result {
        let mut text = Vec::new();
        let is_line = lines.append(&mut text)? == Found::Line;
        let line = text.strip_prefix(b"\"").unwrap_or(&text);
        match line.split_at_checked(4) {
            Some((start, [delimiter, rest @ ..]))
                if is_line
                    && start.eq_ignore_ascii_case(b"sep=")
                    && (DELIMITERS.contains(delimiter) || self.delimiter == Some(*delimiter))
                    && rest.iter().all(|byte| byte == delimiter || b"\"\r\n".contains(byte)) =>
            {
                self.delimiter.get_or_insert(*delimiter);
            }
            _ => lines.go_back(&text, 0, 1),
        }
        Ok(())
    }

    /// Passes over any title, so that the header comes next, and returns the reader for its delimiter.
    pub fn find_header(&self, lines: &mut LineReader, names: &[Vec<u8>]) -> Result<Rows> {
        let names: Vec<String> =
            names.iter().filter(|name| number(name).is_none()).map(|name| loosely(name)).collect();
        let expected = self.delimiter.unwrap_or(self.usual_delimiter);
        if names.is_empty() || !self.has_header {
            return Ok(self.rows(expected));
        }
        let others =
            DELIMITERS.iter().copied().filter(|&other| self.delimiter.is_none() && other != expected);
        let mut readers: Vec<Rows> = [expected].into_iter().chain(others).map(|it| self.rows(it)).collect();
        let (mut passed, mut titles) = (Vec::new(), 0);
        // If no row has every name, the one with most of them is refused as the header.
        let mut best = Candidate { names: 0, start: 0, line: lines.number() + 1, delimiter: expected };
        while titles < HEADER_LINES {
            let start = passed.len();
            for rows in &mut readers {
                let Some(read) = rows.read(lines, HEADER_LINES)? else { break };
                rows.put_back(lines);
                // A header of TSV that is in quotes is still the header, and is refused when it is read.
                let cells = if read.is_ok() || rows.quoting.is_none() { rows.cells() } else { Cells::new() };
                let columns: Vec<String> = cells.iter().map(|cell| loosely(cell)).collect();
                let found = names.iter().filter(|name| columns.contains(name)).count();
                if found == names.len() {
                    check_title(&passed, rows.delimiter, &cells).map_err(|why| at_line(rows.line, why))?;
                    return Ok(self.rows(rows.delimiter));
                }
                if found > best.names {
                    best = Candidate { names: found, start, line: rows.line, delimiter: rows.delimiter };
                }
            }
            if lines.append(&mut passed)? != Found::Line {
                break;
            }
            titles += u64::from(!is_blank(&passed[start..]));
        }
        lines.go_back(&passed, best.start, best.line);
        Ok(self.rows(best.delimiter))
    }
}

/// A row that has some of the template's names.
struct Candidate {
    names: usize,
    /// Where it starts among the lines that were passed over.
    start: usize,
    line: u64,
    delimiter: u8,
}

/// Refuses to pass over lines that could be data, as in a file that was sorted with its header.
/// An empty row sets a title apart, whatever it holds.
fn check_title(title: &[u8], delimiter: u8, header: &[&[u8]]) -> Result<(), String> {
    let filled = |cells: &[&[u8]]| cells.iter().filter(|cell| !is_blank(cell)).count();
    let is_like_a_row = |cells: Cells| {
        let is_prose = is_spaced(&cells) && !is_spaced(header);
        cells.len() >= filled(header) && filled(&cells) * 2 > filled(header) && !is_prose
    };
    let ending = if title.contains(&b'\n') { b'\n' } else { b'\r' };
    let upward = title.split_inclusive(|&byte| byte == ending).rev();
    let rows = upward.map(|line| line.split(|&byte| byte == delimiter).take(MOST_COLUMNS).collect::<Cells>());
    if rows.take_while(|cells| filled(cells) > 0).any(is_like_a_row) {
        return Err(format!(
            "this looks like the header, but a line above it looks like a row; found {}\n\
             put the header first, or an empty line between it and a title",
            listed(header)
        ));
    }
    Ok(())
}

/// Whether a space follows every separator, as in `id, name`.
pub fn is_spaced(cells: &[&[u8]]) -> bool {
    let used = used_width(cells);
    used > 1 && cells[1..used].iter().all(|cell| cell.starts_with(b" "))
}

/// The number of cells without the empty ones at the end.
pub fn used_width(cells: &[&[u8]]) -> usize {
    cells.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1)
}

/// A name as the search for the header compares it, before it is known what quote marks mean.
fn loosely(name: &[u8]) -> String {
    folded(name).replace('"', "")
}

fn folded(name: &[u8]) -> String {
    String::from_utf8_lossy(name).trim().to_lowercase()
}

/// The column that a placeholder names. An exact match wins; otherwise letter case and padding do not count.
pub fn find_column(name: &[u8], header: &[&[u8]]) -> Result<usize, String> {
    if number(name).is_some() {
        return numbered_column(name);
    }
    let matching = |is_same: &dyn Fn(&[u8]) -> bool| -> Vec<usize> {
        (0..header.len()).filter(|&at| is_same(header[at])).collect()
    };
    let (exact, loose) =
        (matching(&|column| column == name), matching(&|column| folded(column) == folded(name)));
    match (&exact[..], &loose[..]) {
        ([only], _) | ([], [only]) => Ok(*only),
        ([], []) => Err(format!("there is no column '{}'", printable(name))),
        _ => Err(format!("several columns are called '{}'; pick one by number", printable(name))),
    }
}
