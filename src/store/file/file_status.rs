//! What rkv needs to know of a file, learnt without asking for its times.
//!
//! Once anyone has asked for those, Linux stamps the next write exactly. That changes the inode,
//! which then has to be written with the next flush, whichever process makes it.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::FileType;

#[derive(Debug, Clone, Copy)]
pub struct FileStatus {
    pub kind: FileType,
    /// The numbers of its device and its inode.
    pub identity: (u64, u64),
    pub len: u64,
}

impl FileStatus {
    pub fn of(file: &File) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(status) = Self::without_times(file, Path::new(""), rustix::fs::AtFlags::EMPTY_PATH) {
            return Ok(status);
        }
        file.metadata().map(Self::from)
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(status) = Self::without_times(rustix::fs::CWD, path, rustix::fs::AtFlags::empty()) {
            return Ok(status);
        }
        path.metadata().map(Self::from)
    }

    #[cfg(target_os = "linux")]
    fn without_times(base: impl std::os::fd::AsFd, path: &Path, flags: rustix::fs::AtFlags) -> Option<Self> {
        use rustix::fs::{StatxFlags, makedev, statx};
        let status = statx(base, path, flags, StatxFlags::TYPE | StatxFlags::INO | StatxFlags::SIZE).ok()?;
        Some(Self {
            kind: FileType::from_raw_mode(status.stx_mode.into()),
            identity: (makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino),
            len: status.stx_size,
        })
    }
}

impl From<Metadata> for FileStatus {
    fn from(file: Metadata) -> Self {
        Self {
            kind: FileType::from_raw_mode(file.mode() as _),
            identity: (file.dev(), file.ino()),
            len: file.len(),
        }
    }
}
