//! On a file, the right to take or renew one lease.
//!
//! A holder gets its turn while its lease is still good, and keeps it until the renewal has been
//! committed. So if a long transaction holds the renewal up until the key expires, nobody else can
//! take the lease. The kernel ends a killed process's turn, and between renewals nobody has one,
//! so a holder that is dead or suspended loses its lease as it would on a server.

use std::fs::File;
use std::ops::Bound::{self, Included};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use redb::StorageBackend;
use redb::backends::FileBackend;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Keys;
use crate::error::{Error, Result};

/// Turns are locks on bytes from here on: beyond any data, and below redb's own, which start at 2^62.
const FIRST_BYTE: u64 = 1 << 61;

/// Ends when dropped. On a server it is always free.
pub(super) struct Turn(Option<(FileBackend, Bound<u64>)>);

impl Turn {
    /// `None` if another process has it.
    pub fn try_take(keys: &Keys, name: &[u8]) -> Result<Option<Self>> {
        let Some(path) = &keys.path else {
            return Ok(Some(Self(None)));
        };
        let hash = xxh3_64_with_seed(name, keys.target.selected().number() as u64);
        let byte = Included(FIRST_BYTE + hash % (FIRST_BYTE / 2));
        // A lease is about to be stored, and an empty file is an empty database.
        let file = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
        let file = FileBackend::new(file.map_err(|error| cannot_lock(path, error))?);
        let is_free = file.try_lock_range(byte, byte).map_err(|error| cannot_lock(path, error))?;
        Ok(is_free.then(|| Self(Some((file, byte)))))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some((file, byte)) = &self.0 {
            // Closing the file unlocks it too.
            let _ = file.unlock_range(*byte, *byte);
        }
    }
}

fn cannot_lock(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::unusable(format_args!("{}: cannot lock it: {error}", path.display()))
}
