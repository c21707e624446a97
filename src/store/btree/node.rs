//! One node of a counted tree: its bytes on disk, and how it splits and merges.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::entries::{Entries, parse_entry};
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::text::order::{compare, shared_len};

/// With its row key and redb's own header, a node of this size fills one 4 KiB page.
const NODE_BYTES: usize = 4096 - 24;
const HEADER_BYTES: usize = 4 + 4 + 2 + 1 + 1;
const CHILD_BYTES: usize = Tree::BYTES;
const GUARD_BYTES: usize = 4;
/// A branch keeps this many children however long its keys are, which bounds the depth.
const SMALLEST_SPLIT_BRANCH: usize = 4;

/// The number of the transaction that last wrote a node. Its parent repeats it, so that an old
/// copy of the node, which a damaged pointer in redb can lead to, is noticed.
pub type Stamp = u32;

/// The root's number in every tree, so that a handle stays valid as the tree grows.
pub const ROOT: u64 = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub tree: u64,
    pub node: u64,
}

impl Address {
    pub fn row(self) -> u128 {
        u128::from(self.tree) << 64 | u128::from(self.node)
    }

    /// Every row that a node of this tree can have.
    pub fn rows_of(tree: u64) -> RangeInclusive<u128> {
        Self { tree, node: ROOT }.row()..=Self { tree, node: u64::MAX }.row()
    }

    /// What the node was numbered when it was made. No other node has the same.
    pub fn number(self) -> u64 {
        self.tree.max(self.node)
    }

    /// Covers the address too, so that bytes found under another row fail.
    pub fn checksum(self, bytes: &[u8]) -> [u8; 4] {
        (xxh3_64_with_seed(bytes, self.tree.rotate_left(32) ^ self.node) as u32).to_le_bytes()
    }

    pub fn damaged(self, how: &str) -> Error {
        Error::damaged(format_args!("node {} of tree {} {how}", self.node, self.tree))
    }
}

#[derive(Debug)]
pub struct Child {
    pub id: u64,
    /// How many entries are below it.
    pub count: u64,
    pub stamp: Stamp,
    pub loaded: Option<Box<Node>>,
}

#[derive(Debug, Default)]
pub struct Node {
    /// A leaf's entries; in a branch, the smallest key that each child may hold. The first
    /// child takes everything below the second's key, whatever its own says.
    pub entries: Entries,
    pub children: Vec<Child>,
    /// Whether each entry has a checksum of its own, which lets it outlive a damaged neighbour.
    pub guarded: bool,
    pub dirty: bool,
    /// The index used last. Batches arrive in key order, so the next one is usually near.
    pub hint: usize,
    /// The index of the latest insertion, and whether it came right after the one before.
    pub last_insert: (usize, bool),
}

fn guard(encoded_entry: &[u8]) -> [u8; GUARD_BYTES] {
    (xxh3_64(encoded_entry) as u32).to_le_bytes()
}

