//! Processes that sleep until a key is written, with no daemon and nothing stored.
//!
//! A waiter has a *bell*, which is a socket with a random number. It *listens* for a key by
//! locking one byte of the file, whose position is made of the key's hash and that number. After a
//! commit, the writer asks the kernel for the locks under its keys and rings those bells.
//!
//! Waiters that compete, such as two pops on one list, also stand in a *line*. Only the first in
//! line acts, so they are served in order of arrival, and a write wakes two of them, not all.
//!
//! A ring can be missed: the writer may be killed first, or be in another network namespace. So
//! every waiter also wakes by itself once a second.

mod bell;
mod line;
mod waiter;

use std::fs::File;
use std::path::Path;

use smallvec::SmallVec;

use self::bell::Topic;
pub use self::waiter::Waiter;
use super::byte_lock::open_to_read;

/// A transaction that writes more keys than this wakes every listener.
const MOST_KEYS: usize = 1 << 16;

/// The keys that a transaction has written or deleted.
#[derive(Debug, Default)]
pub(in crate::store) struct WrittenKeys {
    topics: SmallVec<Topic, 16>,
    /// Set once there are too many to list, or a whole database has changed.
    is_any_key: bool,
}

impl WrittenKeys {
    #[inline]
    pub fn note(&mut self, db: usize, key: &[u8]) {
        if !self.is_any_key {
            let topic = Topic::of(key, db as u64);
            if self.topics.last() != Some(&topic) {
                self.topics.push(topic);
                self.is_any_key = self.topics.len() > MOST_KEYS;
            }
        }
    }

    pub fn note_all(&mut self) {
        self.is_any_key = true;
    }
}

/// Called once a commit is on disk, with the writer's lock released.
pub(in crate::store) fn wake(file: &File, written: &WrittenKeys) {
    bell::ring(file, (!written.is_any_key).then_some(&written.topics));
}

/// Wakes those who wait for `key`, after a change that was no write, such as the end of a lock.
pub fn wake_key(path: &Path, db: usize, key: &[u8]) {
    if let Some(file) = open_to_read(path) {
        bell::ring(&file, Some(&[Topic::of(key, db as u64)]));
    }
}
