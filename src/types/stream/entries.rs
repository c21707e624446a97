//! Adding and reading entries.

use integer_encoding::VarInt;
use smallvec::SmallVec;

use super::id::positions;
use super::{Id, Ids, Stream, malformed};
use crate::error::{Error, Result};
use crate::store::{Cursor, Direction, Reader, Writer};

/// An entry's fields and values, in turn.
#[derive(Debug, Clone)]
pub struct Fields<'a> {
    rest: &'a [u8],
    len: usize,
}

impl<'a> Fields<'a> {
    fn decode(bytes: &'a [u8]) -> Result<Self> {
        let (mut rest, mut len) = (bytes, 0);
        while !rest.is_empty() {
            take_word(&mut rest).and_then(|_| take_word(&mut rest)).ok_or_else(malformed)?;
            len += 2;
        }
        Ok(Self { rest: bytes, len })
    }
}

fn take_word<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (len, header) = u32::decode_var(rest)?;
    rest.split_off(..header + len as usize)?.get(header..)
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<Self::Item> {
        self.len = self.len.checked_sub(1)?;
        take_word(&mut self.rest)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl ExactSizeIterator for Fields<'_> {}

/// A walk over entries. None may be added or deleted while it lasts.
pub struct EntryWalk(Cursor);

impl EntryWalk {
    pub fn remaining(&self) -> u64 {
        self.0.remaining()
    }

    pub fn next(&mut self, db: &mut Reader) -> Result<Option<(Id, Fields<'_>)>> {
        self.0.next(db)?.map(|(key, value)| Ok((Id::ending(key)?, Fields::decode(value)?))).transpose()
    }
}

impl Stream {
    pub const ID_TOO_SMALL: Error =
        Error::fixed("ERR The ID specified in XADD is equal or smaller than the target stream top item");

    pub fn len(&self) -> u64 {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds an entry of fields and values in turn, and counts it. An id that is not larger than
    /// the last one is refused before any change.
    #[inline]
    pub fn append(&mut self, db: &mut Writer, id: Id, fields: &[impl AsRef<[u8]>]) -> Result {
        if id <= self.counters.last_id {
            return Err(Self::ID_TOO_SMALL);
        }
        if !fields.len().is_multiple_of(2) {
            return Err(Error::fixed("ERR a stream entry has a field without a value"));
        }
        let mut encoded = SmallVec::<[u8; 256]>::new();
        for word in fields.iter().map(AsRef::as_ref) {
            let mut header = [0; 10];
            let header_len = word.len().encode_var(&mut header);
            encoded.extend_from_slice(&header[..header_len]);
            encoded.extend_from_slice(word);
        }
        self.entries.append(db, &id.to_bytes(), &encoded)?;
        self.counters.last_id = id;
        self.counters.entries_added = self.counters.entries_added.saturating_add(1);
        Ok(())
    }

    pub fn entry<'d>(&self, db: &'d mut Reader, id: Id) -> Result<Option<Fields<'d>>> {
        self.entries.get(db, &id.to_bytes())?.map(Fields::decode).transpose()
    }

    pub fn contains(&self, db: &mut Reader, id: Id) -> Result<bool> {
        Ok(self.entries.get(db, &id.to_bytes())?.is_some())
    }

    /// Walks every entry, oldest first.
    pub fn entries(&self) -> EntryWalk {
        EntryWalk(self.entries.all())
    }

    /// Walks the first `count` entries among `ids` that this direction meets.
    pub fn range(&self, db: &mut Reader, ids: Ids, direction: Direction, count: u64) -> Result<EntryWalk> {
        let within = positions(db, &self.entries, ids, Id::to_bytes)?;
        Ok(EntryWalk(self.entries.cursor(direction.window(within, 0, count), direction)))
    }

    pub fn first_entry_id(&self, db: &mut Reader) -> Result<Option<Id>> {
        (!self.is_empty()).then(|| self.id_at(db, 0)).transpose()
    }

    pub fn last_entry_id(&self, db: &mut Reader) -> Result<Option<Id>> {
        self.len().checked_sub(1).map(|last| self.id_at(db, last)).transpose()
    }

    pub(super) fn id_at(&self, db: &mut Reader, position: u64) -> Result<Id> {
        Id::ending(self.entries.at(db, position)?.0)
    }
}
