//! Finding entries.

use super::buffer::Buffer;
use super::entries::{Entries, Entry};
use super::node::{Address, ROOT};
use super::tree::Tree;
use crate::error::{Error, Result};

/// Enough for the middling values that a script may walk many times.
const SMALL_BUFFER_BYTES: usize = 1 << 20;

impl Buffer<'_> {
    #[inline(never)]
    pub fn get(&mut self, tree: &Tree, key: &[u8]) -> Result<Option<&[u8]>> {
        if tree.is_empty() {
            return Ok(None);
        }
        let (mut node, pager) = match self.prepare(tree) {
            Ok(slot) => self.prepared(slot),
            Err(damage) => return self.pager.rescue(Address { tree: tree.id, node: ROOT }, key, damage),
        };
        while !node.is_leaf() {
            let at = node.child_for_key(key);
            let address = Address { tree: tree.id, node: node.children[at].id };
            node = match pager.load(tree.id, &mut node.children[at]) {
                Ok(below) => below,
                Err(damage) => return pager.rescue(address, key, damage),
            };
        }
        Ok(node.search(key).ok().map(|at| node.entries.get(at).1))
    }

    pub fn search(&mut self, tree: &Tree, key: &[u8]) -> Result<Result<u64, u64>> {
        if tree.is_empty() {
            return Ok(Err(0));
        }
        let (mut node, pager) = self.root(tree)?;
        let mut before = 0;
        while !node.is_leaf() {
            let at = node.child_for_key(key);
            before += node.children[..at].iter().map(|child| child.count).sum::<u64>();
            node = pager.load(tree.id, &mut node.children[at])?;
        }
        Ok(node.search(key).map(|at| before + at as u64).map_err(|at| before + at as u64))
    }

    pub fn at(&mut self, tree: &Tree, mut index: u64) -> Result<Entry<'_>> {
        ensure_holds(tree, index)?;
        let (mut node, pager) = self.root(tree)?;
        let mut count = tree.len;
        while !node.is_leaf() {
            let at;
            (at, index) = node.child_for_index(index, count);
            count = node.children[at].count;
            node = pager.load(tree.id, &mut node.children[at])?;
        }
        Ok(node.entries.get(index as usize))
    }

    /// Shows `look` the leaf that holds position `index`, and where in it that is. Unless `keep`
    /// is set or the buffer is still small, a leaf read for this is dropped again, so that a long
    /// walk takes little memory.
    pub fn visit_leaf<T>(
        &mut self,
        tree: &Tree,
        mut index: u64,
        keep: bool,
        look: impl FnOnce(&Entries, usize) -> T,
    ) -> Result<T> {
        ensure_holds(tree, index)?;
        let (mut node, pager) = self.root(tree)?;
        let mut count = tree.len;
        while !node.is_leaf() {
            let at;
            (at, index) = node.child_for_index(index, count);
            let child = &mut node.children[at];
            count = child.count;
            if child.loaded.is_none() && !keep && pager.heap_bytes > SMALL_BUFFER_BYTES {
                let address = Address { tree: tree.id, node: child.id };
                let read = pager.read(address, child.stamp, count)?;
                if read.is_leaf() {
                    return Ok(look(&read.entries, index as usize));
                }
                pager.count_in(address, &read);
                child.loaded = Some(Box::new(read));
            }
            node = pager.load(tree.id, child)?;
        }
        Ok(look(&node.entries, index as usize))
    }
}

/// Positions come from stored counts, so one out of range means that two of them disagree.
fn ensure_holds(tree: &Tree, index: u64) -> Result {
    if index < tree.len { Ok(()) } else { Err(Error::damaged("a collection's counts disagree")) }
}
