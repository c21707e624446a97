//! Locks on bytes far beyond a file's data. They need no transaction and store nothing, and the
//! kernel drops them when the last process that has the descriptor ends.

use std::fmt::Display;
use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::device::{LockKind, lock_call};
use super::locks;
use super::paths::{folder_of, followed};
use crate::error::{Error, Result};

/// The bytes of [`NameLock`]s. Those in [`locks`] lie below 2^61, or from 2^62 on.
const NAMES: Range<u64> = 4 << 59..5 << 59;
/// The bytes by which waiters say which keys they want to hear of.
pub(super) const LISTENERS: Range<u64> = 5 << 59..6 << 59;
/// The bytes by which waiters keep their places in line.
pub(super) const LINES: Range<u64> = 6 << 59..8 << 59;

/// The sole right to a name in a database. It passes to a forked process, but not to a program.
///
/// It is held on the file, which covers every path to it, and again on the file's folder, which
/// still excludes others after the file has been deleted or replaced.
pub struct NameLock {
    file: File,
    byte: Range<u64>,
    in_folder: Option<(Folder, Range<u64>)>,
}

impl NameLock {
    /// `None` if another process has it. A missing file is made, as an empty database.
    pub fn try_take(path: &Path, db: usize, name: &[u8]) -> Result<Option<Self>> {
        let failed = |why: &dyn Display| Error::unusable(format_args!("{}: {why}", path.display()));
        let open = |creates| File::options().read(true).write(true).create(creates).mode(0o600).open(path);
        // Linux may refuse O_CREAT on another user's file in a folder such as /tmp, even to root.
        let file = open(false).or_else(|_| open(true));
        let file = file.map_err(|error| failed(&format_args!("cannot open it for writing: {error}")))?;
        let byte = byte_for(name, db as u64);
        if !locks::try_lock(&file, byte.clone(), LockKind::Exclusive).map_err(|error| failed(&error))? {
            return Ok(None);
        }
        // A folder takes only shared locks. Each taker sets its own and then looks for another's,
        // so two can both give way but never both win.
        let in_folder = Folder::of(path, db).and_then(|folder| {
            let byte = byte_for(name, folder.seed);
            share(&folder.file, &byte).then_some((folder, byte))
        });
        let is_contested = in_folder.as_ref().is_some_and(|(folder, byte)| is_locked(&folder.file, byte));
        Ok((!is_contested).then_some(Self { file, byte, in_folder }))
    }

    /// Whether any process has it. This needs no right to write.
    pub fn is_held(path: &Path, db: usize, name: &[u8]) -> bool {
        open_to_read(path).is_some_and(|file| is_locked(&file, &byte_for(name, db as u64)))
            || Folder::of(path, db)
                .is_some_and(|folder| is_locked(&folder.file, &byte_for(name, folder.seed)))
    }

    /// What a forked process must keep open to go on holding it.
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.in_folder.iter().map(|(folder, _)| folder.file.as_fd()).chain([self.file.as_fd()])
    }

    /// Ends it for every process that shares it. Dropping it ends only this process's share.
    pub fn release(&self) {
        self.in_folder.iter().for_each(|(folder, byte)| unlock(&folder.file, byte));
        unlock(&self.file, &self.byte);
    }
}

fn byte_for(name: &[u8], seed: u64) -> Range<u64> {
    let byte = NAMES.start + xxh3_64_with_seed(name, seed) % (NAMES.end - NAMES.start);
    byte..byte + 1
}

fn is_locked(file: &File, byte: &Range<u64>) -> bool {
    find(file, byte).as_ref() == Some(byte)
}

/// The folder of a database, whose locks do not depend on the file being there.
pub(super) struct Folder {
    pub file: File,
    /// Keeps the locks of one file and database number apart from those of the others.
    pub seed: u64,
}

impl Folder {
    /// `None` if the folder cannot be read.
    pub fn of(path: &Path, db: usize) -> Option<Self> {
        let path = followed(path);
        let seed = xxh3_64_with_seed(path.file_name()?.as_encoded_bytes(), db as u64);
        Some(Self { file: open_to_read(folder_of(&path))?, seed })
    }
}

pub(super) fn open_to_read(path: &Path) -> Option<File> {
    // Without O_NONBLOCK, naming a FIFO by mistake would hang.
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()
}

/// Takes a shared lock, and says whether that worked.
pub(super) fn share(file: &File, bytes: &Range<u64>) -> bool {
    locks::try_lock(file, bytes.clone(), LockKind::Shared) == Ok(true)
}

pub(super) fn unlock(file: &File, bytes: &Range<u64>) {
    // To the kernel, a length of 0 means all the rest of the file.
    if !bytes.is_empty() {
        // If this fails, closing the file still unlocks them.
        let _ = locks::unlock(file, bytes.clone());
    }
}

/// The part within `bytes` of any one lock that is held through another descriptor.
pub(super) fn find(file: &File, bytes: &Range<u64>) -> Option<Range<u64>> {
    if bytes.is_empty() {
        return None;
    }
    let lock = lock_call(file, libc::F_OFD_GETLK, libc::F_WRLCK as _, bytes).ok()?;
    // A length of 0 is some other program's lock on the whole file.
    let (start, len) = (lock.l_start as u64, lock.l_len as u64);
    (lock.l_type != libc::F_UNLCK as libc::c_short && len > 0)
        .then(|| start.max(bytes.start)..(start + len).min(bytes.end))
}

/// Others' locks within `bytes`, lowest first, each found only when it is asked for.
pub(super) fn find_all(file: &File, mut bytes: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let mut higher: Vec<Range<u64>> = Vec::new();
    std::iter::from_fn(move || {
        while let Some(lower) = find(file, &(bytes.start..higher.last().map_or(bytes.end, |lock| lock.start)))
        {
            higher.push(lower);
        }
        higher.pop().inspect(|lock| bytes.start = lock.end)
    })
}
