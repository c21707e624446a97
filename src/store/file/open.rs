//! Opening a file that may be missing, empty or foreign.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use super::device::{Device, device_for};
use super::file_status::FileStatus;
use super::header::Header;
use super::locks;
use super::paths::{folder_of, followed};
use super::patience::Patience;
use super::redb::{RedbPart, verify_pages};
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Reading,
    Writing,
}

/// A regular file, whatever it holds.
pub(super) struct OpenFile {
    pub file: Arc<File>,
    pub device: Arc<dyn Device>,
    pub status: FileStatus,
}

impl OpenFile {
    pub fn new(file: File) -> Result<Self> {
        let status = FileStatus::of(&file).map_err(Error::unusable)?;
        if !status.kind.is_file() {
            let what = if status.kind.is_dir() { "a folder" } else { "not a regular file" };
            return Err(Error::unusable(format_args!("not an rkv database: it is {what}")));
        }
        let file = Arc::new(file);
        Ok(Self { device: device_for(&file), file, status })
    }

    /// `None` if there is no such file, though there could be.
    pub fn at(path: &Path, access: Access) -> Result<Option<Self>> {
        let writes = access == Access::Writing;
        // Without O_NONBLOCK, naming a FIFO by mistake would hang.
        match File::options().read(true).write(writes).custom_flags(libc::O_NONBLOCK).open(path) {
            Ok(file) => Self::new(file).map(Some),
            Err(error) if error.kind() != ErrorKind::NotFound => {
                let purpose = if writes { "writing" } else { "reading" };
                Err(Error::unusable(format_args!("cannot open it for {purpose}: {error}")))
            }
            Err(_) if path.as_os_str().is_empty() => Err(Error::usage("FILE is an empty string")),
            Err(_) if could_be_made(&followed(path)) => Ok(None),
            Err(_) => Err(Error::unusable("no such folder")),
        }
    }

    /// The file and its header, if it holds a database.
    pub fn to_read(path: &Path, patience: Patience) -> Result<Option<(Self, Header)>> {
        let Some(file) = Self::at(path, Access::Reading)? else {
            return Ok(None);
        };
        Ok(Header::read(&*file.device, patience)?.map(|header| (file, header)))
    }

    /// Whether `path` still leads to this file.
    pub fn is_at(&self, path: &Path) -> bool {
        FileStatus::at(path).is_ok_and(|now| now.identity == self.status.identity)
    }

    pub fn redb_part(&self, header: &Header) -> RedbPart {
        RedbPart::new(self.device.clone(), header.log.clone())
    }
}

fn could_be_made(path: &Path) -> bool {
    let names_a_folder =
        [&b"/"[..], b"/."].iter().any(|end| path.as_os_str().as_encoded_bytes().ends_with(end));
    folder_of(path).is_dir() && !names_a_folder
}

/// Has redb verify all of its pages.
pub fn verify_redb(path: &Path, patience: Patience) -> Result {
    OpenFile::to_read(path, patience)?.map_or(Ok(()), |(file, header)| {
        locks::wait_until_free(&*file.device, locks::NO_READERS, patience)?;
        verify_pages(file.redb_part(&header), patience)
    })
}
