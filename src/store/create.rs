//! Making a file appear whole or not at all.
//!
//! A database is built in a file without a name, which no crash can leave behind. It is then
//! linked into place. Where that cannot be done, because an empty file is there already or the
//! system has no such links, it is copied in behind a marker that reads as "nothing yet".

use std::fs::{File, Permissions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use super::backend::{Backend, Patience};
use super::open::{UNFINISHED_MAGIC, folder_of, holds_database};
use crate::error::{Error, Result};

const PRIVATE: u32 = 0o600;

pub(super) struct NewFile<'p> {
    file: File,
    path: &'p Path,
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

impl<'p> NewFile<'p> {
    pub fn beside(path: &'p Path) -> Result<Self> {
        // An empty file may be writable in a folder that is not.
        let file = tempfile::tempfile_in(folder_of(path))
            .or_else(|error| if path.exists() { tempfile::tempfile() } else { Err(error) })
            .map_err(cannot_create)?;
        // A file system without modes, such as FAT, refuses this and is none the worse.
        let _ = file.set_permissions(Permissions::from_mode(PRIVATE));
        Ok(Self { file, path })
    }

    pub fn backend(&self, patience: Patience) -> Result<Backend> {
        Ok(Backend::new(self.file.try_clone().map_err(cannot_create)?, patience))
    }

    pub fn publish(self, patience: Patience) -> Result<Published> {
        if self.link().is_ok() {
            // The link count is the file's own metadata.
            self.file.sync_all().map_err(in_doubt)?;
        } else if self.copy_in(patience.renewed())? == Published::TooLate {
            return Ok(Published::TooLate);
        }
        let real_path = self.path.canonicalize().map_err(in_doubt)?;
        File::open(folder_of(&real_path)).and_then(|folder| folder.sync_all()).map_err(in_doubt)?;
        Ok(Published::InPlace)
    }

    fn link(&self) -> io::Result<()> {
        use std::os::fd::AsRawFd;

        use rustix::fs::{AtFlags, CWD, linkat};
        let own_name = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        Ok(linkat(CWD, own_name, CWD, self.path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn copy_in(&self, patience: Patience) -> Result<Published> {
        let mut options = File::options();
        let target = options
            .read(true)
            .write(true)
            .create(true)
            .mode(PRIVATE)
            .open(self.path)
            .map_err(cannot_create)?;
        loop {
            let locked = target.try_lock();
            if holds_database(&target)? {
                return Ok(Published::TooLate);
            }
            match locked {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) => patience.pause()?,
                Err(TryLockError::Error(error)) => return Err(cannot_create(error)),
            }
        }
        let magic = self.copy_all_but_magic(&target).map_err(|error| {
            let _ = target.set_len(0);
            cannot_create(error)
        })?;
        target.write_all_at(&magic, 0).and_then(|()| target.sync_all()).map_err(in_doubt)?;
        Ok(Published::InPlace)
    }

    fn copy_all_but_magic(&self, mut target: &File) -> io::Result<[u8; UNFINISHED_MAGIC.len()]> {
        let mut magic = UNFINISHED_MAGIC;
        target.write_all_at(&magic, 0)?;
        target.set_len(magic.len() as u64)?;
        target.sync_all()?;
        let mut source = &self.file;
        source.rewind()?;
        source.read_exact(&mut magic)?;
        target.seek(SeekFrom::End(0))?;
        io::copy(&mut source, &mut target)?;
        target.sync_all()?;
        Ok(magic)
    }
}
