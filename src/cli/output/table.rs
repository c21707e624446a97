//! `--table` and `--csv`.

use std::io::IsTerminal;

use comfy_table::{Attribute, ContentArrangement, Table, presets};

use super::rows::{header, lay_out};
use super::{Stdout, human, peek_aggregate};
use crate::error::Result;
use crate::number::parse_double;
use crate::quote::printable;
use crate::reply::{Token, Tokens};

/// A table is measured before it is drawn, so a long reply is drawn as several.
const ROWS_A_TABLE: usize = 10_000;

/// Whether the next reply is made of pairs or records.
pub fn suits(tokens: &mut Tokens) -> Result<bool> {
    Ok(matches!(peek_aggregate(tokens)?, Some((_, 1..))) && header(tokens)?.len() > 1)
}

pub fn print(tokens: &mut Tokens, out: &mut Stdout) -> Result {
    if tokens.look_ahead(|tokens| {
        Ok(matches!(tokens.next_token()?, Token::Error(..) | Token::Nil | Token::NilArray))
    })? {
        return human::print(tokens, out);
    }
    let names = header(tokens)?;
    let mut table = new_table(&names);
    lay_out(tokens, names.len(), |row, repeated| {
        if table.row_count() == ROWS_A_TABLE {
            draw(&std::mem::replace(&mut table, new_table(&names)), out)?;
        }
        let repeated = if table.is_empty() { 0 } else { repeated };
        let shown =
            row.iter().enumerate().map(|(at, cell)| if at < repeated { String::new() } else { lines(cell) });
        table.add_row(shown);
        Ok(())
    })?;
    draw(&table, out)
}

fn new_table(names: &[Vec<u8>]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED).set_content_arrangement(ContentArrangement::Dynamic);
    let is_styled =
        std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    table.set_header(names.iter().map(|name| {
        let cell = comfy_table::Cell::new(printable(name));
        if is_styled { cell.add_attribute(Attribute::Bold) } else { cell }
    }));
    table
}

fn draw(table: &Table, out: &mut Stdout) -> Result {
    table.lines().try_for_each(|line| out.put(line + "\n"))
}

/// Line breaks stay, and every other control character is escaped.
fn lines(cell: &[u8]) -> String {
    cell.split(|&byte| byte == b'\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// `current_header` spares a script's replies a header each, while their columns stay the same.
pub fn print_csv(tokens: &mut Tokens, out: &mut Stdout, current_header: &mut Vec<Vec<u8>>) -> Result {
    let names = header(tokens)?;
    let mut writer = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .flexible(true)
        .buffer_capacity(512)
        .from_writer(out);
    let failed = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => Stdout::own_error(error),
        other => crate::error::Error::unusable(format_args!("{other:?}")),
    };
    if names != *current_header {
        writer.write_record(&names).map_err(failed)?;
    }
    *current_header = names;
    lay_out(tokens, current_header.len(), |row, _| {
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
