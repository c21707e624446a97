//! What the data types do with trees. Looking takes a [`Reader`], and changing a [`Writer`].
//!
//! A tree is either kept in key order (`put`, `remove`) or in an order of the caller's choice
//! (`insert_at`).

use std::ops::Range;

use super::{Reader, Writer};
use crate::error::Result;
use crate::store::btree::cursor::{Cursor, Direction};
use crate::store::btree::entries::Entry;
use crate::store::btree::tree::{Seek, Tree};

impl Tree {
    pub fn get<'d>(&self, db: &'d mut Reader, key: &[u8]) -> Result<Option<&'d [u8]>> {
        db.buffer.get(self, key)
    }

    /// The position of `key`: `Ok` where it is, `Err` where it would go.
    pub fn search(&self, db: &mut Reader, key: &[u8]) -> Result<Result<u64, u64>> {
        db.buffer.search(self, key)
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
        db.buffer.at(self, index)
    }

    /// Walks the entries at these positions. The tree must not change meanwhile.
    pub fn cursor(&self, positions: Range<u64>, direction: Direction) -> Cursor {
        Cursor::over_tree(*self, positions, direction)
    }

    /// Walks every entry, first to last.
    pub fn all(&self) -> Cursor {
        self.cursor(0..self.len, Direction::Forward)
    }

    /// Shows `look` the entries at these positions, which must exist. Unlike a cursor it copies
    /// nothing, but `look` cannot use the transaction.
    #[inline]
    pub fn visit(
        &self,
        db: &mut Reader,
        mut positions: Range<u64>,
        mut look: impl FnMut(Entry) -> Result,
    ) -> Result {
        while !positions.is_empty() {
            let wanted = (positions.end - positions.start) as usize;
            positions.start += db.buffer.visit_leaf(self, positions.start, false, |leaf, at| {
                let part = at..leaf.len().min(at + wanted);
                part.clone().try_for_each(|at| look(leaf.get(at))).map(|()| part.len() as u64)
            })??;
        }
        Ok(())
    }

    /// Stores `value` under `key`, and says whether the key is new.
    pub fn put(&mut self, db: &mut Writer, key: &[u8], value: &[u8]) -> Result<bool> {
        Ok(db.buffer.put(self, key, value, false, |_| ())?.is_none())
    }

    /// Removes `key`, and says whether it was there.
    pub fn remove(&mut self, db: &mut Writer, key: &[u8]) -> Result<bool> {
        Ok(db.buffer.remove(self, key, |_| ())?.is_some())
    }

    /// Adds an entry that is known to be new. For an index, whose changes come in no order: on a
    /// large tree they wait until it is next read, and are then made in key order.
    pub fn insert_new(&mut self, db: &mut Writer, key: &[u8], value: &[u8]) -> Result {
        db.buffer.change_index(self, key, Some(value))
    }

    /// As [`Self::insert_new`], to remove an entry that is known to be there.
    pub fn remove_known(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        db.buffer.change_index(self, key, None)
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
        db.buffer
            .edit(self, Seek::Key(key), |leaf, found| found.ok().map(|at| change(leaf.entries.value_mut(at))))
    }

    /// Inserts a value with an empty key before position `index`, or at the end.
    pub fn insert_at(&mut self, db: &mut Writer, index: u64, value: &[u8]) -> Result {
        self.insert_entry_at(db, index, &[], value)
    }

    /// Inserts an entry before position `index`, or at the end, in a tree that is not in key order.
    pub fn insert_entry_at(&mut self, db: &mut Writer, index: u64, key: &[u8], value: &[u8]) -> Result {
        if self.is_empty() {
            *self = db.buffer.create_tree(key, value, false)?;
            return Ok(());
        }
        db.buffer.edit(self, Seek::Index(index), |leaf, (Ok(at) | Err(at))| leaf.insert(at, key, value))
    }

    /// Replaces the value at a position below [`Self::len`], in a tree with empty keys.
    pub fn replace_at(&mut self, db: &mut Writer, index: u64, value: &[u8]) -> Result {
        self.replace_entry_at(db, index, &[], value)
    }

    /// Replaces the entry at a position below [`Self::len`], in a tree that is not in key order.
    pub fn replace_entry_at(&mut self, db: &mut Writer, index: u64, key: &[u8], value: &[u8]) -> Result {
        db.buffer.edit(self, Seek::Index(index), |leaf, (Ok(at) | Err(at))| {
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
            left -= db.buffer.edit(self, Seek::Index(positions.start), |leaf, (Ok(at) | Err(at))| {
                let count = left.min((leaf.entries.len() - at) as u64);
                leaf.entries.remove(at..at + count as usize);
                count
            })?;
        }
        Ok(())
    }

    pub fn clear(&mut self, db: &mut Writer) -> Result {
        if !self.is_empty() {
            db.buffer.delete_tree(self.id)?;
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
        db.buffer.append(self, key, value, false)
    }
}

impl Cursor {
    #[inline]
    pub fn next(&mut self, db: &mut Reader) -> Result<Option<Entry<'_>>> {
        Ok(if self.advance(db)? { Some(self.current()) } else { None })
    }

    /// Moves to the next entry, and says whether there is one.
    #[inline]
    pub fn advance(&mut self, db: &mut Reader) -> Result<bool> {
        self.advance_in(&mut db.buffer)
    }
}
