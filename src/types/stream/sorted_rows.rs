//! One of a stream's three tables: packed while the stream is tiny, and in key order either way.

use std::ops::{Deref, Range};

use crate::error::Result;
use crate::store::{Kind, Reader, Record, Rows, Tree, Writer};

/// How much a stream's tables may take, together, in its record. Every command copies them.
pub(super) const PACKED_BYTES: usize = 2048;

/// It is read as any [`Rows`] are. Changes go through here, to keep the order.
#[derive(Debug, Clone, Default)]
pub(super) struct SortedRows(Rows);

impl Deref for SortedRows {
    type Target = Rows;

    fn deref(&self) -> &Rows {
        &self.0
    }
}

impl SortedRows {
    pub fn in_tree(tree: Tree) -> Self {
        Self(Rows::Tree(tree))
    }

    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        if bytes.is_empty() {
            Ok(Self::default())
        } else {
            Rows::of(&Record::new(Kind::Stream, bytes)).map(Self)
        }
    }

    /// Its bytes, unless it has moved to a tree.
    pub fn packed(&self) -> Option<&[u8]> {
        match &self.0 {
            Rows::Packed(entries) => Some(entries.as_bytes()),
            Rows::Tree(_) => None,
        }
    }

    /// Its tree, to which it moves first if it is packed.
    #[inline]
    pub fn grown(&mut self, db: &mut Writer) -> Result<Tree> {
        if let Rows::Tree(tree) = self.0 {
            return Ok(tree);
        }
        self.0.grow(db)?;
        Ok(self.0.record(Kind::Stream).tree(0))
    }

    /// The position of `key`: `Ok` where it is, `Err` where it would go.
    pub fn search(&self, db: &mut Reader, key: &[u8]) -> Result<Result<u64, u64>> {
        match &self.0 {
            Rows::Packed(entries) => Ok(entries.search(key).map(|at| at as u64).map_err(|gap| gap as u64)),
            Rows::Tree(tree) => tree.search(db, key),
        }
    }

    /// How many keys are smaller than `key` or equal to it.
    pub fn rank_after(&self, db: &mut Reader, key: &[u8]) -> Result<u64> {
        Ok(self.search(db, key)?.map_or_else(|gap| gap, |found| found + 1))
    }

    /// The positions of the keys that start with `prefix`.
    pub fn prefix_range(&self, db: &mut Reader, prefix: &[u8]) -> Result<Range<u64>> {
        match &self.0 {
            Rows::Packed(entries) => {
                let end = entries.partition_point(|(key, _)| key < prefix || key.starts_with(prefix));
                Ok(self.rank(db, prefix)?..end as u64)
            }
            Rows::Tree(tree) => tree.prefix_range(db, prefix),
        }
    }

    #[inline]
    pub fn put(&mut self, db: &mut Writer, key: &[u8], value: &[u8]) -> Result {
        self.make_room(db, key.len() + value.len())?;
        match &mut self.0 {
            Rows::Packed(entries) => match entries.search(key) {
                Ok(at) => entries.replace(at, key, value),
                Err(gap) => entries.insert(gap, key, value),
            },
            Rows::Tree(tree) => _ = tree.put(db, key, value)?,
        }
        Ok(())
    }

    /// As [`Self::put`], for a key that is larger than all others.
    #[inline]
    pub fn append(&mut self, db: &mut Writer, key: &[u8], value: &[u8]) -> Result {
        self.make_room(db, key.len() + value.len())?;
        match &mut self.0 {
            Rows::Packed(entries) => entries.push(key, value),
            Rows::Tree(tree) => tree.append(db, key, value)?,
        }
        Ok(())
    }

    pub fn remove(&mut self, db: &mut Writer, key: &[u8]) -> Result<bool> {
        self.0.remove(db, key)
    }

    pub fn remove_range(&mut self, db: &mut Writer, positions: Range<u64>) -> Result {
        self.0.remove_range(db, positions)
    }

    /// One command may add any number of rows, so a table does not wait for the save to move.
    #[inline]
    fn make_room(&mut self, db: &mut Writer, bytes: usize) -> Result {
        match self.packed() {
            Some(packed) if packed.len() + bytes > PACKED_BYTES => self.0.grow(db),
            _ => Ok(()),
        }
    }
}