impl Node {
    pub fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }

    pub fn count(&self) -> u64 {
        match self.is_leaf() {
            true => self.entries.len() as u64,
            false => self.children.iter().map(|child| child.count).sum(),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.entries.heap_bytes() + self.children.capacity() * size_of::<Child>()
    }

    pub fn encoded_len(&self) -> usize {
        let guards = if self.guarded { self.entries.len() * GUARD_BYTES } else { 0 };
        HEADER_BYTES + self.children.len() * CHILD_BYTES + self.entries.as_bytes().len() + guards
    }

    /// Where `key` is among the entries, or would go.
    #[inline(always)]
    pub fn search(&mut self, key: &[u8]) -> Result<usize, usize> {
        let (first, len, hint) = (usize::from(!self.is_leaf()), self.entries.len(), self.hint);
        let mut within = first..len;
        // The hint, then the entry after it if the key is further on.
        for at in [hint, hint + 1] {
            if !within.contains(&at) {
                continue;
            }
            match compare(self.entries.key(at), key) {
                Ordering::Less => within.start = at + 1,
                Ordering::Equal => {
                    self.hint = at;
                    return Ok(at);
                }
                Ordering::Greater => within.end = at,
            }
        }
        if within.is_empty() && within.start == hint + 1 {
            return Err(within.start);
        }
        let found = self.entries.search_within(within, key);
        self.hint = found.unwrap_or_else(|after| after.saturating_sub(1));
        found
    }

    #[inline(always)]
    pub fn child_for_key(&mut self, key: &[u8]) -> usize {
        self.search(key).unwrap_or_else(|after| after - 1)
    }

    /// The child that holds position `index` of this node's `count`, and the position within it.
    /// The position just past the end belongs to the last child.
    pub fn child_for_index(&self, index: u64, count: u64) -> (usize, u64) {
        let (mut at, mut start) = (0, 0);
        if index < count / 2 {
            while index - start >= self.children[at].count {
                start += self.children[at].count;
                at += 1;
            }
        } else {
            (at, start) = (self.children.len(), count);
            while at == self.children.len() || start > index {
                at -= 1;
                start -= self.children[at].count;
            }
        }
        (at, index - start)
    }

    pub fn insert(&mut self, index: usize, key: &[u8], value: &[u8]) {
        self.entries.insert(index, key, value);
        self.last_insert = (index, index == self.last_insert.0 + 1);
        self.hint = index;
    }

    #[inline]
    pub fn is_overfull(&self) -> bool {
        let smallest = if self.is_leaf() { 2 } else { SMALLEST_SPLIT_BRANCH };
        self.encoded_len() > NODE_BYTES && self.entries.len() >= smallest
    }

    pub fn is_underfull(&self) -> bool {
        self.encoded_len() < NODE_BYTES / 4
    }

    /// Leaves some room, so that the next insertion does not undo the merge.
    pub fn can_merge(&self, other: &Self) -> bool {
        self.encoded_len() + other.encoded_len() <= NODE_BYTES * 7 / 8
    }

    /// Moves the upper part into a new node, and returns it with the key that leads to it.
    pub fn split(&mut self) -> (Vec<u8>, Self) {
        let least = if self.is_leaf() { 1 } else { SMALLEST_SPLIT_BRANCH / 2 };
        let middle = self.entries.middle();
        // Insertions that run one way never come back, so the node that they leave stays full.
        let cut = match std::mem::replace(&mut self.last_insert, (1, false)) {
            (index, true) if index >= middle => (index + 1).min(self.entries.len() - 1),
            (0, _) if self.entries.key(0).is_empty() => 1,
            _ => middle,
        };
        let cut = cut.clamp(least, self.entries.len() - least);
        let (below, above) = (self.entries.key(cut - 1), self.entries.key(cut));
        let needed = if self.is_leaf() { above.len().min(shared_len(below, above) + 1) } else { above.len() };
        let separator = above[..needed].to_vec();
        let right = Self {
            entries: self.entries.split_off(cut),
            children: self.children.split_off(cut.min(self.children.len())),
            guarded: self.guarded,
            dirty: true,
            ..Self::default()
        };
        (separator, right)
    }

    /// Takes in the next sibling, which `separator` led to.
    pub fn absorb(&mut self, separator: &[u8], mut right: Self) {
        if !right.is_leaf() {
            right.entries.replace(0, separator, &[]);
        }
        self.entries.extend_from(&right.entries, 0..right.entries.len());
        self.children.append(&mut right.children);
        self.dirty = true;
    }

    pub fn encode(&self, address: Address, stamp: Stamp, row: &mut Vec<u8>) {
        row.clear();
        row.reserve_exact(self.encoded_len());
        row.extend([0; 4]);
        row.extend(stamp.to_le_bytes());
        row.extend((self.entries.len() as u16).to_le_bytes());
        row.extend([u8::from(!self.is_leaf()), u8::from(self.guarded)]);
        for child in &self.children {
            row.extend(Tree { id: child.id, len: child.count, stamp: child.stamp }.to_bytes());
        }
        row.extend_from_slice(self.entries.as_bytes());
        if self.guarded {
            (0..self.entries.len()).for_each(|index| row.extend(guard(self.entries.encoded(index))));
        }
        let checksum = address.checksum(&row[4..]);
        row[..4].copy_from_slice(&checksum);
    }

    pub fn decode(address: Address, row: &[u8]) -> Result<(Self, Stamp)> {
        match row.split_first_chunk() {
            Some((checksum, body)) if *checksum == address.checksum(body) => {
                Self::parse(body).ok_or_else(|| address.damaged("is malformed"))
            }
            _ => Err(address.damaged("fails its checksum")),
        }
    }

    fn parse(body: &[u8]) -> Option<(Self, Stamp)> {
        let (stamp, rest) = body.split_first_chunk()?;
        let (len, rest) = rest.split_first_chunk()?;
        let (&[branch, guarded], rest) = rest.split_first_chunk()?;
        let len = usize::from(u16::from_le_bytes(*len));
        let (children, rest) = rest.split_at_checked(usize::from(branch) * len * CHILD_BYTES)?;
        let entries_len = rest.len().checked_sub(usize::from(guarded) * len * GUARD_BYTES)?;
        let mut node = Self {
            entries: Entries::decode(&rest[..entries_len]).ok()?,
            children: Vec::with_capacity(children.len() / CHILD_BYTES),
            guarded: guarded != 0,
            ..Self::default()
        };
        let mut total = 0u64;
        for child in children.as_chunks().0 {
            let Tree { id, len: count, stamp } = Tree::from_bytes(*child);
            total = total.checked_add(count).filter(|_| count > 0)?;
            node.children.push(Child { id, count, stamp, loaded: None });
        }
        let well_formed = len > 0 && node.entries.len() == len && branch <= 1;
        well_formed.then_some((node, Stamp::from_le_bytes(*stamp)))
    }

    /// What can be made out in a damaged, guarded leaf.
    pub fn rescue(row: &[u8]) -> Rescued {
        let guards: foldhash::HashSet<&[u8]> = row.rchunks_exact(GUARD_BYTES).take(NODE_BYTES).collect();
        let declared = match row.get(8..HEADER_BYTES) {
            Some(&[low, high, 0, 1]) => u16::from_le_bytes([low, high]),
            _ => 0,
        };
        let mut rescued = Rescued::default();
        let mut rest = row.get(HEADER_BYTES..).unwrap_or_default();
        // Only a node's first entry can be larger than a node, so the search may stop there.
        let (mut misses, mut is_in_step) = (0, true);
        while !rest.is_empty() && misses < NODE_BYTES {
            let entry = parse_entry(rest).filter(|(_, size)| *size <= NODE_BYTES || misses == 0);
            let sound = entry.filter(|((_, value), size)| {
                !value.is_empty() && guards.contains(&guard(&rest[..*size])[..])
            });
            let is_expected = rescued.sound.len() + rescued.suspects.len() < declared.into();
            match (sound, entry) {
                (Some(((key, value), _)), _) => rescued.sound.push(key, value),
                (None, Some(((key, _), _))) if is_in_step && is_expected => {
                    rescued.suspects.push(key.to_vec())
                }
                _ => {}
            }
            is_in_step = sound.is_some();
            misses += usize::from(!is_in_step);
            rest = &rest[sound.map_or(1, |(_, size)| size)..];
        }
        rescued
    }
}

#[derive(Debug, Default)]
pub struct Rescued {
    /// The entries whose own checksums still hold.
    pub sound: Entries,
    /// The keys of the others, as far as they can be read. They may be garbled themselves.
    pub suspects: Vec<Vec<u8>>,
}
