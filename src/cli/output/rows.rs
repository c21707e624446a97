//! Lays a reply out as rows under column names, for tables and CSV.
//!
//! One rule covers every command: values fill a row from the left, and those that come before a
//! nested list lead each of that list's rows. A list of maps is a row for each map.

use super::{Digits, peek_aggregate};
use crate::error::Result;
use crate::reply::{Shape, Token, Tokens};

pub type Cell = Vec<u8>;

/// The names of the next reply's columns, without taking it.
pub fn header(tokens: &mut Tokens) -> Result<Vec<Cell>> {
    let declared = tokens.columns()?;
    if !declared.is_empty() {
        return Ok(declared.split(' ').map(Vec::from).collect());
    }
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
            _ => &["value"],
        };
        Ok(names.iter().copied().map(Vec::from).collect())
    })
}

/// Takes the next reply and hands `emit` each row: `width` cells, and how many of them merely
/// repeat the row above. Nil has no rows.
pub fn lay_out(tokens: &mut Tokens, width: usize, emit: impl FnMut(&[Cell], usize) -> Result) -> Result {
    let mut layout = Layout { width, row: Vec::new(), repeated: 0, emit };
    if let Some((Shape::Map, len)) = peek_aggregate(tokens)? {
        tokens.next_token()?;
        return (0..len).try_for_each(|_| layout.record([cell(tokens)?, cell(tokens)?].into()));
    }
    match is_nil(tokens)? {
        true => tokens.skip_values(1),
        false => layout.values(tokens, 1),
    }
}

struct Layout<F> {
    width: usize,
    row: Vec<Cell>,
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

    fn record(&mut self, cells: Vec<Cell>) -> Result {
        self.row = cells;
        self.finish_row(0)
    }

    fn finish_row(&mut self, lead: usize) -> Result {
        self.row.resize(self.width.max(self.row.len()), Cell::default());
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
