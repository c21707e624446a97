//! Replies, written as a stream of tokens that keep their shape.
//!
//! A command writes tokens into [`Replies`] while its transaction is open, and an output format
//! reads them back once it has ended. A reply of any size costs a fixed amount of memory.

mod reorder;
mod tokens;
mod value;

pub use reorder::Reorder;
pub use tokens::{Token, Tokens};
pub use value::Reply;

use crate::error::{LineOrigin, Result};
use crate::spill::spool::Spool;

/// What an aggregate is, which decides how each output format shows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// A list of values.
    Array,
    /// Names and values: an object in JSON, a flat list in RESP2.
    Map,
    /// Such as members and scores: a list of pairs in JSON, a flat list in RESP2.
    Pairs,
    /// XREAD's streams: an object in JSON, a list of pairs in RESP2.
    Keyed,
}

impl Shape {
    const ALL: [Self; 4] = [Self::Array, Self::Map, Self::Pairs, Self::Keyed];

    /// How many values follow the header of an aggregate of `len` items.
    pub fn values(self, len: u64) -> u64 {
        if self == Self::Array { len } else { len * 2 }
    }
}

/// The first byte of each token. A number of 8 bytes, or a length of 4 and that many bytes, follows.
mod tag {
    pub const NIL: u8 = 0;
    pub const NIL_ARRAY: u8 = 1;
    pub const OK: u8 = 2;
    pub const FALSE: u8 = 3;
    pub const TRUE: u8 = 4;
    pub const INT: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const STATUS: u8 = 7;
    pub const BULK: u8 = 8;
    pub const TEXT: u8 = 9;
    pub const ERROR: u8 = 10;
    pub const COLUMNS: u8 = 11;
    pub const DECIMAL: u8 = 12;
    /// Nothing of its own follows, but a status and then a value do.
    pub const LABELLED: u8 = 13;
    pub const JSON: u8 = 14;
    /// Plus the shape's number.
    pub const AGGREGATE: u8 = 15;
}

/// What an error token holds when it is an item of a reply, and no failed line.
const NO_PLACE: [u8; 8] = [u8::MAX; 8];

#[derive(Debug, Default)]
pub struct Replies {
    spool: Spool,
    may_hold_failures: bool,
}

/// A point in the stream to go back to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mark(u64);

/// An aggregate whose length [`Replies::close`] has yet to fill in.
#[must_use]
pub struct Open(u64);

impl Replies {
    pub fn ok(&mut self) -> Result {
        self.spool.push(&[tag::OK])
    }

    pub fn nil(&mut self) -> Result {
        self.spool.push(&[tag::NIL])
    }

    /// Nil where a list would have been: the same as [`Self::nil`] everywhere but in RESP2.
    pub fn nil_array(&mut self) -> Result {
        self.spool.push(&[tag::NIL_ARRAY])
    }

    /// True or false in JSON, 1 or 0 elsewhere.
    pub fn boolean(&mut self, value: bool) -> Result {
        self.spool.push(&[if value { tag::TRUE } else { tag::FALSE }])
    }

    pub fn int(&mut self, value: impl Into<i64>) -> Result {
        self.number(tag::INT, value.into().to_le_bytes())
    }

    /// An integer that counts something.
    pub fn count(&mut self, value: u64) -> Result {
        self.int(value as i64)
    }

    pub fn double(&mut self, value: f64) -> Result {
        self.number(tag::DOUBLE, value.to_le_bytes())
    }

    /// A finite number with more digits than a double holds.
    pub fn decimal(&mut self, digits: &str) -> Result {
        self.bytes(tag::DECIMAL, digits.as_bytes())
    }

    pub fn status(&mut self, text: &str) -> Result {
        self.bytes(tag::STATUS, text.as_bytes())
    }

    pub fn bulk(&mut self, value: impl AsRef<[u8]>) -> Result {
        self.bytes(tag::BULK, value.as_ref())
    }

    pub fn bulk_or_nil(&mut self, value: Option<impl AsRef<[u8]>>) -> Result {
        match value {
            Some(value) => self.bulk(value),
            None => self.nil(),
        }
    }

