//! The counted tree: a B+tree whose branches know how many entries are below each child.
//!
//! Entries are reached by key or by position, both in O(log N). A tree is either kept in key
//! order (`put`, `remove`) or, with empty keys, in an order of the caller's choice (`insert_at`).

mod edit;
mod lookup;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::cursor::{Cursor, Direction};
use super::entries::Entry;
use super::keyspace::{Reader, Writer};
use super::node::Stamp;
use crate::error::Result;

/// A handle to a tree. Every change updates it, so its owner must store it afterwards, and a
/// copy taken before a change must not be used after it. An empty tree takes no space.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    pub(super) id: u64,
    pub(super) len: u64,
    pub(super) stamp: Stamp,
}

/// How to find an entry.
#[derive(Debug, Clone, Copy)]
pub(super) enum Seek<'k> {
    Key(&'k [u8]),
    Index(u64),
}

impl Tree {
    pub(super) const BYTES: usize = 20;

    /// Its number, its length and its stamp. A branch stores each child the same way.
    #[inline]
    pub(super) fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        bytes[..8].copy_from_slice(&self.id.to_le_bytes());
        bytes[8..16].copy_from_slice(&self.len.to_le_bytes());
        bytes[16..].copy_from_slice(&self.stamp.to_le_bytes());
        bytes
    }

    #[inline]
    pub(super) fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let word = |at: usize| u64::from_le_bytes(bytes[at..].first_chunk().copied().unwrap_or_default());
        Self { id: word(0), len: word(8), stamp: (word(12) >> 32) as Stamp }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get<'d>(&self, db: &'d mut Reader, key: &[u8]) -> Result<Option<&'d [u8]>> {
        db.forest.get(self, key)
    }

    /// The position of `key`: `Ok` where it is, `Err` where it would go.
    pub fn search(&self, db: &mut Reader, key: &[u8]) -> Result<Result<u64, u64>> {
        db.forest.search(self, key)
    }

    /// How many keys are smaller than `key`.
    pub fn rank(&self, db: &mut Reader, key: &[u8]) -> Result<u64> {
        Ok(self.search(db, key)?.unwrap_or_else(|gap| gap))
    }

    /// How many keys are smaller than `key` or equal to it.
    pub fn rank_after(&self, db: &mut Reader, key: &[u8]) -> Result<u64> {
        Ok(self.search(db, key)?.map_or_else(|gap| gap, |found| found + 1))
    }

    /// The positions of the keys that start with `prefix`.
    pub fn prefix_range(&self, db: &mut Reader, prefix: &[u8]) -> Result<Range<u64>> {
        let end = match prefix.iter().rposition(|&byte| byte < u8::MAX) {
            Some(last) => self.rank(db, &[&prefix[..last], &[prefix[last] + 1]].concat())?,
            None => self.len,
        };
        Ok(self.rank(db, prefix)?..end)
    }

    /// The entry at a position below [`Self::len`].
    pub fn at<'d>(&self, db: &'d mut Reader, index: u64) -> Result<Entry<'d>> {
        db.forest.at(self, index)
    }

    /// Walks the entries at these positions. The tree must not change meanwhile.
    pub fn cursor(&self, positions: Range<u64>, direction: Direction) -> Cursor {
        Cursor::over_tree(*self, positions, direction)
    }

    /// Walks every entry, first to last.
    pub fn all(&self) -> Cursor {
        self.cursor(0..self.len, Direction::Forward)
    }

    /// Stores `value` under `key`, and says whether the key is new.
    pub fn put(&mut self, db: &mut Writer, key: &[u8], value: &[u8]) -> Result<bool> {
        Ok(db.forest.put(self, key, value, false, |_| ())?.is_none())
    }

    /// Removes `key`, and says whether it was there.
    pub fn remove(&mut self, db: &mut Writer, key: &[u8]) -> Result<bool> {
        Ok(db.forest.remove(self, key, |_| ())?.is_some())
    }

    /// Adds an entry that is known to be new. For an index, whose changes come in no order: on a
    /// large tree they wait until it is next read, and are then made in key order.
    pub fn insert_new(&mut self, db: &mut Writer, key: &[u8], value: &[u8]) -> Result {
        db.forest.change_index(self, key, Some(value))
    }

    /// As [`Self::insert_new`], to remove an entry that is known to be there.
    pub fn remove_known(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        db.forest.change_index(self, key, None)
    }

    /// Changes the value under `key` in place, if there is one.
    pub fn update<T>(
        &mut self,
        db: &mut Writer,
        key: &[u8],
        change: impl FnOnce(&mut [u8]) -> T,
    ) -> Result<Option<T>> {
        if self.is_empty() {
            return Ok(None);
        }
        db.forest
            .edit(self, Seek::Key(key), |leaf, found| found.ok().map(|at| change(leaf.entries.value_mut(at))))
    }

    /// Inserts a value with an empty key before position `index`, or at the end.
    pub fn insert_at(&mut self, db: &mut Writer, index: u64, value: &[u8]) -> Result {
        self.insert_entry_at(db, index, &[], value)
    }

    /// Inserts an entry before position `index`, or at the end, in a tree that is not in key order.
    pub fn insert_entry_at(&mut self, db: &mut Writer, index: u64, key: &[u8], value: &[u8]) -> Result {
        if self.is_empty() {
            *self = db.forest.plant(key, value, false)?;
            return Ok(());
        }
        db.forest.edit(self, Seek::Index(index), |leaf, (Ok(at) | Err(at))| leaf.insert(at, key, value))
    }

    /// Replaces the value at a position below [`Self::len`], in a tree with empty keys.
    pub fn replace_at(&mut self, db: &mut Writer, index: u64, value: &[u8]) -> Result {
        self.replace_entry_at(db, index, &[], value)
    }

    /// Replaces the entry at a position below [`Self::len`], in a tree that is not in key order.
    pub fn replace_entry_at(&mut self, db: &mut Writer, index: u64, key: &[u8], value: &[u8]) -> Result {
        db.forest.edit(self, Seek::Index(index), |leaf, (Ok(at) | Err(at))| {
            leaf.entries.replace(at, key, value);
        })
    }

    /// Removes the entries at these positions, a leaf at a time.
    pub fn remove_range(&mut self, db: &mut Writer, positions: Range<u64>) -> Result {
        let mut left = positions.end.min(self.len).saturating_sub(positions.start);
        if left == self.len {
            return self.clear(db);
        }
        while left > 0 {
            left -= db.forest.edit(self, Seek::Index(positions.start), |leaf, (Ok(at) | Err(at))| {
                let count = left.min((leaf.entries.len() - at) as u64);
                leaf.entries.remove(at..at + count as usize);
                count
            })?;
        }
        Ok(())
    }

    pub fn clear(&mut self, db: &mut Writer) -> Result {
        if !self.is_empty() {
            db.forest.fell(self.id)?;
            *self = Self::default();
        }
        Ok(())
    }

    /// A new tree in `db` with the same entries.
    pub fn duplicate(&self, db: &mut Writer) -> Result<Self> {
        let (mut copy, mut entries) = (Self::default(), self.all());
        while let Some((key, value)) = entries.next(db)? {
            copy.append(db, key, value)?;
        }
        Ok(copy)
    }

    /// Adds an entry after all others. In a tree kept in key order, its key must be the largest.
    pub fn append(&mut self, db: &mut Writer, key: &[u8], value: &[u8]) -> Result {
        db.forest.append(self, key, value, false)
    }
}
