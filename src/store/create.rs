//! Making a file appear whole or not at all.
//!
//! A database is built in a file without a name, which no crash can leave behind. It is then
//! linked into place. Where that cannot be done, because an empty file is there already or the
//! system has no such links, it is copied in behind a marker that reads as "nothing yet".

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use redb::{StorageBackend, StorageError};

use super::backend::header::WRITER_BYTE;
use super::backend::{Backend, Patience};
use super::file_status::FileStatus;
use super::open::{UNFINISHED_MAGIC, folder_of, followed, holds_database};
use crate::error::{Error, Result};

const COPY_BYTES: u64 = 1 << 20;
const PRIVATE: u32 = 0o600;

pub(super) struct NewFile {
    file: File,
    path: PathBuf,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Published {
    InPlace,
    /// Another database got there first, and was left alone.
    TooLate,
}

fn cannot_create(error: io::Error) -> Error {
    Error::unusable(format_args!("cannot create it: {error}"))
}

fn in_doubt(error: io::Error) -> Error {
    Error::ReplyLost(format!("the new file is in place but may not be on disk: {error}"))
}

impl NewFile {
    pub fn beside(path: &Path) -> Result<Self> {
        let path = followed(path);
        // An empty file may be writable in a folder that is not.
        let file = tempfile::tempfile_in(folder_of(&path))
            .or_else(|error| if path.exists() { tempfile::tempfile() } else { Err(error) })
            // The error would name a temporary file that the user knows nothing of.
            .map_err(|error| cannot_create(io::Error::from(error.kind())))?;
        // A file system without modes, such as FAT, refuses this and is none the worse.
        let _ = file.set_permissions(Permissions::from_mode(PRIVATE));
        Ok(Self { file, path })
    }

    pub fn backend(&self, patience: Patience) -> Result<Backend> {
        Ok(Backend::for_writing(self.file.try_clone().map_err(cannot_create)?, patience))
    }

    pub fn publish(self, patience: Patience) -> Result<Published> {
        if self.link().is_err() && self.copy_in(patience.renewed())? == Published::TooLate {
            return Ok(Published::TooLate);
        }
        flush_name(&self.file, &self.path).map_err(in_doubt)?;
        Ok(Published::InPlace)
    }

    fn link(&self) -> io::Result<()> {
        use std::os::fd::AsRawFd;

        use rustix::fs::{AtFlags, CWD, linkat};
        let own_name = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        Ok(linkat(CWD, own_name, CWD, &self.path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn copy_in(&self, patience: Patience) -> Result<Published> {
        let mut options = File::options();
        let file = options
            .read(true)
            .write(true)
            .create(true)
            .mode(PRIVATE)
            .open(&self.path)
            .map_err(cannot_create)?;
        if holds_database(&file)? {
            return Ok(Published::TooLate);
        }
        let target = Backend::for_writing(file.try_clone().map_err(cannot_create)?, patience)
            .named(&self.path, FileStatus::of(&file).map_err(cannot_create)?);
        // Closing the file lets go of it.
        let locked = target.lock_range(WRITER_BYTE, WRITER_BYTE);
        if target.progress().was_replaced() || holds_database(&file)? {
            return Ok(Published::TooLate);
        }
        locked.map_err(StorageError::from)?;
        fill(&target, &self.file).map(|()| Published::InPlace)
    }
}

/// Copies `source` so that `target` reads as empty until the last write, and as whole after it.
pub(super) fn fill(target: &dyn StorageBackend, source: &File) -> Result {
    let magic = copy_all_but_magic(target, source).map_err(|error| {
        let _ = target.set_len(0);
        cannot_create(error)
    })?;
    target.write(0, &magic).and_then(|()| target.sync_data()).map_err(|error| in_doubt(error.into()))
}

fn copy_all_but_magic(
    target: &dyn StorageBackend,
    source: &File,
) -> io::Result<[u8; UNFINISHED_MAGIC.len()]> {
    let mut magic = UNFINISHED_MAGIC;
    let (start, end) = (magic.len() as u64, source.metadata()?.len());
    target.write(0, &magic)?;
    target.set_len(start)?;
    target.sync_data()?;
    source.read_exact_at(&mut magic, 0)?;
    let mut buffer = vec![0; COPY_BYTES.min(end) as usize];
    for offset in (start..end).step_by(COPY_BYTES as usize) {
        let part = &mut buffer[..COPY_BYTES.min(end - offset) as usize];
        source.read_exact_at(part, offset)?;
        target.write(offset, part)?;
    }
    target.sync_data()?;
    Ok(magic)
}

/// Makes the name of a new file outlast a power cut.
pub(super) fn flush_name(file: &File, path: &Path) -> io::Result<()> {
    // The link count is the file's own metadata.
    file.sync_all()?;
    let path = followed(path);
    match File::open(folder_of(&path)).and_then(|folder| folder.sync_all()) {
        // A folder may be writable and not readable, and some file systems cannot flush one.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidInput) => {
            rustix::fs::sync()
        }
        flushed => flushed?,
    }
    #[cfg(test)]
    FLUSHED_NAMES.with_borrow_mut(|names| names.push(path));
    Ok(())
}

#[cfg(test)]
thread_local! {
    pub(super) static FLUSHED_NAMES: std::cell::RefCell<Vec<PathBuf>> = Default::default();
}
