//! Processes that sleep until a key is written.

mod watcher;

use std::fs::File;

use arrayvec::ArrayVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::watcher::Watcher;

/// The keys that a transaction has written or deleted.
#[derive(Debug, Default)]
pub(in crate::store) struct WrittenKeys {
    hashes: ArrayVec<u64, 64>,
    /// Set once there are too many to list, or a whole database has changed.
    is_any_key: bool,
}

impl WrittenKeys {
    #[inline]
    pub fn note(&mut self, db: usize, key: &[u8]) {
        if !self.is_any_key {
            self.is_any_key = self.hashes.try_push(xxh3_64_with_seed(key, db as u64)).is_err();
        }
    }

    pub fn note_all(&mut self) {
        self.is_any_key = true;
    }
}

/// Called once a commit is on disk, with the writer's lock released. Watchers see the file change.
pub(in crate::store) fn wake(_file: &File, _written: &WrittenKeys) {}
