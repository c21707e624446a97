//! The counted tree: a B+tree whose branches know how many entries are below each child, so that
//! an entry is reached by key or by position in O(log N).

use serde::{Deserialize, Serialize};

use super::node::Stamp;

/// A handle to a tree. Every change updates it, so its owner must store it afterwards, and a
/// copy taken before a change must not be used after it. An empty tree takes no space.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    pub(in crate::store) id: u64,
    pub(in crate::store) len: u64,
    pub(in crate::store) stamp: Stamp,
}

/// How to find an entry.
#[derive(Debug, Clone, Copy)]
pub enum Seek<'k> {
    Key(&'k [u8]),
    Index(u64),
}

impl Tree {
    pub(in crate::store) const BYTES: usize = 20;

    /// Its number, its length and its stamp. A branch stores each child the same way.
    #[inline]
    pub(in crate::store) fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        bytes[..8].copy_from_slice(&self.id.to_le_bytes());
        bytes[8..16].copy_from_slice(&self.len.to_le_bytes());
        bytes[16..].copy_from_slice(&self.stamp.to_le_bytes());
        bytes
    }

    #[inline]
    pub(in crate::store) fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let word = |at: usize| u64::from_le_bytes(bytes[at..].first_chunk().copied().unwrap_or_default());
        Self { id: word(0), len: word(8), stamp: (word(12) >> 32) as Stamp }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}