    /// Starts a string of `len` bytes, which calls to [`Self::piece`] then supply.
    pub fn bulk_in_pieces(&mut self, len: u64) -> Result {
        self.header(tag::BULK, len as usize)
    }

    /// A string that holds JSON, which some formats show as the value that it stands for.
    pub fn json(&mut self, text: impl AsRef<[u8]>) -> Result {
        self.bytes(tag::JSON, text.as_ref())
    }

    /// As [`Self::bulk_in_pieces`], for [`Self::json`].
    pub fn json_in_pieces(&mut self, len: u64) -> Result {
        self.header(tag::JSON, len as usize)
    }

    pub fn piece(&mut self, bytes: &[u8]) -> Result {
        self.spool.push(bytes)
    }

    /// Lines meant for a person, such as INFO's: never quoted.
    pub fn text(&mut self, text: &str) -> Result {
        self.bytes(tag::TEXT, text.as_bytes())
    }

    /// An error that keeps its place among the replies. With a `place` it is a failed command;
    /// without, it is one item of a reply that succeeded.
    pub fn error(&mut self, text: &str, place: Option<LineOrigin>) -> Result {
        self.may_hold_failures = true;
        self.number(tag::ERROR, place.map_or(NO_PLACE, LineOrigin::to_bytes))?;
        self.spool.push(&(text.len() as u32).to_le_bytes())?;
        self.spool.push(text.as_bytes())
    }

    /// Names, separated by spaces, for the columns of the next reply.
    pub fn columns(&mut self, names: &str) -> Result {
        if names.is_empty() { Ok(()) } else { self.bytes(tag::COLUMNS, names.as_bytes()) }
    }

    pub fn array(&mut self, len: u64) -> Result {
        self.aggregate(Shape::Array, len)
    }

    pub fn map(&mut self, len: u64) -> Result {
        self.aggregate(Shape::Map, len)
    }

    /// Starts a list of one value that has a name in JSON alone, where it is an object.
    pub fn labelled(&mut self, name: &str) -> Result {
        self.spool.push(&[tag::LABELLED])?;
        self.status(name)
    }

    /// `len` counts items: values in an array, pairs in every other shape.
    pub fn aggregate(&mut self, shape: Shape, len: u64) -> Result {
        self.number(tag::AGGREGATE + shape as u8, len.to_le_bytes())
    }

    /// Starts an aggregate whose length is not known yet.
    pub fn open(&mut self, shape: Shape) -> Result<Open> {
        let length_at = self.spool.len() + 1;
        self.aggregate(shape, 0)?;
        Ok(Open(length_at))
    }

    pub fn close(&mut self, open: Open, len: u64) -> Result {
        self.spool.patch(open.0, &len.to_le_bytes())
    }

    pub fn mark(&self) -> Mark {
        Mark(self.spool.len())
    }

    /// Forgets everything written since `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        self.spool.truncate(mark.0);
    }

    pub fn clear(&mut self) {
        self.spool.truncate(0);
    }

    /// False if it is sure that no error is among the replies.
    pub fn may_hold_failures(&self) -> bool {
        self.may_hold_failures
    }

    pub fn tokens(&self) -> Tokens<'_> {
        Tokens::new(self.spool.reader())
    }

    /// Whether the reply that starts at `mark` has a string inside at least `depth` aggregates.
    pub fn has_string(&self, mark: Mark, depth: u8) -> Result<bool> {
        let mut reader = self.spool.reader();
        reader.seek(mark.0);
        Tokens::new(reader).has_string(depth)
    }

    #[inline]
    fn number(&mut self, tag: u8, number: [u8; 8]) -> Result {
        let mut token = [tag; 9];
        token[1..].copy_from_slice(&number);
        self.spool.push(&token)
    }

    #[inline]
    fn header(&mut self, tag: u8, len: usize) -> Result {
        let mut header = [tag; 5];
        header[1..].copy_from_slice(&(len as u32).to_le_bytes());
        self.spool.push(&header)
    }

    #[inline]
    fn bytes(&mut self, tag: u8, bytes: &[u8]) -> Result {
        self.header(tag, bytes.len())?;
        self.spool.push(bytes)
    }
}
