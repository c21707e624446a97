//! Reads replies back, a token at a time.

use super::{NO_PLACE, Shape, tag};
use crate::error::{LineOrigin, Result};
use crate::spill::spool::SpoolReader;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Nil,
    NilArray,
    Bool(bool),
    Int(i64),
    Double(f64),
    Decimal(&'a [u8]),
    Status(&'a [u8]),
    Bulk(&'a [u8]),
    /// A string that is meant as JSON. A user's own spacing, or a server, can make it invalid.
    Json(&'a [u8]),
    Text(&'a [u8]),
    Error(&'a [u8], Option<LineOrigin>),
    /// A header; [`Shape::values`] says how many values follow.
    Aggregate(Shape, u64),
}

pub struct Tokens<'a> {
    reader: SpoolReader<'a>,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(reader: SpoolReader<'a>) -> Self {
        Self { reader }
    }

    pub fn is_done(&self) -> bool {
        self.reader.remaining() == 0
    }

    /// The column names of the reply that comes next; empty if it has none.
    pub fn columns(&mut self) -> Result<String> {
        self.look_ahead(|tokens| {
            Ok(match tokens.reader.next_array()? {
                [tag::COLUMNS] => String::from_utf8_lossy(tokens.bytes()?).into_owned(),
                _ => String::new(),
            })
        })
    }

    /// Runs `look`, then goes back to where it started.
    pub fn look_ahead<T>(&mut self, look: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let position = self.reader.position();
        let seen = look(self);
        self.reader.seek(position);
        seen
    }

    /// Passes over `count` whole values.
    pub fn skip_values(&mut self, mut count: u64) -> Result {
        while count > 0 {
            count -= 1;
            if let Token::Aggregate(shape, len) = self.next_token()? {
                count += shape.values(len);
            }
        }
        Ok(())
    }

    /// Reads the next value until it finds a string inside at least `depth` aggregates.
    pub(super) fn has_string(&mut self, depth: u8) -> Result<bool> {
        // A string may be long, so only its tag is read.
        if depth == 0
            && matches!(self.look_ahead(|tokens| tokens.reader.next_array())?, [tag::BULK | tag::JSON])
        {
            return Ok(true);
        }
        if let Token::Aggregate(shape, len) = self.next_token()? {
            for _ in 0..shape.values(len) {
                if self.has_string(depth.saturating_sub(1))? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The next token; there must be one.
    #[inline]
    pub fn next_token(&mut self) -> Result<Token<'_>> {
        self.next(false)
    }

    /// The same, but a labelled value is a map that holds its name, and not a list of the value alone.
    #[inline]
    pub fn next_token_with_labels(&mut self) -> Result<Token<'_>> {
        self.next(true)
    }

    #[inline]
    fn next(&mut self, keeps_labels: bool) -> Result<Token<'_>> {
        let [mut tag] = self.reader.next_array()?;
        while tag == tag::COLUMNS {
            self.bytes()?;
            [tag] = self.reader.next_array()?;
        }
        Ok(match tag {
            tag::NIL => Token::Nil,
            tag::NIL_ARRAY => Token::NilArray,
            tag::OK => Token::Status(b"OK"),
            tag::FALSE | tag::TRUE => Token::Bool(tag == tag::TRUE),
            tag::INT => Token::Int(i64::from_le_bytes(self.reader.next_array()?)),
            tag::DOUBLE => Token::Double(f64::from_le_bytes(self.reader.next_array()?)),
            tag::DECIMAL => Token::Decimal(self.bytes()?),
            tag::STATUS => Token::Status(self.bytes()?),
            tag::BULK => Token::Bulk(self.bytes()?),
            tag::JSON => Token::Json(self.bytes()?),
            tag::TEXT => Token::Text(self.bytes()?),
            tag::ERROR => {
                let place = self.reader.next_array()?;
                Token::Error(self.bytes()?, (place != NO_PLACE).then(|| LineOrigin::from_bytes(place)))
            }
            tag::LABELLED if keeps_labels => Token::Aggregate(Shape::Map, 1),
            tag::LABELLED => {
                let [_status] = self.reader.next_array()?;
                self.bytes()?;
                Token::Aggregate(Shape::Array, 1)
            }
            _ => Token::Aggregate(
                Shape::ALL[usize::from(tag - tag::AGGREGATE)],
                u64::from_le_bytes(self.reader.next_array()?),
            ),
        })
    }

    #[inline]
    fn bytes(&mut self) -> Result<&[u8]> {
        let len = u32::from_le_bytes(self.reader.next_array()?);
        self.reader.next_bytes(len as usize)
    }
}
