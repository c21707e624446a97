//! Adding and reading entries.

use std::ops::Range;

use integer_encoding::VarInt;
use smallvec::SmallVec;

use super::id::positions;
use super::{Id, Ids, Stream, malformed};
use crate::error::{Error, Result};
use crate::store::{Cursor, Direction, Entry, Reader, Writer};
use crate::types::long_values::{LongValues, Reference, Stored};

/// A long entry's row holds one word, the reference, behind this length. No entry has just one.
const LONG_MARK: u8 = Reference::BYTES as u8;

#[inline]
fn stored_entry((_, value): Entry<'_>) -> Result<Stored<'_>> {
    match value {
        [LONG_MARK, word @ ..] if word.len() == Reference::BYTES => Reference::decode(word).map(Stored::Long),
        _ => Ok(Stored::Inline(value)),
    }
}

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
pub struct EntryWalk {
    rows: Cursor,
    long_values: LongValues,
    /// The long entry that the walk came to last.
    buffer: Vec<u8>,
}

impl EntryWalk {
    pub fn remaining(&self) -> u64 {
        self.rows.remaining()
    }

    pub fn next(&mut self, db: &mut Reader) -> Result<Option<(Id, Fields<'_>)>> {
        let Some(row) = self.rows.next(db)? else {
            return Ok(None);
        };
        let words = match stored_entry(row)? {
            Stored::Inline(words) => words,
            Stored::Long(reference) => {
                self.buffer = self.long_values.read(db, reference)?;
                &self.buffer
            }
        };
        Ok(Some((Id::ending(row.0)?, Fields::decode(words)?)))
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
        let mut encoded = SmallVec::<u8, 256>::new();
        for word in fields.iter().map(AsRef::as_ref) {
            let mut header = [0; 10];
            let header_len = word.len().encode_var(&mut header);
            encoded.extend_from_slice_copy(&header[..header_len]);
            encoded.extend_from_slice_copy(word);
        }
        match self.long_values.store(db, &encoded)? {
            Stored::Inline(words) => self.entries.append(db, &id.to_bytes(), words)?,
            Stored::Long(reference) => {
                self.entries.append(
                    db,
                    &id.to_bytes(),
                    &[&[LONG_MARK][..], &reference.to_bytes()].concat(),
                )?;
            }
        }
        self.counters.last_id = id;
        self.counters.entries_added = self.counters.entries_added.saturating_add(1);
        Ok(())
    }

    /// A long entry is read into `buffer`.
    pub fn entry<'d>(
        &'d self,
        db: &'d mut Reader,
        id: Id,
        buffer: &'d mut Vec<u8>,
    ) -> Result<Option<Fields<'d>>> {
        let key = id.to_bytes();
        if !self.long_values.is_empty()
            && let Some(value) = self.entries.get(db, &key)?
            && let Stored::Long(reference) = stored_entry((&key, value))?
        {
            *buffer = self.long_values.read(db, reference)?;
            return Fields::decode(buffer).map(Some);
        }
        self.entries.get(db, &key)?.map(Fields::decode).transpose()
    }

    pub fn contains(&self, db: &mut Reader, id: Id) -> Result<bool> {
        Ok(self.entries.get(db, &id.to_bytes())?.is_some())
    }

    /// Walks every entry, oldest first.
    pub fn entries(&self) -> EntryWalk {
        self.walk_entries(self.entries.all())
    }

    /// Walks the first `count` entries among `ids` that this direction meets.
    pub fn range(&self, db: &mut Reader, ids: Ids, direction: Direction, count: u64) -> Result<EntryWalk> {
        let within = positions(db, &self.entries, ids, Id::to_bytes)?;
        Ok(self.walk_entries(self.entries.cursor(direction.window(within, 0, count), direction)))
    }

    pub fn first_entry_id(&self, db: &mut Reader) -> Result<Option<Id>> {
        (!self.is_empty()).then(|| self.id_at(db, 0)).transpose()
    }

    pub fn last_entry_id(&self, db: &mut Reader) -> Result<Option<Id>> {
        self.len().checked_sub(1).map(|last| self.id_at(db, last)).transpose()
    }

    pub(in crate::types) fn verify_long_values(&self, db: &mut Reader) -> Result {
        self.long_values.verify(db, self.entries.all(), stored_entry)
    }

    pub(super) fn remove_entries(&mut self, db: &mut Writer, positions: Range<u64>) -> Result {
        self.long_values.free_range(db, &self.entries, positions.clone(), stored_entry)?;
        self.entries.remove_range(db, positions)
    }

    fn walk_entries(&self, rows: Cursor) -> EntryWalk {
        EntryWalk { rows, long_values: self.long_values, buffer: Vec::new() }
    }

    pub(super) fn id_at(&self, db: &mut Reader, position: u64) -> Result<Id> {
        Id::ending(self.entries.at(db, position)?.0)
    }
}
