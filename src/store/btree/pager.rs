//! Moves nodes between the disk and memory, and numbers the new ones.

use foldhash::HashSet;

use super::budget::Budget;
use super::entries::Entries;
use super::node::{Address, Child, Node, ROOT, Stamp};
use crate::error::{Error, Result};
use crate::store::file::disk::Disk;
use crate::sys::signals;

pub struct Pager<'t> {
    pub disk: Disk<'t>,
    pub stamp: Stamp,
    pub next_id: u64,
    /// Trees and nodes from this number on have never been written.
    first_unwritten: u64,
    freed: HashSet<Address>,
    rescued: Entries,
    pub heap_bytes: usize,
    pub budget: Budget,
    /// How many changes the transaction has begun.
    pub changes: u64,
}

impl<'t> Pager<'t> {
    pub fn new(disk: Disk<'t>, stamp: Stamp, next_id: u64, most_bytes: usize) -> Self {
        Self {
            disk,
            stamp,
            next_id,
            first_unwritten: next_id,
            freed: HashSet::default(),
            rescued: Entries::default(),
            heap_bytes: 0,
            budget: Budget::new(most_bytes),
            changes: 0,
        }
    }

    /// Every change starts here, so that a snapshot refuses it before anything has moved.
    #[inline]
    pub fn begin_change(&mut self) -> Result {
        if !self.disk.is_writable() {
            return Err(Error::NeedsWriter);
        }
        self.changes += 1;
        Ok(())
    }

    pub fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn free(&mut self, address: Address) {
        if address.number() < self.first_unwritten {
            self.freed.insert(address);
        }
    }

    /// Deletes the rows of a tree whose nodes are not known.
    pub fn free_tree(&mut self, tree: u64) -> Result {
        // A tree that has emptied itself comes here when its owner's record is replaced.
        if tree < self.first_unwritten && !self.freed.contains(&Address { tree, node: ROOT }) {
            self.disk.remove_all(Address::rows_of(tree))?;
        }
        Ok(())
    }

    /// Hands the disk these changed nodes, and deletes the freed ones.
    pub fn write(&mut self, mut dirty: Vec<(Address, &Node)>) -> Result {
        dirty.sort_unstable_by_key(|(address, _)| *address);
        let mut freed = Vec::from_iter(self.freed.drain());
        freed.sort_unstable();
        self.disk.expect_changes(dirty.len() + freed.len())?;
        for address in freed {
            self.disk.set(address.row(), &[])?;
        }
        let (mut row, stamp, first_new) = (Vec::new(), self.stamp, self.first_unwritten);
        // No stored row lies among the new nodes of one tree, nor among those of new trees.
        let gap = |address: &Address| (address.number() >= first_new).then_some(address.tree.min(first_new));
        for run in dirty.chunk_by(|(a, _), (b, _)| gap(a).is_some() && gap(a) == gap(b)) {
            if let [(address, node)] = run {
                node.encode(*address, stamp, &mut row);
                self.disk.set(address.row(), &row)?;
                continue;
            }
            let rows = run.iter().map(|(address, _)| address.row());
            self.disk.insert_run(rows, |at, row| run[at].1.encode(run[at].0, stamp, row))?;
        }
        self.first_unwritten = self.next_id;
        Ok(())
    }

    /// Reads a node, and holds it to what its parent says about it.
    pub fn read(&self, address: Address, stamp: Stamp, count: u64) -> Result<Node> {
        signals::check()?;
        let row = self.disk.get(address.row())?.ok_or_else(|| address.damaged("is missing"))?;
        let (node, written) = Node::decode(address, &row)?;
        if written != stamp || node.count() != count {
            return Err(address.damaged("is not the version that its parent names"));
        }
        Ok(node)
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
        let node = self.read(address, stamp, count)?;
        self.count_in(address, &node);
        Ok(Box::new(node))
    }

    /// Charges the budget for a node that has been read and will be kept.
    pub fn count_in(&mut self, address: Address, node: &Node) {
        self.heap_bytes += node.heap_bytes();
        self.budget.note_read(address, node.heap_bytes());
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        !self.budget.allows(self.heap_bytes)
    }

    /// After a node failed to load: the value under `key`, if its own checksum vouches for it.
    /// Anything else is the `damage`, never a miss.
    #[cold]
    pub fn rescue(&mut self, address: Address, key: &[u8], damage: Error) -> Result<Option<&[u8]>> {
        self.rescued = match self.disk.get(address.row()) {
            // A node that passes its checksum was refused for being an old copy.
            Ok(Some(row)) if Node::decode(address, &row).is_err() => Node::rescue(&row).sound,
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
