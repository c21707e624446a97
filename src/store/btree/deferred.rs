//! Changes to an index that are put off until it is next used, then made in key order.
//!
//! A batch reaches the keys in order, but their deadlines and scores in no order at all.

use foldhash::HashMap;

use super::buffer::Buffer;
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::spill::sorter::Sorter;

/// A smaller tree is changed at once: it is cheap to reach, and cannot empty while it waits.
const SMALLEST_TREE: u64 = 1024;

const INSERT: &[u8] = &[1];
const REMOVE: &[u8] = &[0];

#[derive(Default)]
pub struct Deferred {
    /// Each tree that has changes waiting, as it is without them.
    pub trees: HashMap<u64, Tree>,
    changes: Sorter,
}

fn index_mismatch() -> Error {
    Error::damaged("an index disagrees with what it lists")
}

impl Buffer<'_> {
    /// Adds the entry, which must be new, or with no value removes it, and it must be there.
    #[inline]
    pub fn change_index(&mut self, tree: &mut Tree, key: &[u8], value: Option<&[u8]>) -> Result {
        if tree.len < SMALLEST_TREE {
            return self.change_now(tree, key, value);
        }
        self.pager.begin_change()?;
        self.forget_recent(tree.id);
        self.deferred.trees.entry(tree.id).or_insert(*tree);
        let change = if value.is_some() { INSERT } else { REMOVE };
        self.deferred.changes.push(&[&tree.id.to_be_bytes(), key], &[change, value.unwrap_or_default()])?;
        tree.len = if value.is_some() { tree.len + 1 } else { tree.len - 1 };
        tree.stamp = self.pager.stamp;
        Ok(())
    }

    fn change_now(&mut self, tree: &mut Tree, key: &[u8], value: Option<&[u8]>) -> Result {
        let old = match value {
            Some(value) => self.put(tree, key, value, false, |_| ())?,
            None => self.remove(tree, key, |_| ())?,
        };
        if old.is_some() == value.is_none() { Ok(()) } else { Err(index_mismatch()) }
    }

    /// Makes every change that is waiting.
    #[cold]
    pub fn catch_up(&mut self) -> Result {
        let Deferred { mut trees, mut changes } = std::mem::take(&mut self.deferred);
        changes.drain(|key, change| {
            let (id, key) = key.split_first_chunk().ok_or_else(index_mismatch)?;
            let id = u64::from_be_bytes(*id);
            // A tree that has been deleted meanwhile is no longer listed.
            let Some(tree) = trees.get_mut(&id) else {
                return Ok(());
            };
            match change.strip_prefix(INSERT) {
                // In this order a tree can pass through being empty, and must keep its number.
                Some(value) if tree.is_empty() => {
                    self.create_tree_as(id, key, value, false).map(|created| *tree = created)
                }
                value => self.change_now(tree, key, value),
            }
        })?;
        trees.clear();
        self.deferred = Deferred { trees, changes };
        Ok(())
    }
}
