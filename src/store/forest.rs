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

pub(super) struct Forest<'t> {
    roots: HashMap<u64, Box<Node>>,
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

    #[inline]
    pub fn load<'n>(&mut self, tree: u64, child: &'n mut Child) -> Result<&'n mut Node> {
        Ok(match &mut child.loaded {
            Some(node) => node,
            empty => {
                let node = self.read(Address { tree, node: child.id }, child.stamp, child.count)?;
                self.heap_bytes += node.heap_bytes();
                empty.insert(node)
            }
        })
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
        Self { roots: HashMap::default(), pager, deferred: Deferred::default(), budget }
    }

    /// The root of a tree that is not empty.
    #[inline]
    pub fn root(&mut self, tree: &Tree) -> Result<(&mut Node, &mut Pager<'t>)> {
        let (root, pager) = self.root_or_damage(tree)?;
        Ok((root?, pager))
    }

    /// Every operation starts here, which makes it the safe moment to spill.
    #[inline]
    pub fn root_or_damage(&mut self, tree: &Tree) -> Result<(Result<&mut Node>, &mut Pager<'t>)> {
        use std::collections::hash_map::Entry::{Occupied, Vacant};
        if !self.deferred.trees.is_empty() && self.deferred.trees.contains_key(&tree.id) {
            self.catch_up()?;
        }
        if self.pager.heap_bytes > self.budget {
            self.spill()?;
            self.roots.clear();
            self.pager.heap_bytes = 0;
        }
        let root = match self.roots.entry(tree.id) {
            Occupied(entry) => Ok(&mut **entry.into_mut()),
            Vacant(entry) => {
                let address = Address { tree: tree.id, node: ROOT };
                self.pager.read(address, tree.stamp, tree.len).map(|root| {
                    self.pager.heap_bytes += root.heap_bytes();
                    &mut **entry.insert(root)
                })
            }
        };
        Ok((root, &mut self.pager))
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
        self.pager.heap_bytes += root.heap_bytes();
        self.roots.insert(id, Box::new(root));
        Ok(Tree { id, len: 1, stamp: self.pager.stamp })
    }

    /// Deletes every node of a tree, which may be gone already.
    pub fn fell(&mut self, tree: u64) -> Result {
        self.pager.begin_change()?;
        self.deferred.trees.remove(&tree);
        if let Some(root) = self.roots.remove(&tree) {
            self.pager.heap_bytes = self.pager.heap_bytes.saturating_sub(loaded_bytes(&root));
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
        for (&tree, root) in &self.roots {
            collect_dirty(Address { tree, node: ROOT }, root, &mut dirty);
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
