//! Lays a reply out as rows under column names, for tables, CSV and TSV.
//!
//! One rule covers every command: values fill a row from the left, and those that come before a
//! nested list lead each of that list's rows. A list of maps is a row for each map.
//!
//! Where values come after the nested list too, the command puts a `|` before their columns, as in
//! `id field value | idle deliveries`. Plain values end each of the list's rows, and the items of a
//! further list get rows of their own.

use super::info;
use super::values::{Digits, peek_aggregate};
use crate::error::Result;
use crate::reply::{Shape, Token, Tokens};

pub type Cell = Vec<u8>;

pub struct Header {
    pub names: Vec<Cell>,
    /// How many of the columns come after a `|`.
    trailing: usize,
}

/// The next reply's columns, without taking it.
pub fn header(tokens: &mut Tokens) -> Result<Header> {
    let declared = tokens.columns()?;
    if declared.is_empty() {
        return Ok(Header { names: names_from_shape(tokens)?, trailing: 0 });
    }
    let names = declared.split(' ').filter(|name| *name != "|").map(Vec::from).collect();
    Ok(Header { names, trailing: declared.split_once("| ").map_or(0, |(_, rest)| rest.split(' ').count()) })
}

fn names_from_shape(tokens: &mut Tokens) -> Result<Vec<Cell>> {
    tokens.look_ahead(|tokens| {
        let names: &[&str] = match tokens.next_token()? {
            Token::Aggregate(Shape::Array, 1..) => match tokens.next_token()? {
                Token::Aggregate(Shape::Map, len @ 1..) => {
                    let name = |_| cell(tokens).and_then(|name| tokens.skip_values(1).map(|()| name));
                    return (0..len).map(name).collect();
                }
                _ => &["value"],
            },
            Token::Aggregate(Shape::Map | Shape::Pairs | Shape::Keyed, _) => &["field", "value"],
            Token::Text(text) if info::fields(text).is_some() => &["field", "value"],
            _ => &["value"],
        };
        Ok(names.iter().copied().map(Vec::from).collect())
    })
}

/// Takes the next reply and hands `emit` each row: its cells, and how many of them merely
/// repeat the row above. Nil has no rows.
pub fn lay_out(tokens: &mut Tokens, header: &Header, emit: impl FnMut(&[Cell], usize) -> Result) -> Result {
    let (width, ending) = (header.names.len() - header.trailing, vec![Cell::new(); header.trailing]);
    let mut layout = Layout { width, row: Vec::new(), ending, repeated: 0, emit };
    if let Some(fields) = tokens.look_ahead(info_rows)? {
        tokens.skip_values(1)?;
        return fields.into_iter().try_for_each(|field| layout.record(field));
    }
    if let Some((Shape::Map, len)) = peek_aggregate(tokens)? {
        tokens.next_token()?;
        return (0..len).try_for_each(|_| layout.record([cell(tokens)?, cell(tokens)?].into()));
    }
    match is_nil(tokens)? {
        true => tokens.skip_values(1),
        false => layout.values(tokens, 1),
    }
}

fn info_rows(tokens: &mut Tokens) -> Result<Option<Vec<Vec<Cell>>>> {
    let Token::Text(text) = tokens.next_token()? else { return Ok(None) };
    let row = |(name, value): (&str, &str)| vec![name.into(), value.into()];
    Ok(info::fields(text).map(|fields| fields.into_iter().map(row).collect()))
}

struct Layout<F> {
    /// The number of columns before any `|`.
    width: usize,
    row: Vec<Cell>,
    /// The cells after the `|`.
    ending: Vec<Cell>,
    repeated: usize,
    emit: F,
}

