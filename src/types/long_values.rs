//! The long values of one list, hash or stream, cut into chunks like a long string.
//!
//! The collection holds only a short [`Reference`] to each, so a command on one element never
//! reads or rewrites a long neighbour. All the chunks share one tree of the key's record, and a
//! reference counts chunks within that tree, so it stays right when the tree is copied.
//!
//! A string is written in place and may have holes. These values are written once and whole, so
//! every chunk is stored and one that is missing is damage.

use std::borrow::Cow;
use std::ops::Range;

use super::HUGE_BYTES;
use super::chunks::{self, INLINE_BYTES};
use crate::error::{Error, Result};
use crate::store::{Cursor, Direction, Entry, Reader, Rows, Tree, WorkOrder, Writer};

/// Four chunks fill a node, as a string's do. Their keys are four bytes longer, because a busy
/// queue goes on taking new numbers.
const CHUNK_BYTES: u64 = chunks::CHUNK_BYTES - 4;

/// Where a long value is: in consecutive chunks, all full but the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    first_chunk: u64,
    len: u64,
}

impl Reference {
    pub(super) const BYTES: usize = 16;

    pub(super) fn decode(stored: &[u8]) -> Result<Self> {
        let both = u128::from_be_bytes(stored.try_into().map_err(|_| mismatch())?);
        Ok(Self { first_chunk: (both >> 64) as u64, len: both as u64 })
    }

    pub(super) fn to_bytes(self) -> [u8; Self::BYTES] {
        (u128::from(self.first_chunk) << 64 | u128::from(self.len)).to_be_bytes()
    }

    fn chunk_count(self) -> u64 {
        self.len.div_ceil(CHUNK_BYTES)
    }
}

/// A value as its collection holds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stored<'a> {
    /// Of any length, since file format 1 had no other form.
    Inline(&'a [u8]),
    Long(Reference),
}

impl<'a> Stored<'a> {
    pub fn len(self) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::Long(reference) => reference.len,
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub(super) fn reference(self) -> Option<Reference> {
        match self {
            Self::Inline(_) => None,
            Self::Long(reference) => Some(reference),
        }
    }

    /// The bytes of a value that is known not to be long.
    #[inline]
    pub(super) fn inline(self) -> Result<&'a [u8]> {
        match self {
            Self::Inline(bytes) => Ok(bytes),
            Self::Long(_) => Err(mismatch()),
        }
    }
}

/// Chunks by their number. Like a [`Tree`], a copy must not be used after a change.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct LongValues {
    pub tree: Tree,
}

impl LongValues {
    pub fn is_empty(&self) -> bool {
        self.tree.is_empty()
    }

