//! Strings: in the record while short, in chunks once long. Bitmaps and HyperLogLogs are strings.

use std::ops::Range;

use smallvec::SmallVec;

use super::Value;
use super::chunks::{Chunks, INLINE_BYTES, Pieces, copy_padded, part_within};
use crate::error::{Error, Result};
use crate::limits::VALUE_BYTES;
use crate::store::{Cursor, Direction, Entries, Kind, Millis, Reader, Record, Writer};
use crate::text::number::parse_int;

/// Redis embeds a string when it fits one cache line together with its key.
const EMBEDDED_BYTES: usize = 41;

pub const TOO_LONG: Error = Error::fixed("ERR string exceeds maximum allowed size (proto-max-bulk-len)");

#[derive(Debug, Clone)]
enum Body {
    Inline(SmallVec<u8, 64>),
    Chunked { chunks: Chunks, len: u64 },
}

#[derive(Debug, Clone)]
pub struct Str {
    pub deadline: Option<Millis>,
    /// Changed in place since it was set, which Redis reports as "raw".
    edited: bool,
    body: Body,
}

impl Default for Str {
    fn default() -> Self {
        Self { deadline: None, edited: false, body: Body::Inline(SmallVec::new()) }
    }
}

impl Value for Str {
    const KIND: Kind = Kind::String;

    #[inline]
    fn from_record(record: &Record<&[u8]>, _: Millis) -> Result<Self> {
        let body = match record.trees.first() {
            None => Body::Inline(SmallVec::from(record.bytes)),
            Some(&tree) => {
                let len = record.bytes.try_into().map(u32::from_le_bytes).map_err(Error::damaged)?;
                // Absent chunks read as zeros, so nothing else would stop gigabytes of them.
                if len as usize > VALUE_BYTES {
                    return Err(Error::damaged("a string is longer than any that can be stored"));
                }
                Body::Chunked { chunks: Chunks { tree }, len: len.into() }
            }
        };
        Ok(Self { deadline: record.deadline, edited: record.variant, body })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        let len = (self.len() as u32).to_le_bytes();
        let record = match &self.body {
            Body::Inline(bytes) => Record::new(Kind::String, &bytes[..]),
            Body::Chunked { chunks, .. } => Record::new(Kind::String, &len[..]).with_trees([chunks.tree]),
        };
        db.put(key, &Record { variant: self.edited, deadline: self.deadline, ..record })
    }
}

impl Str {
    /// Makes `key` hold `bytes`, whatever it held before.
    #[inline]
    pub fn set(db: &mut Writer, key: &[u8], bytes: &[u8], deadline: Option<Millis>) -> Result {
        if bytes.len() <= INLINE_BYTES {
            return db.put(key, &Record::new(Kind::String, bytes).with_deadline(deadline));
        }
        let mut string = Self { deadline, ..Self::default() };
        string.write(db, 0, bytes)?;
        string.save(db, key)
    }

    pub fn len(&self) -> u64 {
        match &self.body {
            Body::Inline(bytes) => bytes.len() as u64,
            Body::Chunked { len, .. } => *len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The whole string, if it is short enough to be in the record.
    pub fn inline(&self) -> Option<&[u8]> {
        match &self.body {
            Body::Inline(bytes) => Some(bytes),
            Body::Chunked { .. } => None,
        }
    }

    pub fn to_vec(&self, db: &mut Reader) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len() as usize];
        self.read_into(db, 0, &mut bytes)?;
        Ok(bytes)
    }

    /// Fills `into` with the bytes from `offset` on, and with zeros past the end.
    pub fn read_into(&self, db: &mut Reader, offset: u64, into: &mut [u8]) -> Result {
        match &self.body {
            Body::Inline(bytes) => {
                copy_padded(bytes.get(offset as usize..).unwrap_or_default(), into);
                Ok(())
            }
            Body::Chunked { chunks, .. } => chunks.read_into(db, offset, into),
        }
    }

