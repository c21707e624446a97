//! CSV and TSV as records. Every row must have the columns of the first.

mod header;
mod rows;

pub use self::header::Layout;
use self::header::{DELIMITERS, find_column, is_spaced, used_width};
pub use self::rows::Quoting;
use self::rows::{NAME_THE_QUOTING, Rows};
use super::records::{Cells, Record, Sink, listed};
use super::template::{Template, numbered_column};
use crate::cli::input::lines::{LineReader, at_line};
use crate::error::Result;
use crate::text::quote::printable;

pub struct Table<'a> {
    lines: LineReader<'a>,
    rows: Rows,
    first: FirstRow,
}

/// What the other rows are held to.
#[derive(Default)]
struct FirstRow {
    line: u64,
    width: usize,
    /// The width without a header's last columns that have no name, which a row may leave out.
    named: usize,
    /// In a file typed as `id, name`, the space belongs to the separator.
    is_spaced: bool,
    /// As an error shows it.
    listed: String,
}

impl<'a> Table<'a> {
    /// Reads as far as the first record, and binds the template to the table's columns.
    pub fn open(mut lines: LineReader<'a>, mut layout: Layout, template: &mut Template) -> Result<Self> {
        layout.read_sep_line(&mut lines)?;
        let mut rows = layout.find_header(&mut lines, &template.names())?;
        let mut first = FirstRow::default();
        while first.width == 0
            && let Some(read) = rows.read(&mut lines, u64::MAX)?
        {
            let checked = read.and_then(|()| FirstRow::check(&rows, layout, template));
            first = checked.map_err(|why| at_line(rows.line, why))?;
        }
        if !layout.has_header {
            rows.put_back(&mut lines);
        }
        Ok(Self { lines, rows, first })
    }

    pub fn read(self, mut take: impl Sink) -> Result {
        let Self { mut lines, mut rows, first } = self;
        while first.width > 0
            && let Some(read) = rows.read(&mut lines, u64::MAX)?
        {
            match read.and_then(|()| first.fit(&rows)) {
                Ok(cells) if cells.is_empty() => {}
                Ok(cells) => {
                    let whole = (first.named == 1 && used_width(&cells) == 1).then(|| cells[0]);
                    take(rows.line, Ok(Record { whole, columns: &cells }))?;
                }
                Err(why) => take(rows.line, Err(why))?,
            }
        }
        Ok(())
    }
}

impl FirstRow {
    /// An empty row gives one of no width.
    fn check(rows: &Rows, layout: Layout, template: &mut Template) -> Result<Self, String> {
        let mut cells = rows.cells();
        let (used, is_spaced) = (used_width(&cells), is_spaced(&cells));
        if used == 0 {
            return Ok(Self::default());
        }
        if is_spaced {
            drop_spaces(&mut cells, rows)?;
        }
        let named = if layout.has_header { used } else { cells.len() };
        let listed = listed(&cells[..named]);
        let is_other = |byte: &&u8| **byte != rows.delimiter && DELIMITERS.contains(byte);
        let other = cells[0].iter().find(is_other).filter(|_| named == 1).map(|&other| {
            format!("\nif '{0}' separates the columns, give --delimiter '{0}'", printable(&[other]))
        });
        let is_found_by_name = template.names().iter().any(|name| numbered_column(name).is_err());
        if let Some(hint) = other.as_ref().filter(|_| layout.delimiter.is_none() && !is_found_by_name) {
            return Err(format!("found {listed}{hint}; if not, name the delimiter that does"));
        }
        let bound = match layout.has_header {
            true if named > 1 && template.uses_whole() => {
                Err("{} would be a whole row; pick a column, as in {1} or {name}".to_owned())
            }
            true => template.bind(|name| find_column(name, &cells)),
            false => template.bind(numbered_column),
        };
        bound.map_err(|why| format!("{why}; found {listed}{}", other.unwrap_or_default()))?;
        Ok(Self { line: rows.line, width: cells.len(), named, is_spaced, listed })
    }

    /// The cells of the latest row, as many as the first row has. An empty row has none.
    fn fit<'r>(&self, rows: &'r Rows) -> Result<Cells<'r>, String> {
        let mut cells = rows.cells();
        let used = used_width(&cells);
        if used == 0 {
            return Ok(Cells::new());
        }
        if self.is_spaced {
            drop_spaces(&mut cells, rows)?;
        }
        if cells.len() < self.named || used > self.named && cells.len() != self.width {
            let may_be_quoted = |cell: &&[u8]| cell.starts_with(b"\"") || cell.ends_with(b"\"");
            let hint = match rows.quoting {
                None if cells.iter().any(may_be_quoted) => NAME_THE_QUOTING,
                _ if self.named == 1 => {
                    "if that line is a title, remove it, or use column names in the template"
                }
                _ => "",
            };
            let why = format!("found {}\nbut line {} has {}\n{hint}", listed(&cells), self.line, self.listed);
            return Err(why.trim_end().to_owned());
        }
        cells.resize(self.width, &[]);
        Ok(cells)
    }
}

fn drop_spaces(cells: &mut [&[u8]], rows: &Rows) -> Result<(), String> {
    for cell in cells.iter_mut().skip(1) {
        if cell.starts_with(b" \"") && rows.quoting == Some(Quoting::Csv) {
            return Err("a quote must come right after the separator; remove the space before it".to_owned());
        }
        *cell = cell.strip_prefix(b" ").unwrap_or(cell);
    }
    Ok(())
}