impl<F: FnMut(&[Cell], usize) -> Result> Layout<F> {
    /// Lays out `count` values, each row led by the cells that are there already.
    fn values(&mut self, tokens: &mut Tokens, count: u64) -> Result {
        let lead = self.row.len();
        // Whether the row has cells that no finished row has shown yet.
        let mut is_pending = false;
        for _ in 0..count {
            let Some((shape, len)) = peek_aggregate(tokens)? else {
                // A nil that starts a row stands for all of it, as for a missing place in GEOPOS.
                let fills_row = self.row.len() == lead && is_nil(tokens)?;
                self.row.push(cell(tokens)?);
                is_pending = !fills_row && self.row.len() < self.width;
                if !is_pending {
                    self.finish_row(lead)?;
                }
                continue;
            };
            tokens.next_token()?;
            is_pending &= len == 0;
            match shape {
                Shape::Array if self.has_ending(tokens, len)? => self.with_ending(tokens)?,
                Shape::Array => self.values(tokens, len)?,
                Shape::Map if self.row.is_empty() && self.width > 1 => {
                    let value = |_| tokens.skip_values(1).and_then(|()| cell(tokens));
                    self.record((0..len).map(value).collect::<Result<_>>()?)?;
                }
                _ => (0..len).try_for_each(|_| self.values(tokens, 2))?,
            }
        }
        if is_pending {
            self.finish_row(lead)?;
        }
        self.keep(lead);
        Ok(())
    }

    /// Whether the next `count` values are a plain one, a list, and those for the columns after the `|`.
    fn has_ending(&self, tokens: &mut Tokens, count: u64) -> Result<bool> {
        if self.ending.is_empty() || count != 2 + self.ending.len() as u64 {
            return Ok(false);
        }
        tokens.look_ahead(|tokens| {
            Ok(!matches!(tokens.next_token()?, Token::Aggregate(..)) && peek_aggregate(tokens)?.is_some())
        })
    }

    fn with_ending(&mut self, tokens: &mut Tokens) -> Result {
        let (lead, count) = (self.row.len(), self.ending.len());
        let first = tokens.look_ahead(cell)?;
        self.ending = tokens.look_ahead(|tokens| {
            tokens.skip_values(2)?;
            let plain = |_| match peek_aggregate(tokens)? {
                Some(_) => tokens.skip_values(1).map(|()| Cell::new()),
                None => cell(tokens),
            };
            (0..count).map(plain).collect()
        })?;
        self.values(tokens, 2)?;
        self.ending.fill(Cell::new());
        self.row.push(first);
        for at in 0..count {
            let Token::Aggregate(shape, len) = tokens.next_token()? else { continue };
            for _ in 0..shape.values(len) {
                self.ending[at] = cell(tokens)?;
                self.finish_row(lead + 1)?;
            }
            self.ending[at].clear();
        }
        self.keep(lead);
        Ok(())
    }

    fn record(&mut self, cells: Vec<Cell>) -> Result {
        self.row = cells;
        self.finish_row(0)
    }

    fn finish_row(&mut self, lead: usize) -> Result {
        self.row.resize(self.width.max(self.row.len()), Cell::default());
        self.row.extend_from_slice(&self.ending);
        (self.emit)(&self.row, self.repeated)?;
        self.repeated = lead;
        self.keep(lead);
        Ok(())
    }

    fn keep(&mut self, lead: usize) {
        self.row.truncate(lead);
        self.repeated = self.repeated.min(lead);
    }
}

/// The next value as one cell. A list is joined with spaces, and one within it is bracketed.
fn cell(tokens: &mut Tokens) -> Result<Cell> {
    let token = tokens.next_token()?;
    Ok(match token {
        Token::Aggregate(shape, len) => {
            let mut parts = Vec::new();
            for _ in 0..shape.values(len) {
                let is_nested = peek_aggregate(tokens)?.is_some();
                let part = cell(tokens)?;
                parts.push(if is_nested { [b"[", &part[..], b"]"].concat() } else { part });
            }
            return Ok(parts.join(&b' '));
        }
        Token::Error(text, _) => [b"(error) ", text].concat(),
        _ => Digits::default().plain(token).to_vec(),
    })
}

fn is_nil(tokens: &mut Tokens) -> Result<bool> {
    tokens.look_ahead(|tokens| Ok(matches!(tokens.next_token()?, Token::Nil | Token::NilArray)))
}
