//! The write buffer: the nodes that a transaction has read or changed, decoded.
//!
//! It is bounded. When it outgrows its budget, the changed nodes go to redb in row order and
//! everything is dropped; handles name trees by number, so they stay valid.

use foldhash::HashMap;

use super::deferred::Deferred;
use super::disk::Disk;
use super::entries::Entries;
use super::node::{Address, Child, Node, ROOT, Stamp};
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::signals;

const RECENT: usize = 16;
/// No tree has this number.
const NO_RECENT: [(u64, usize); RECENT] = [(u64::MAX, 0); RECENT];

pub(super) struct Forest<'t> {
    roots: Vec<Node>,
    /// Where among `roots` each tree is.
    slots: HashMap<u64, usize>,
    /// The same for the few trees in use just now, to spare hashing.
    recent: [(u64, usize); RECENT],
    pub pager: Pager<'t>,
    pub deferred: Deferred,
    budget: usize,
}

/// Moves nodes between redb and memory, and numbers the new ones.
pub(super) struct Pager<'t> {
    pub disk: Disk<'t>,
    pub stamp: Stamp,
    pub next_id: u64,
    /// Trees and nodes from this number on have never been written to redb.
    first_unwritten: u64,
    freed: Vec<Address>,
    rescued: Entries,
    pub heap_bytes: usize,
    pub changed: bool,
}

impl Pager<'_> {
    /// Every change starts here, so that a snapshot refuses it before anything has moved.
    #[inline]
    pub fn begin_change(&mut self) -> Result {
        if !self.disk.is_writable() {
            return Err(Error::NeedsWriter);
        }
        self.changed = true;
        Ok(())
    }

    pub fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn free(&mut self, address: Address) {
        if address.tree.max(address.node) < self.first_unwritten {
            self.freed.push(address);
        }
    }

    /// Reads a node, and holds it to what its parent says about it.
    pub fn read(&self, address: Address, stamp: Stamp, count: u64) -> Result<Box<Node>> {
        signals::check()?;
        let row = self.disk.get(address.row())?.ok_or_else(|| address.damaged("is missing"))?;
        let (node, written) = Node::decode(address, row.value())?;
        if written != stamp || node.count() != count {
            return Err(address.damaged("is not the version that its parent names"));
        }
        Ok(Box::new(node))
    }

    #[inline(always)]
    pub fn load<'n>(&mut self, tree: u64, child: &'n mut Child) -> Result<&'n mut Node> {
        Ok(match &mut child.loaded {
            Some(node) => node,
            empty => empty.insert(self.read_and_keep(
                Address { tree, node: child.id },
                child.stamp,
                child.count,
            )?),
        })
    }

    #[cold]
    fn read_and_keep(&mut self, address: Address, stamp: Stamp, count: u64) -> Result<Box<Node>> {
        self.read(address, stamp, count).inspect(|node| self.heap_bytes += node.heap_bytes())
    }

    /// After a node failed to load: the value under `key`, if its own checksum vouches for it.
    /// Anything else is the `damage`, never a miss.
    #[cold]
    pub fn rescue(&mut self, address: Address, key: &[u8], damage: Error) -> Result<Option<&[u8]>> {
        self.rescued = match self.disk.get(address.row()) {
            // A node that passes its checksum was refused for being an old copy.
            Ok(Some(row)) if Node::decode(address, row.value()).is_err() => Node::rescue(row.value()).sound,
            _ => return Err(damage),
        };
        self.rescued.position(key).map(|at| Some(self.rescued.get(at).1)).ok_or(damage)
    }

    /// Makes a changed node the child of another.
    pub fn adopt(&mut self, node: Node) -> Child {
        self.heap_bytes += node.heap_bytes();
        Child { id: self.new_id(), count: node.count(), stamp: self.stamp, loaded: Some(Box::new(node)) }
    }
}

impl<'t> Forest<'t> {
    pub fn new(disk: Disk<'t>, stamp: Stamp, next_id: u64, budget: usize) -> Self {
        let pager = Pager {
            disk,
            stamp,
            next_id,
            first_unwritten: next_id,
            freed: Vec::new(),
            rescued: Entries::default(),
            heap_bytes: 0,
            changed: false,
        };
        Self {
            roots: Vec::new(),
            slots: HashMap::default(),
            recent: NO_RECENT,
            pager,
            deferred: Deferred::default(),
            budget,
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
            (id, slot) if id == tree.id && self.pager.heap_bytes <= self.budget => Ok(slot),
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
        if self.pager.heap_bytes > self.budget {
            self.spill()?;
            self.roots.clear();
            self.slots.clear();
            self.recent = NO_RECENT;
            self.pager.heap_bytes = 0;
        }
        let slot = match self.slots.get(&tree.id) {
            Some(&slot) => slot,
            None => {
                let root = self.pager.read(Address { tree: tree.id, node: ROOT }, tree.stamp, tree.len)?;
                self.hold(tree.id, *root)
            }
        };
        self.recent[tree.id as usize % RECENT] = (tree.id, slot);
        Ok(slot)
    }

    fn hold(&mut self, tree: u64, root: Node) -> usize {
        self.pager.heap_bytes += root.heap_bytes();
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
    pub fn plant(&mut self, key: &[u8], value: &[u8], guarded: bool) -> Result<Tree> {
        let id = self.pager.new_id();
        self.plant_as(id, key, value, guarded)
    }

    pub fn plant_as(&mut self, id: u64, key: &[u8], value: &[u8], guarded: bool) -> Result<Tree> {
        self.pager.begin_change()?;
        let mut root = Node { guarded, dirty: true, ..Node::default() };
        root.insert(0, key, value);
        self.hold(id, root);
        Ok(Tree { id, len: 1, stamp: self.pager.stamp })
    }

    /// Deletes every node of a tree, which may be gone already.
    pub fn fell(&mut self, tree: u64) -> Result {
        self.pager.begin_change()?;
        self.deferred.trees.remove(&tree);
        self.forget_recent(tree);
        if let Some(slot) = self.slots.remove(&tree) {
            // The slot itself is not given back until the next spill, so it goes on counting.
            let freed = loaded_bytes(&std::mem::take(&mut self.roots[slot])) - size_of::<Node>();
            self.pager.heap_bytes = self.pager.heap_bytes.saturating_sub(freed);
        }
        if tree < self.pager.first_unwritten {
            let row = |node| Address { tree, node }.row();
            self.pager.disk.remove_range(row(ROOT)..=row(u64::MAX))?;
        }
        Ok(())
    }

    /// Hands every change to redb.
    pub fn flush(&mut self) -> Result {
        self.catch_up()?;
        self.spill()
    }

    #[cold]
    fn spill(&mut self) -> Result {
        if !self.pager.changed {
            return Ok(());
        }
        let mut dirty = Vec::new();
        for (&tree, &slot) in &self.slots {
            collect_dirty(Address { tree, node: ROOT }, &self.roots[slot], &mut dirty);
        }
        dirty.sort_unstable_by_key(|(address, _)| *address);
        self.pager.freed.sort_unstable();
        let table = self.pager.disk.table()?;
        for address in self.pager.freed.drain(..) {
            table.remove(address.row())?;
        }
        let mut row = Vec::new();
        for (address, node) in dirty {
            node.encode(address, self.pager.stamp, &mut row);
            table.insert(address.row(), row.as_slice())?;
        }
        self.pager.first_unwritten = self.pager.next_id;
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
