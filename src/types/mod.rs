//! Each data type's operations and its layout in a record. Nothing here parses arguments or
//! shapes replies.
//!
//! A value is opened, changed, then saved. Changes to a large value reach its trees at once, so
//! after the first change nothing may fail before the save except the store itself.

pub mod bitmap;
pub mod bloom;
pub mod chunks;
pub mod geo;
pub mod hash;
pub mod hyperloglog;
pub mod json;
pub mod list;
pub mod long_values;
pub mod set;
pub mod sorted_set;
pub mod stream;
pub mod string;
pub mod upkeep;

use crate::error::Result;
use crate::store::{Kind, Millis, Reader, Record, Writer};

/// Redis packs a collection only while every element is this short.
const PACKED_ELEMENT_BYTES: usize = 64;

/// A value this long would fill the write buffer with nodes that are never needed again.
const HUGE_BYTES: usize = 16 << 20;

/// A value of one type, decoded from a key's record.
pub trait Value: Sized {
    const KIND: Kind;

    fn from_record(record: &Record<&[u8]>, now: Millis) -> Result<Self>;

    /// Stores the value under `key` with the deadline that it was opened with. An empty
    /// collection removes the key.
    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result;

    /// The value under `key`, if there is one; WRONGTYPE if it is of another type.
    #[inline]
    fn open(db: &mut Reader, key: &[u8]) -> Result<Option<Self>> {
        let now = db.now();
        db.get_as(key, Self::KIND)?.map(|record| Self::from_record(&record, now)).transpose()
    }

    /// As [`Self::open`], with a missing key as an empty value.
    #[inline]
    fn open_or_empty(db: &mut Reader, key: &[u8]) -> Result<Self>
    where
        Self: Default,
    {
        Ok(Self::open(db, key)?.unwrap_or_default())
    }
}

/// What OBJECT ENCODING says: the name of the form that Redis would keep this key in.
pub fn encoding(db: &mut Reader, key: &[u8]) -> Result<Option<&'static str>> {
    let Some(record) = db.get(key)? else {
        return Ok(None);
    };
    let is_packed = record.trees.is_empty();
    Ok(Some(match record.kind {
        Kind::String => string::encoding(key, &record),
        Kind::List => list::List::open_or_empty(db, key)?.encoding(db)?,
        Kind::Stream => "stream",
        Kind::Bloom | Kind::Json => "raw",
        Kind::Set if is_packed && record.variant => "intset",
        Kind::Hash if is_packed && record.variant => "listpackex",
        Kind::Set | Kind::Hash | Kind::SortedSet if is_packed => "listpack",
        Kind::Set | Kind::Hash => "hashtable",
        Kind::SortedSet => "skiplist",
    }))
}
