//! A long run of bytes as numbered chunks in a tree. What is not stored is zero: a chunk may be
//! absent, or end early.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::store::{Cursor, Direction, Reader, Tree, Writer};

/// A value any longer is cut into chunks. This keeps a key and its value within one node, and a
/// sparse HyperLogLog in its record.
pub(super) const INLINE_BYTES: usize = 3072;
/// Four chunks fill a node, and a chunk is a whole number of 64-bit words.
pub const CHUNK_BYTES: u64 = 1008;

#[derive(Debug, Clone, Copy, Default)]
pub struct Chunks {
    pub tree: Tree,
}

fn chunk_key(offset: u64) -> [u8; 4] {
    ((offset / CHUNK_BYTES) as u32).to_be_bytes()
}

#[inline]
fn chunk_start(key: &[u8]) -> Result<u64> {
    let number = key.try_into().map_err(|_| Error::damaged("a chunk's number is malformed"))?;
    Ok(u64::from(u32::from_be_bytes(number)) * CHUNK_BYTES)
}

/// What `range` has of the chunk that starts at this offset, and where that starts.
#[inline]
pub(super) fn part_within<'c>(range: &Range<u64>, chunk_start: u64, chunk: &'c [u8]) -> (u64, &'c [u8]) {
    let start = chunk_start.max(range.start);
    let end = range.end.min(chunk_start + chunk.len() as u64).saturating_sub(chunk_start);
    (start, chunk.get((start - chunk_start) as usize..end as usize).unwrap_or_default())
}

/// Fills `into` with the start of `stored`, then with zeros.
#[inline]
pub(super) fn copy_padded(stored: &[u8], into: &mut [u8]) {
    if let Some(enough) = stored.get(..into.len()) {
        return into.copy_from_slice(enough);
    }
    into[..stored.len()].copy_from_slice(stored);
    into[stored.len()..].fill(0);
}

impl Chunks {
    /// Fills `into` with the bytes from `offset` on.
    #[inline]
    pub fn read_into(&self, db: &mut Reader, mut offset: u64, mut into: &mut [u8]) -> Result {
        while !into.is_empty() {
            let within = (offset % CHUNK_BYTES) as usize;
            let part;
            (part, into) = into.split_at_mut(into.len().min(CHUNK_BYTES as usize - within));
            let chunk = self.tree.get(db, &chunk_key(offset))?.unwrap_or_default();
            let stored = chunk.get(within..).unwrap_or_default();
            copy_padded(stored, part);
            offset += part.len() as u64;
        }
        Ok(())
    }

    pub fn write(&mut self, db: &mut Writer, mut offset: u64, mut bytes: &[u8]) -> Result {
        while !bytes.is_empty() {
            let within = (offset % CHUNK_BYTES) as usize;
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(CHUNK_BYTES as usize - within));
            let (key, span) = (chunk_key(offset), within..within + part.len());
            let old = self.tree.get(db, &key)?.unwrap_or_default();
            if old.len() >= span.end {
                self.tree.update(db, &key, |chunk| chunk[span].copy_from_slice(part))?;
            } else if old.len() > within || part.iter().any(|&byte| byte != 0) {
                let mut chunk = [0; CHUNK_BYTES as usize];
                chunk[..old.len()].copy_from_slice(old);
                chunk[span.clone()].copy_from_slice(part);
                // A chunk that is written piecemeal is stored whole, so that it need not grow again.
                let len = if old.is_empty() && within == 0 { span.end } else { chunk.len() };
                self.tree.put(db, &key, &chunk[..len])?;
            }
            offset += part.len() as u64;
        }
        Ok(())
    }

    /// Walks the stored parts of `range`, skipping what is absent.
    pub fn pieces(&self, db: &mut Reader, range: Range<u64>) -> Result<Pieces> {
        Ok(Pieces::new(self.tree.cursor(self.positions(db, &range)?, Direction::Forward), range))
    }

    /// Shows `look` the stored parts of `range`, where it does not matter which is where.
    #[inline]
    pub fn visit(&self, db: &mut Reader, range: Range<u64>, mut look: impl FnMut(&[u8])) -> Result {
        let positions = self.positions(db, &range)?;
        self.tree.visit(db, positions, |(key, chunk)| {
            chunk_start(key).map(|start| look(part_within(&range, start, chunk).1))
        })
    }

    fn positions(&self, db: &mut Reader, range: &Range<u64>) -> Result<Range<u64>> {
        let first = self.tree.rank(db, &chunk_key(range.start))?;
        Ok(first..self.tree.rank_after(db, &chunk_key(range.end.saturating_sub(1)))?)
    }
}

/// The stored parts of a range of bytes, in order. The gaps between them are zeros.
pub struct Pieces {
    chunks: Cursor,
    range: Range<u64>,
    /// Where the next chunk starts, at the earliest.
    earliest: u64,
}

impl Pieces {
    /// `chunks` are keyed by their number.
    pub(super) fn new(chunks: Cursor, range: Range<u64>) -> Self {
        Self { chunks, range, earliest: 0 }
    }

    /// The next piece and its offset. A piece may be empty.
    pub fn next(&mut self, db: &mut Reader) -> Result<Option<(u64, &[u8])>> {
        let Some((key, chunk)) = self.chunks.next(db)? else {
            return Ok(None);
        };
        let chunk_start = chunk_start(key)?;
        // Callers fill the gaps with zeros, which a stray number would turn into terabytes.
        if !(self.earliest..=self.range.end).contains(&chunk_start) {
            return Err(Error::damaged("a chunk is out of order"));
        }
        self.earliest = chunk_start + CHUNK_BYTES;
        Ok(Some(part_within(&self.range, chunk_start, chunk)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Database, Entries};

    /// The offsets of chunks with these numbers, in a run that is ten chunks long.
    fn offsets(numbers: &[u32]) -> Result<Vec<u64>> {
        let mut entries = Entries::default();
        numbers.iter().for_each(|number| entries.push(&number.to_be_bytes(), b"x"));
        let chunks = Cursor::over_entries(&entries, 0..numbers.len() as u64, Direction::Forward);
        let mut pieces = Pieces::new(chunks, 0..10 * CHUNK_BYTES);
        let folder = tempfile::tempdir().unwrap();
        Database::new(folder.path().join("db")).read(|db| {
            std::iter::from_fn(|| pieces.next(db).map(|piece| Some(piece?.0)).transpose()).collect()
        })
    }

    #[test]
    fn a_chunk_out_of_order_or_past_the_end_is_damage() {
        assert_eq!(offsets(&[0, 1, 9]).unwrap(), [0, CHUNK_BYTES, 9 * CHUNK_BYTES]);
        for numbers in [[0, 11], [0, u32::MAX], [5, 4], [5, 5]] {
            assert!(matches!(offsets(&numbers), Err(Error::Damaged(_))), "{numbers:?}");
        }
    }
}
