//! Walks a range of entries. It holds a copy of one leaf and no borrow of the transaction, so a
//! loop over it is free to read and write other keys.

use std::ops::Range;

use super::buffer::Buffer;
use super::entries::{Entries, Entry};
use super::tree::Tree;
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// Takes one item from the end of `items` that this direction starts at.
    pub fn take<I: DoubleEndedIterator>(self, items: &mut I) -> Option<I::Item> {
        match self {
            Self::Forward => items.next(),
            Self::Backward => items.next_back(),
        }
    }

    /// The positions of `range` that a walk in this direction meets after `skip`, `count` at most.
    pub fn window(self, range: Range<u64>, skip: u64, count: u64) -> Range<u64> {
        let len = range.end.saturating_sub(range.start);
        let skip = skip.min(len);
        let count = count.min(len - skip);
        let start = match self {
            Self::Forward => range.start + skip,
            Self::Backward => range.start + len - skip - count,
        };
        start..start + count
    }
}

/// Short walks, which scripts repeat, keep their leaves in the write buffer.
const KEPT_LEAVES: u32 = 4;

pub struct Cursor {
    tree: Tree,
    /// Positions in the tree that have not been copied yet.
    ahead: Range<u64>,
    direction: Direction,
    leaf: Entries,
    /// Positions in `leaf` that have not been returned yet.
    unread: Range<usize>,
    leaves_read: u32,
}

impl Cursor {
    pub(in crate::store) fn over_tree(tree: Tree, positions: Range<u64>, direction: Direction) -> Self {
        let ahead = positions.start..positions.end.min(tree.len());
        Self { tree, ahead, direction, leaf: Entries::default(), unread: 0..0, leaves_read: 0 }
    }

    pub fn over_entries(entries: &Entries, positions: Range<u64>, direction: Direction) -> Self {
        let end = positions.end.min(entries.len() as u64);
        let mut cursor = Self::over_tree(Tree::default(), 0..0, direction);
        cursor.leaf.copy_from(entries, positions.start.min(end) as usize..end as usize);
        cursor.unread = 0..cursor.leaf.len();
        cursor
    }

    /// How many entries are still to come.
    pub fn remaining(&self) -> u64 {
        self.unread.len() as u64 + self.ahead.end.saturating_sub(self.ahead.start)
    }

    /// Moves to the next entry, and says whether there is one.
    #[inline]
    pub(in crate::store) fn advance_in(&mut self, buffer: &mut Buffer) -> Result<bool> {
        if self.unread.is_empty() && !self.ahead.is_empty() {
            self.copy_next_leaf(buffer)?;
        }
        Ok(self.direction.take(&mut self.unread).is_some())
    }

    /// The entry that the cursor has moved to.
    #[inline]
    pub fn current(&self) -> Entry<'_> {
        self.leaf.get(match self.direction {
            Direction::Forward => self.unread.start - 1,
            Direction::Backward => self.unread.end,
        })
    }

    fn copy_next_leaf(&mut self, buffer: &mut Buffer) -> Result {
        let wanted = (self.ahead.end - self.ahead.start) as usize;
        let forward = self.direction == Direction::Forward;
        let index = if forward { self.ahead.start } else { self.ahead.end - 1 };
        buffer.visit_leaf(&self.tree, index, self.leaves_read < KEPT_LEAVES, |leaf, at| {
            let part = match forward {
                true => at..leaf.len().min(at + wanted),
                false => (at + 1).saturating_sub(wanted)..at + 1,
            };
            self.leaf.copy_from(leaf, part);
        })?;
        self.leaves_read = self.leaves_read.saturating_add(1);
        self.unread = 0..self.leaf.len();
        self.ahead = self.direction.window(self.ahead.clone(), self.leaf.len() as u64, u64::MAX);
        Ok(())
    }
}
