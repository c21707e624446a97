//! The write buffer: the nodes that a transaction has read or changed, decoded.
//!
//! It is bounded. When it outgrows its budget, the changed nodes go to the disk in row order and
//! everything is dropped; handles name trees by number, so they stay valid.

use foldhash::HashMap;

use super::deferred::Deferred;
use super::node::{Address, Node, ROOT};
use super::pager::Pager;
use super::tree::Tree;
use crate::error::Result;
use crate::sys::signals;

const RECENT: usize = 16;
/// No tree has this number.
const NO_RECENT: [(u64, usize); RECENT] = [(u64::MAX, 0); RECENT];

pub struct Buffer<'t> {
    roots: Vec<Node>,
    /// Where among `roots` each tree is.
    slots: HashMap<u64, usize>,
    /// The same for the few trees in use just now, to spare hashing.
    recent: [(u64, usize); RECENT],
    pub pager: Pager<'t>,
    pub deferred: Deferred,
}

impl<'t> Buffer<'t> {
    pub fn new(pager: Pager<'t>) -> Self {
        Self {
            roots: Vec::new(),
            slots: HashMap::default(),
            recent: NO_RECENT,
            pager,
            deferred: Deferred::default(),
        }
    }

    /// The root of a tree that is not empty.
    #[inline(always)]
    pub fn root(&mut self, tree: &Tree) -> Result<(&mut Node, &mut Pager<'t>)> {
        let slot = self.prepare(tree)?;
        Ok(self.prepared(slot))
    }

    /// Loads a tree's root, and returns its slot. Every operation starts here, which makes it
    /// the safe moment to spill.
    #[inline(always)]
    pub fn prepare(&mut self, tree: &Tree) -> Result<usize> {
        match self.recent[tree.id as usize % RECENT] {
            (id, slot) if id == tree.id && !self.pager.is_full() => Ok(slot),
            _ => self.prepare_afresh(tree),
        }
    }

    #[inline(always)]
    pub fn prepared(&mut self, slot: usize) -> (&mut Node, &mut Pager<'t>) {
        (&mut self.roots[slot], &mut self.pager)
    }

    #[inline(never)]
    fn prepare_afresh(&mut self, tree: &Tree) -> Result<usize> {
        if self.deferred.trees.contains_key(&tree.id) {
            self.catch_up()?;
        }
        if self.pager.is_full() && !self.pager.budget.grow() {
            self.spill()?;
            self.roots.clear();
            self.slots.clear();
            self.recent = NO_RECENT;
            self.pager.heap_bytes = 0;
        }
        let slot = match self.slots.get(&tree.id) {
            Some(&slot) => slot,
            None => {
                let address = Address { tree: tree.id, node: ROOT };
                let root = self.pager.read(address, tree.stamp, tree.len)?;
                self.pager.count_in(address, &root);
                self.hold(tree.id, root)
            }
        };
        self.recent[tree.id as usize % RECENT] = (tree.id, slot);
        Ok(slot)
    }

    fn hold(&mut self, tree: u64, root: Node) -> usize {
        self.roots.push(root);
        self.slots.insert(tree, self.roots.len() - 1);
        self.roots.len() - 1
    }

    /// Makes the next use of a tree go the long way, which sees its deferred changes.
    #[inline]
    pub fn forget_recent(&mut self, tree: u64) {
        if self.recent[tree as usize % RECENT].0 == tree {
            self.recent[tree as usize % RECENT] = NO_RECENT[0];
        }
    }

    /// Starts a tree with its first entry.
    pub fn create_tree(&mut self, key: &[u8], value: &[u8], guarded: bool) -> Result<Tree> {
        let id = self.pager.new_id();
        self.create_tree_as(id, key, value, guarded)
    }

    pub fn create_tree_as(&mut self, id: u64, key: &[u8], value: &[u8], guarded: bool) -> Result<Tree> {
        self.pager.begin_change()?;
        let mut root = Node { guarded, dirty: true, ..Node::default() };
        root.insert(0, key, value);
        self.pager.heap_bytes += root.heap_bytes();
        self.hold(id, root);
        Ok(Tree { id, len: 1, stamp: self.pager.stamp })
    }

    /// Deletes every node of a tree, which may be gone already.
    pub fn delete_tree(&mut self, tree: u64) -> Result {
        self.pager.begin_change()?;
        self.deferred.trees.remove(&tree);
        self.forget_recent(tree);
        let root = self.slots.remove(&tree).map(|slot| std::mem::take(&mut self.roots[slot]));
        // The slot itself is not given back until the next spill, so it goes on counting.
        let freed = root.as_ref().map_or(0, |root| loaded_bytes(root) - size_of::<Node>());
        self.pager.heap_bytes = self.pager.heap_bytes.saturating_sub(freed);
        match root {
            Some(root) if root.is_leaf() => self.pager.free(Address { tree, node: ROOT }),
            _ => self.pager.free_tree(tree)?,
        }
        Ok(())
    }

    /// Hands every change to the disk.
    pub fn flush(&mut self) -> Result {
        self.catch_up()?;
        self.spill()
    }

    #[cold]
    fn spill(&mut self) -> Result {
        if self.pager.changes == 0 {
            return Ok(());
        }
        let mut dirty = Vec::new();
        for (&tree, &slot) in &self.slots {
            collect_dirty(Address { tree, node: ROOT }, &self.roots[slot], &mut dirty);
        }
        self.pager.write(dirty)?;
        signals::check()
    }
}

fn loaded_bytes(node: &Node) -> usize {
    let below = node.children.iter().filter_map(|child| child.loaded.as_deref());
    node.heap_bytes() + below.map(loaded_bytes).sum::<usize>()
}

/// A changed node's ancestors are all changed too, since they hold its stamp.
fn collect_dirty<'n>(address: Address, node: &'n Node, dirty: &mut Vec<(Address, &'n Node)>) {
    if node.dirty {
        dirty.push((address, node));
        for child in &node.children {
            if let Some(loaded) = &child.loaded {
                collect_dirty(Address { node: child.id, ..address }, loaded, dirty);
            }
        }
    }
}
