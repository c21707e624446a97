//! `--table` and `--csv`.

use comfy_table::{Attribute, Cell, ContentArrangement, Table, presets};
use unicode_width::UnicodeWidthStr;

use super::rows::{header, lay_out};
use super::stdout::Stdout;
use super::values::peek_aggregate;
use super::{human, screen};
use crate::error::Result;
use crate::reply::{Token, Tokens};
use crate::text::number::parse_double;
use crate::text::quote::printable;

/// A table is measured before it is drawn, so a long reply is drawn as several.
const ROWS_A_TABLE: usize = 10_000;
const BYTES_A_TABLE: usize = 8 << 20;
/// Wrapping a word takes comfy-table time in the square of its length, so longer ones are broken first.
const LONGEST_WORD: usize = 2048;
/// With less room than this for each column, borders would crowd out the text.
const ROOM_A_COLUMN: usize = 10;
/// A last column of this name is cut to fit the terminal. Any other wraps, so that no data is hidden.
const PREVIEW: &str = "preview";

/// Whether the next reply is made of pairs or records.
pub fn suits(tokens: &mut Tokens) -> Result<bool> {
    Ok(matches!(peek_aggregate(tokens)?, Some((_, 1..))) && header(tokens)?.names.len() > 1)
}

pub fn print(tokens: &mut Tokens, out: &mut Stdout) -> Result {
    if tokens.look_ahead(|tokens| {
        Ok(matches!(tokens.next_token()?, Token::Error(..) | Token::Nil | Token::NilArray))
    })? {
        return human::print(tokens, out);
    }
    let header = header(tokens)?;
    let names: Vec<String> = header.names.iter().map(|name| printable(name)).collect();
    let (mut rows, mut bytes) = (Vec::<Vec<String>>::new(), 0);
    lay_out(tokens, &header, |row, repeated| {
        if rows.len() == ROWS_A_TABLE || bytes > BYTES_A_TABLE {
            draw(names.clone(), std::mem::take(&mut rows), out)?;
            bytes = 0;
        }
        bytes += row.iter().map(Vec::len).sum::<usize>();
        let repeated = if rows.is_empty() { 0 } else { repeated };
        let shown =
            row.iter().enumerate().map(|(at, cell)| if at < repeated { String::new() } else { lines(cell) });
        rows.push(shown.collect());
        Ok(())
    })?;
    draw(names, rows, out)
}

fn draw(mut names: Vec<String>, mut rows: Vec<Vec<String>>, out: &mut Stdout) -> Result {
    if let Some(width) = screen::width()
        && names.last().is_some_and(|name| name == PREVIEW)
    {
        fit_previews(&mut names, &mut rows, width);
    }
    match fitting_widths(&names, &rows) {
        Some(widths) => draw_unwrapped(names, &widths, &rows, out),
        None => table(names, rows).lines().try_for_each(|line| out.put(line + "\n")),
    }
}

fn is_cramped(columns: usize) -> bool {
    screen::width().is_some_and(|width| width < ROOM_A_COLUMN * columns)
}

fn border_width(columns: usize) -> usize {
    3 * columns + 1
}

/// The width of each column, if every row takes one line.
fn fitting_widths(names: &[String], rows: &[Vec<String>]) -> Option<Vec<usize>> {
    let mut widths = vec![1; names.len()];
    for row in rows.iter().map(Vec::as_slice).chain([names]) {
        if row.len() != names.len() || row.iter().any(|cell| cell.contains('\n')) {
            return None;
        }
        widths.iter_mut().zip(row).for_each(|(widest, cell)| *widest = screen::columns(cell).max(*widest));
    }
    let needed = widths.iter().sum::<usize>() + border_width(names.len());
    let fits = needed <= screen::width().unwrap_or(u16::MAX.into()) && !is_cramped(names.len());
    (fits && !rows.is_empty()).then_some(widths)
}

