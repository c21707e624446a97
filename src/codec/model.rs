//! A key and its value, in the form that every codec reads and writes.

use std::fmt;

use crate::error::{Error, Result};
use crate::store::{DbIndex, Kind, Millis};
use crate::text::quote::quoted;
use crate::types::bloom;
use crate::types::hash::Field;
use crate::types::stream::{Counters, Id};

#[derive(Debug, Clone, Copy)]
pub struct Head<'a> {
    pub db: DbIndex,
    pub key: &'a [u8],
    pub kind: Kind,
    pub deadline: Option<Millis>,
}

/// A stream's parts come as its entries, its counters, then each group followed by that group's
/// consumers and pending entries. A Bloom filter's come as its shape, then its blocks in order.
#[derive(Debug, Clone, Copy)]
pub enum Part<'a> {
    /// The next bytes of a string, or of a JSON document's text. Where one part ends and the next begins means nothing.
    Bytes(&'a [u8]),
    /// Of a list.
    Element(&'a [u8]),
    /// Of a set.
    Member(&'a [u8]),
    Scored(&'a [u8], f64),
    Field(&'a [u8], Field<&'a [u8]>),
    /// A field from Redis's hash table. It has no place to keep, so it goes where a new field would.
    LooseField(&'a [u8], Field<&'a [u8]>),
    /// With its fields and values in turn.
    Entry(Id, &'a [&'a [u8]]),
    Counters(Counters),
    Group {
        name: &'a [u8],
        last_id: Id,
        entries_read: Option<u64>,
    },
    Consumer {
        name: &'a [u8],
        seen: Millis,
        active: Option<Millis>,
    },
    /// It has no consumer once XNACK has released it.
    Pending {
        id: Id,
        consumer: Option<&'a [u8]>,
        delivered: Millis,
        count: u64,
    },
    Filter(bloom::Head),
    /// A Bloom filter's bits, under their block's number.
    Block(u32, &'a [u8]),
}

/// Where the parts of one value go.
pub type Take<'t> = &'t mut dyn FnMut(Part) -> Result;

/// Where whole keys go. It refuses what is wrong with `Error::Usage`, and the decoder adds where.
pub trait Sink {
    fn begin(&mut self, head: Head) -> Result;
    fn part(&mut self, part: Part) -> Result;
    fn end(&mut self) -> Result;
}

/// How much of a name a message shows.
pub(super) const SHOWN_BYTES: usize = 200;

/// A key as messages name it.
#[derive(Debug, Clone, Copy)]
pub struct KeyName<'a>(pub u64, pub &'a [u8]);

impl<'a> KeyName<'a> {
    pub fn of(db: DbIndex, key: &'a [u8]) -> Self {
        Self(db.number() as u64, key)
    }

    /// Names the key in a complaint about its value.
    pub fn blame(self, error: Error) -> Error {
        match error {
            Error::Usage(why) => Error::usage(format_args!("{self}: {why}")),
            other => other,
        }
    }
}

impl fmt::Display for KeyName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(db, key) = *self;
        match key.split_at_checked(SHOWN_BYTES) {
            Some((start, [_, ..])) => write!(f, "key {}...", quoted(start))?,
            _ => write!(f, "key {}", quoted(key))?,
        }
        if db == 0 { Ok(()) } else { write!(f, " in database {db}") }
    }
}
