//! Changing a leaf, and keeping the counts and node sizes above it right.

use super::buffer::Buffer;
use super::node::{Address, Node};
use super::pager::Pager;
use super::tree::{Seek, Tree};
use crate::error::Result;

/// Where a seek ended in its leaf: `Ok` on an entry, `Err` in the gap where the key would go.
type Found = Result<usize, usize>;

/// What an edit did to the node that it passed through.
#[derive(Clone, Copy)]
struct Effect {
    entries_added: i64,
    shrank: bool,
}

impl Buffer<'_> {
    /// Stores an entry. If that replaces one, returns what `replaced` made of the old value.
    #[inline]
    pub fn put<T>(
        &mut self,
        tree: &mut Tree,
        key: &[u8],
        value: &[u8],
        guarded: bool,
        replaced: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>> {
        if tree.is_empty() {
            *tree = self.create_tree(key, value, guarded)?;
            return Ok(None);
        }
        self.edit(tree, Seek::Key(key), |leaf, found| match found {
            Ok(at) => {
                let old = replaced(leaf.entries.get(at).1);
                leaf.entries.replace_value(at, key, value);
                Some(old)
            }
            Err(at) => {
                leaf.insert(at, key, value);
                None
            }
        })
    }

    pub fn append(&mut self, tree: &mut Tree, key: &[u8], value: &[u8], guarded: bool) -> Result {
        if tree.is_empty() {
            *tree = self.create_tree(key, value, guarded)?;
            return Ok(());
        }
        self.edit(tree, Seek::Index(tree.len), |leaf, (Ok(at) | Err(at))| leaf.insert(at, key, value))
    }

    /// Removes an entry, and returns what `removed` made of its value. A miss changes nothing.
    pub fn remove<T>(
        &mut self,
        tree: &mut Tree,
        key: &[u8],
        removed: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>> {
        let Some(old) = self.get(tree, key)?.map(removed) else {
            return Ok(None);
        };
        self.edit(tree, Seek::Key(key), |leaf, (Ok(at) | Err(at))| leaf.entries.remove(at..at + 1))?;
        Ok(Some(old))
    }

    /// Lets `change` alter the leaf that `seek` leads to, in a tree that is not empty.
    #[inline]
    pub fn edit<T>(
        &mut self,
        tree: &mut Tree,
        seek: Seek,
        change: impl FnOnce(&mut Node, Found) -> T,
    ) -> Result<T> {
        self.pager.begin_change()?;
        let (root, pager) = self.root(tree)?;
        let mut editor = Editor { pager, tree: tree.id };
        let (result, effect) = editor.descend(root, tree.len, seek, change)?;
        if root.is_overfull() || root.children.len() == 1 {
            editor.fit_root(root)?;
        }
        tree.len = tree.len.wrapping_add_signed(effect.entries_added);
        tree.stamp = self.pager.stamp;
        if tree.is_empty() {
            self.delete_tree(std::mem::take(tree).id)?;
        }
        Ok(result)
    }
}

struct Editor<'p, 't> {
    pager: &'p mut Pager<'t>,
    tree: u64,
}

impl Editor<'_, '_> {
    fn descend<T>(
        &mut self,
        node: &mut Node,
        count: u64,
        seek: Seek,
        change: impl FnOnce(&mut Node, Found) -> T,
    ) -> Result<(T, Effect)> {
        node.dirty = true;
        if node.is_leaf() {
            let (len, size, heap) = (node.entries.len(), node.entries.as_bytes().len(), node.heap_bytes());
            let found = match seek {
                Seek::Key(key) => node.search(key),
                Seek::Index(index) => Ok(index as usize),
            };
            let result = change(node, found);
            self.pager.heap_bytes += node.heap_bytes().saturating_sub(heap);
            let entries_added = node.entries.len() as i64 - len as i64;
            return Ok((result, Effect { entries_added, shrank: node.entries.as_bytes().len() < size }));
        }
        let (at, seek) = match seek {
            Seek::Key(key) => (node.child_for_key(key), seek),
            Seek::Index(index) => {
                let (at, within) = node.child_for_index(index, count);
                (at, Seek::Index(within))
            }
        };
        let child = &mut node.children[at];
        let count = child.count;
        let below = self.pager.load(self.tree, child)?;
        let (result, mut effect) = self.descend(below, count, seek, change)?;
        let (overfull, underfull) = (below.is_overfull(), effect.shrank && below.is_underfull());
        child.count = count.wrapping_add_signed(effect.entries_added);
        child.stamp = self.pager.stamp;
        if overfull {
            self.split_child(node, at)?;
        }
        effect.shrank = underfull && self.merge_child(node, at)?;
        Ok((result, effect))
    }

    /// Splits until every piece fits: one large entry can need two cuts.
    #[cold]
    fn split_child(&mut self, parent: &mut Node, mut at: usize) -> Result {
        let mut last = at;
        while at <= last {
            let left = self.pager.load(self.tree, &mut parent.children[at])?;
            if !left.is_overfull() {
                at += 1;
                continue;
            }
            let (separator, right) = left.split();
            let right = self.pager.adopt(right);
            parent.children[at].count -= right.count;
            parent.children.insert(at + 1, right);
            parent.insert(at + 1, &separator, &[]);
            last += 1;
        }
        Ok(())
    }

    /// Drops an empty child, or joins a small one to a neighbour. Says whether it did either.
    #[cold]
    fn merge_child(&mut self, parent: &mut Node, at: usize) -> Result<bool> {
        if parent.children[at].count == 0 {
            self.detach(parent, at);
            return Ok(true);
        }
        for right_at in [at, at + 1] {
            let Ok([left, right]) = parent.children.get_disjoint_mut([right_at.wrapping_sub(1), right_at])
            else {
                continue;
            };
            let right_count = right.count;
            let left_node = self.pager.load(self.tree, left)?;
            let right_node = self.pager.load(self.tree, right)?;
            if left_node.can_merge(right_node) {
                left_node.absorb(parent.entries.key(right_at), std::mem::take(right_node));
                left.count += right_count;
                left.stamp = self.pager.stamp;
                self.detach(parent, right_at);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn detach(&mut self, parent: &mut Node, at: usize) {
        let child = parent.children.remove(at);
        parent.entries.remove(at..at + 1);
        self.pager.free(Address { tree: self.tree, node: child.id });
    }

    /// The root keeps its address, so the tree grows and shrinks just below it.
    #[cold]
    fn fit_root(&mut self, root: &mut Node) -> Result {
        while root.is_overfull() {
            let only = self.pager.adopt(std::mem::take(root));
            root.children.push(only);
            root.entries.push(&[], &[]);
            root.dirty = true;
            self.split_child(root, 0)?;
        }
        while let [only] = root.children.as_mut_slice() {
            let below = std::mem::take(self.pager.load(self.tree, only)?);
            self.detach(root, 0);
            *root = Node { dirty: true, ..below };
        }
        Ok(())
    }
}