/// comfy-table takes ten times as long over a row as the rest of rkv. So it draws one row of
/// stand-ins, and each real row takes their place.
fn draw_unwrapped(names: Vec<String>, widths: &[usize], rows: &[Vec<String>], out: &mut Stdout) -> Result {
    const STAND_IN: &str = "x";
    let stand_ins = widths.iter().map(|&width| STAND_IN.repeat(width)).collect();
    let frame: Vec<String> = table(names, vec![stand_ins]).lines().map(|line| line + "\n").collect();
    let [top @ .., pattern, bottom] = &frame[..] else { return Ok(()) };
    let borders: Vec<&str> = pattern.split(STAND_IN).filter(|border| !border.is_empty()).collect();
    let spaces = " ".repeat(widths.iter().copied().max().unwrap_or_default());
    out.put(top.concat())?;
    for row in rows {
        for ((cell, width), border) in row.iter().zip(widths).zip(&borders) {
            [border, &cell[..], &spaces[screen::columns(cell)..*width]]
                .iter()
                .try_for_each(|part| out.put(part))?;
        }
        out.put(borders.last().copied().unwrap_or_default())?;
    }
    out.put(bottom)
}

fn table(names: Vec<String>, rows: Vec<Vec<String>>) -> Table {
    let is_cramped = is_cramped(names.len());
    let mut table = Table::new();
    let style = if is_cramped { presets::NOTHING } else { presets::UTF8_FULL_CONDENSED };
    table.load_style(style).set_content_arrangement(ContentArrangement::Dynamic);
    let is_styled = screen::is_styled();
    table.set_header(names.into_iter().map(|name| {
        let cell = Cell::new_owned(name);
        if is_styled { cell.add_attribute(Attribute::Bold) } else { cell }
    }));
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(Cell::new_owned)));
    if is_cramped {
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 1)));
    }
    table
}

/// Cuts the last column to the room that the others leave, or drops it if they leave too little.
fn fit_previews(names: &mut Vec<String>, rows: &mut [Vec<String>], width: usize) {
    let last = names.len() - 1;
    let widest = |at: usize| rows.iter().map(|row| row[at].width()).fold(names[at].width(), usize::max);
    // One long name wraps, and does not take the previews from all the others.
    let others: usize = (0..last).map(|at| widest(at).min(width * 2 / 5)).sum();
    match width.checked_sub(others + border_width(names.len())).filter(|&room| room >= PREVIEW.len()) {
        Some(room) => rows.iter_mut().for_each(|row| screen::cut(&mut row[last], room)),
        None => rows.iter_mut().chain([names]).for_each(|row| row.truncate(last)),
    }
}

/// Line breaks stay, and every other control character is escaped.
fn lines(cell: &[u8]) -> String {
    let mut parts = cell.split(|&byte| byte == b'\n').map(printable);
    let first = parts.next().unwrap_or_default();
    let text = parts.fold(first, |text, line| text + "\n" + &line);
    if text.len() <= LONGEST_WORD {
        return text;
    }
    let (mut broken, mut word_len) = (String::with_capacity(text.len()), 0);
    for character in text.chars() {
        word_len = if matches!(character, ' ' | '\n') { 0 } else { word_len + 1 };
        if word_len > LONGEST_WORD {
            broken.push('\n');
            word_len = 1;
        }
        broken.push(character);
    }
    broken
}

/// `current_header` spares a script's replies a header each, while their columns stay the same.
pub fn print_csv(tokens: &mut Tokens, out: &mut Stdout, current_header: &mut Vec<Vec<u8>>) -> Result {
    let header = header(tokens)?;
    let mut writer = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .flexible(true)
        .buffer_capacity(512)
        .from_writer(out);
    let failed = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => Stdout::own_error(error),
        other => crate::error::Error::unusable(format_args!("{other:?}")),
    };
    if header.names != *current_header {
        writer.write_record(&header.names).map_err(failed)?;
        current_header.clone_from(&header.names);
    }
    lay_out(tokens, &header, |row, _| {
        for cell in row {
            match is_formula(cell) {
                true => writer.write_field([b"'", &cell[..]].concat()),
                false => writer.write_field(cell),
            }
            .map_err(failed)?;
        }
        writer.write_record(None::<&[u8]>).map_err(failed)
    })?;
    writer.flush().map_err(Stdout::own_error)
}

/// Whether a spreadsheet would run the cell instead of showing it. A plain number is safe.
fn is_formula(cell: &[u8]) -> bool {
    let starts_one = matches!(cell.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..])
        || matches!(cell[..], [b'\t' | b'\r', ..]);
    let is_number =
        || parse_double(cell).is_some_and(f64::is_finite) && !cell.iter().any(|byte| b"xX".contains(byte));
    starts_one && !is_number()
}
