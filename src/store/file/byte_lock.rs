//! A lock on a name, held on one byte of the file, that needs no transaction.

use std::fs::File;
use std::ops::Bound::{self, Included};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use redb::StorageBackend;
use redb::backends::FileBackend;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Error, Result};
use crate::store::DbIndex;

/// Beyond any data, and below redb's own locks, which start at 2^62.
const FIRST_BYTE: u64 = 1 << 61;

/// Ends when dropped, or with its process.
pub struct ByteLock {
    file: FileBackend,
    byte: Bound<u64>,
}

impl ByteLock {
    /// `None` if another process has it. A missing file is made, as an empty database.
    pub fn try_take(path: &Path, db: DbIndex, name: &[u8]) -> Result<Option<Self>> {
        let byte = Included(FIRST_BYTE + xxh3_64_with_seed(name, db.number() as u64) % (FIRST_BYTE / 2));
        let file = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
        let file = FileBackend::new(file.map_err(|error| cannot_lock(path, error))?);
        let is_free = file.try_lock_range(byte, byte).map_err(|error| cannot_lock(path, error))?;
        Ok(is_free.then(|| Self { file, byte }))
    }
}

impl Drop for ByteLock {
    fn drop(&mut self) {
        // Closing the file unlocks it too.
        let _ = self.file.unlock_range(self.byte, self.byte);
    }
}

fn cannot_lock(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::unusable(format_args!("{}: cannot lock it: {error}", path.display()))
}