    /// Walks the stored parts of `range`; the gaps between them are zeros.
    pub fn pieces(&self, db: &mut Reader, range: Range<u64>) -> Result<Pieces> {
        match &self.body {
            Body::Inline(bytes) => {
                let mut only = Entries::default();
                only.push(&0u32.to_be_bytes(), bytes);
                Ok(Pieces::new(Cursor::over_entries(&only, 0..1, Direction::Forward), range))
            }
            Body::Chunked { chunks, .. } => chunks.pieces(db, range),
        }
    }

    /// As [`Self::pieces`], but faster and without their offsets.
    #[inline]
    pub fn visit(&self, db: &mut Reader, range: Range<u64>, mut look: impl FnMut(&[u8])) -> Result {
        match &self.body {
            Body::Inline(bytes) => look(part_within(&range, 0, bytes).1),
            Body::Chunked { chunks, .. } => chunks.visit(db, range, look)?,
        }
        Ok(())
    }

    /// Hands every byte of `range`, which must be within the string, to `take`, a part at a time.
    pub fn stream(
        &self,
        db: &mut Reader,
        range: Range<u64>,
        mut take: impl FnMut(&[u8]) -> Result,
    ) -> Result {
        static ZEROS: [u8; 4096] = [0; 4096];
        if let Some(bytes) = self.inline() {
            return take(&bytes[range.start as usize..range.end as usize]);
        }
        let (mut done, mut pieces) = (range.start, self.pieces(db, range.clone())?);
        while done < range.end {
            let (offset, piece) = pieces.next(db)?.unwrap_or((range.end, &[]));
            for start in (done..offset).step_by(ZEROS.len()) {
                take(&ZEROS[..ZEROS.len().min((offset - start) as usize)])?;
            }
            take(piece)?;
            done = offset + piece.len() as u64;
        }
        Ok(())
    }

    pub fn equals(&self, db: &mut Reader, mut other: &[u8]) -> Result<bool> {
        let mut same = self.len() == other.len() as u64;
        if same {
            self.stream(db, 0..self.len(), |part| {
                same &= other.split_off(..part.len()) == Some(part);
                Ok(())
            })?;
        }
        Ok(same)
    }

    /// Pads the string with zeros to at least `len` bytes.
    pub fn grow(&mut self, db: &mut Writer, len: u64) -> Result {
        if len > VALUE_BYTES as u64 {
            return Err(TOO_LONG);
        }
        self.edited = true;
        match &mut self.body {
            Body::Chunked { len: old, .. } => *old = len.max(*old),
            Body::Inline(bytes) if len <= INLINE_BYTES as u64 => {
                bytes.resize(bytes.len().max(len as usize), 0)
            }
            Body::Inline(bytes) => {
                let mut chunks = Chunks::default();
                chunks.write(db, 0, bytes)?;
                self.body = Body::Chunked { chunks, len };
            }
        }
        Ok(())
    }

    /// Overwrites the bytes at `offset`, growing the string as needed.
    pub fn write(&mut self, db: &mut Writer, offset: u64, new: &[u8]) -> Result {
        self.grow(db, offset.saturating_add(new.len() as u64))?;
        match &mut self.body {
            Body::Inline(bytes) => bytes[offset as usize..][..new.len()].copy_from_slice(new),
            Body::Chunked { chunks, .. } => chunks.write(db, offset, new)?,
        }
        Ok(())
    }
}

pub(super) fn encoding(key: &[u8], record: &Record<&[u8]>) -> &'static str {
    if record.variant || !record.trees.is_empty() {
        "raw"
    } else if parse_int(record.bytes).is_some() {
        "int"
    } else if key.len() + record.bytes.len() <= EMBEDDED_BYTES {
        "embstr"
    } else {
        "raw"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Tree;

    #[test]
    fn a_stored_length_past_the_limit_is_damage() {
        let open = |len: usize| {
            let len = (len as u32).to_le_bytes();
            Str::from_record(&Record::new(Kind::String, &len[..]).with_trees([Tree::default()]), 0)
        };
        assert_eq!(open(VALUE_BYTES).unwrap().len(), VALUE_BYTES as u64);
        assert!(matches!(open(VALUE_BYTES + 1), Err(Error::Damaged(_))));
    }
}