    /// Stores `value` here if it is long, and returns what its collection must hold.
    #[inline]
    pub fn store<'v>(&mut self, db: &mut Writer, value: &'v [u8]) -> Result<Stored<'v>> {
        if value.len() <= INLINE_BYTES {
            Ok(Stored::Inline(value))
        } else {
            self.append(db, value).map(Stored::Long)
        }
    }

    #[inline]
    pub fn load<'v>(&self, db: &mut Reader, value: Stored<'v>) -> Result<Cow<'v, [u8]>> {
        match value {
            Stored::Inline(bytes) => Ok(Cow::Borrowed(bytes)),
            Stored::Long(reference) => self.read(db, reference).map(Cow::Owned),
        }
    }

    /// The value in the row at `position`.
    #[inline]
    pub fn load_at<'a>(
        &self,
        db: &'a mut Reader,
        rows: &'a Rows,
        position: u64,
        decode: Decode,
    ) -> Result<Cow<'a, [u8]>> {
        if !self.is_empty()
            && let Stored::Long(reference) = decode(rows.at(db, position)?)?
        {
            return self.read(db, reference).map(Cow::Owned);
        }
        decode(rows.at(db, position)?)?.inline().map(Cow::Borrowed)
    }

    pub fn read(&self, db: &mut Reader, reference: Reference) -> Result<Vec<u8>> {
        // This comes first, so that a stray length is refused before memory is set aside for it.
        let mut chunks = self.chunks(db, reference)?;
        let mut value = Vec::with_capacity(reference.len as usize);
        while let Some(chunk) = chunks.next(db)? {
            value.extend_from_slice(chunk);
        }
        Ok(value)
    }

    /// Reads no further than the first difference.
    #[inline]
    pub fn equals(&self, db: &mut Reader, value: Stored, mut other: &[u8]) -> Result<bool> {
        match value {
            Stored::Inline(bytes) => Ok(bytes == other),
            Stored::Long(reference) if reference.len != other.len() as u64 => Ok(false),
            Stored::Long(reference) => {
                let mut chunks = self.chunks(db, reference)?;
                while let Some(chunk) = chunks.next(db)? {
                    if other.split_off(..chunk.len()) != Some(chunk) {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
        }
    }

    pub fn free(&mut self, db: &mut Writer, reference: Reference) -> Result {
        let positions = self.positions(db, reference)?;
        self.tree.remove_range(db, positions)
    }

    /// Frees the long values of the rows at these positions, which are about to be removed.
    #[inline]
    pub fn free_range(
        &mut self,
        db: &mut Writer,
        rows: &Rows,
        positions: Range<u64>,
        decode: Decode,
    ) -> Result {
        if self.is_empty() || positions == (0..rows.len()) {
            return self.tree.clear(db);
        }
        let mut rows = rows.cursor(positions, Direction::Forward);
        while !self.is_empty()
            && let Some(row) = rows.next(db)?
        {
            if let Stored::Long(reference) = decode(row)? {
                self.free(db, reference)?;
            }
        }
        Ok(())
    }

    /// Checks that each chunk belongs to exactly one of the collection's rows, and that none is missing.
    pub fn verify(&self, db: &mut Reader, mut rows: Cursor, decode: Decode) -> Result {
        let mut references = Vec::new();
        while let Some(row) = rows.next(db)? {
            references.extend(decode(row)?.reference());
        }
        references.sort_unstable();
        let mut used = 0;
        for reference in references {
            if self.positions(db, reference)?.start != used {
                return Err(mismatch());
            }
            let mut chunks = self.chunks(db, reference)?;
            while chunks.next(db)?.is_some() {
                used += 1;
            }
        }
        if used == self.tree.len() { Ok(()) } else { Err(mismatch()) }
    }

    fn append(&mut self, db: &mut Writer, value: &[u8]) -> Result<Reference> {
        if value.len() > HUGE_BYTES {
            db.expect(WorkOrder::ByKey);
        }
        let first_chunk = match self.tree.len().checked_sub(1) {
            Some(last) => chunk_number(self.tree.at(db, last)?.0)?.wrapping_add(1),
            None => 0,
        };
        for (index, chunk) in (0..).zip(value.chunks(CHUNK_BYTES as usize)) {
            self.tree.append(db, &first_chunk.wrapping_add(index).to_be_bytes(), chunk)?;
        }
        Ok(Reference { first_chunk, len: value.len() as u64 })
    }

    fn positions(&self, db: &mut Reader, reference: Reference) -> Result<Range<u64>> {
        let start = self.tree.search(db, &reference.first_chunk.to_be_bytes())?.map_err(|_| mismatch())?;
        let end = self
            .tree
            .rank(db, &reference.first_chunk.saturating_add(reference.chunk_count()).to_be_bytes())?;
        if end.checked_sub(start) == Some(reference.chunk_count()) { Ok(start..end) } else { Err(mismatch()) }
    }

    fn chunks(&self, db: &mut Reader, reference: Reference) -> Result<ChunkWalk> {
        let cursor = self.tree.cursor(self.positions(db, reference)?, Direction::Forward);
        Ok(ChunkWalk { cursor, bytes_left: reference.len })
    }
}

/// Finds the value in one of a collection's rows.
pub(super) type Decode = for<'a> fn(Entry<'a>) -> Result<Stored<'a>>;

struct ChunkWalk {
    cursor: Cursor,
    bytes_left: u64,
}

impl ChunkWalk {
    fn next(&mut self, db: &mut Reader) -> Result<Option<&[u8]>> {
        let Some((_, chunk)) = self.cursor.next(db)? else {
            return Ok(None);
        };
        if chunk.len() as u64 != self.bytes_left.min(CHUNK_BYTES) {
            return Err(mismatch());
        }
        self.bytes_left -= chunk.len() as u64;
        Ok(Some(chunk))
    }
}

fn chunk_number(key: &[u8]) -> Result<u64> {
    key.try_into().map(u64::from_be_bytes).map_err(|_| mismatch())
}

#[cold]
fn mismatch() -> Error {
    Error::damaged("its long values and their chunks do not match")
}
