//! A collection's entries in either form, so that what does not depend on the form is written once.

use std::cell::Cell;
use std::ops::Range;

use super::record::{Kind, Record};
use super::{Reader, Writer};
use crate::error::{Error, Result};
use crate::store::btree::cursor::{Cursor, Direction};
use crate::store::btree::entries::{Entries, Entry};
use crate::store::btree::tree::Tree;

#[derive(Debug, Clone)]
pub enum Rows {
    /// Small: inside the key's record, in an order that the type chooses.
    Packed(Entries),
    /// Large: the record's first tree.
    Tree(Tree),
}

impl Default for Rows {
    fn default() -> Self {
        Self::Packed(Entries::default())
    }
}

thread_local! {
    /// The packed rows that were dropped last. A script's next command often opens the same ones.
    static LAST_PACKED: Cell<Entries> = Cell::default();
}

impl Drop for Rows {
    fn drop(&mut self) {
        if let Self::Packed(entries) = self {
            LAST_PACKED.set(std::mem::take(entries));
        }
    }
}

impl Rows {
    pub fn of(record: &Record<&[u8]>) -> Result<Self> {
        match record.trees.first() {
            Some(tree) if !tree.is_empty() => Ok(Self::Tree(*tree)),
            None if !record.bytes.is_empty() => LAST_PACKED.take().recycled(record.bytes).map(Self::Packed),
            // Commands count on a collection that exists having something in it.
            _ => Err(Error::damaged("a stored collection is empty")),
        }
    }

    /// The record that holds these rows, with no deadline yet.
    pub fn record(&self, kind: Kind) -> Record<&[u8]> {
        match self {
            Self::Packed(entries) => Record::new(kind, entries.as_bytes()),
            Self::Tree(tree) => Record::new(kind, &[][..]).with_trees([*tree]),
        }
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Packed(entries) => entries.len() as u64,
            Self::Tree(tree) => tree.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value under `key`, where a tree is in key order and packed entries in any.
    pub fn get<'a>(&'a self, db: &'a mut Reader, key: &[u8]) -> Result<Option<&'a [u8]>> {
        match self {
            Self::Packed(entries) => Ok(entries.position(key).map(|at| entries.get(at).1)),
            Self::Tree(tree) => tree.get(db, key),
        }
    }

    /// Replaces the value under `key` or adds it, after the others if packed. True if it is new.
    pub fn put(&mut self, db: &mut Writer, key: &[u8], value: &[u8]) -> Result<bool> {
        match self {
            Self::Packed(entries) => {
                let found = entries.position(key);
                match found {
                    Some(at) => entries.replace(at, key, value),
                    None => entries.push(key, value),
                }
                Ok(found.is_none())
            }
            Self::Tree(tree) => tree.put(db, key, value),
        }
    }

    pub fn remove(&mut self, db: &mut Writer, key: &[u8]) -> Result<bool> {
        match self {
            Self::Packed(entries) => Ok(entries.position(key).map(|at| entries.remove(at..at + 1)).is_some()),
            Self::Tree(tree) => tree.remove(db, key),
        }
    }

    /// The entry at a position below [`Self::len`].
    pub fn at<'a>(&'a self, db: &'a mut Reader, index: u64) -> Result<Entry<'a>> {
        match self {
            Self::Packed(entries) => Ok(entries.get(index as usize)),
            Self::Tree(tree) => tree.at(db, index),
        }
    }

    /// How many keys are smaller than `key`, where both forms are in key order.
    pub fn rank(&self, db: &mut Reader, key: &[u8]) -> Result<u64> {
        match self {
            Self::Packed(entries) => Ok(entries.search(key).unwrap_or_else(|gap| gap) as u64),
            Self::Tree(tree) => tree.rank(db, key),
        }
    }

    pub fn cursor(&self, positions: Range<u64>, direction: Direction) -> Cursor {
        match self {
            Self::Packed(entries) => Cursor::over_entries(entries, positions, direction),
            Self::Tree(tree) => tree.cursor(positions, direction),
        }
    }

    pub fn all(&self) -> Cursor {
        self.cursor(0..self.len(), Direction::Forward)
    }

    /// Removes the entries at these positions, which must exist.
    pub fn remove_range(&mut self, db: &mut Writer, positions: Range<u64>) -> Result {
        match self {
            Self::Packed(entries) => entries.remove(positions.start as usize..positions.end as usize),
            Self::Tree(tree) => tree.remove_range(db, positions)?,
        }
        Ok(())
    }

    /// Moves packed entries into a tree in key order.
    pub fn grow(&mut self, db: &mut Writer) -> Result {
        if let Self::Packed(entries) = self {
            let mut tree = Tree::default();
            for (key, value) in entries.iter() {
                tree.put(db, key, value)?;
            }
            *self = Self::Tree(tree);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_collection_that_is_empty_is_damage() {
        let packed = Record::new(Kind::List, &[][..]);
        for record in [packed.clone(), packed.with_trees([Tree::default()])] {
            assert!(matches!(Rows::of(&record), Err(Error::Damaged(_))));
        }
    }
}
