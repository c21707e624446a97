//! Opening a file that may be missing, empty, foreign, or left behind by a killed writer.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use redb::{Builder, ConcurrencyMode, DatabaseError, ReadableDatabase};

use super::backend::{Backend, Patience};
use super::disk::{Disk, TABLE};
use super::manifest::Manifest;
use super::overlay::Overlay;
use crate::error::{Error, Result};

/// How every redb file starts, from redb's design document.
const REDB_MAGIC: [u8; 9] = *b"redb\x1a\x0a\xa9\x0d\x0a";
/// How a file starts while it is being filled in place; see `create`.
pub(super) const UNFINISHED_MAGIC: [u8; 9] = *b"rkv\0new\0\n";
/// rkv caches decoded nodes itself, so redb needs room only for its branch pages.
const REDB_CACHE_BYTES: usize = 8 << 20;

pub(super) fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(REDB_CACHE_BYTES);
    builder
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether the file holds a database, as opposed to nothing yet. Anything else is refused.
pub(super) fn holds_database(file: &File) -> Result<bool> {
    let metadata = file.metadata().map_err(Error::unusable)?;
    if !metadata.is_file() {
        let what = if metadata.is_dir() { "a folder" } else { "not a regular file" };
        return Err(Error::unusable(format_args!("not an rkv database: it is {what}")));
    }
    let mut magic = [0; 9];
    match (file.read_at(&mut magic, 0).map_err(Error::unusable)?, magic) {
        (0, _) | (_, UNFINISHED_MAGIC) => Ok(false),
        (_, REDB_MAGIC) => Ok(true),
        _ => Err(Error::unusable("not an rkv database")),
    }
}

/// The file, if it holds a database.
fn open_existing(path: &Path, write: bool) -> Result<Option<File>> {
    // Without O_NONBLOCK, naming a FIFO by mistake would hang.
    match File::options().read(true).write(write).custom_flags(libc::O_NONBLOCK).open(path) {
        Ok(file) => Ok(holds_database(&file)?.then_some(file)),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot_open(&error, write)),
        Err(_) if path.as_os_str().is_empty() => Err(Error::usage("FILE is an empty string")),
        Err(_) if folder_of(path).is_dir() && !path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            Ok(None)
        }
        Err(_) => Err(Error::unusable("no such folder")),
    }
}

fn cannot_open(error: &io::Error, write: bool) -> Error {
    Error::unusable(format_args!("cannot open it for {}: {error}", if write { "writing" } else { "reading" }))
}

pub(super) fn open_to_write(path: &Path, patience: Patience) -> Result<Option<Backend>> {
    Ok(open_existing(path, true)?.map(|file| Backend::new(file, patience)))
}

/// A database open for reading; a missing or empty file is an empty one.
pub(super) struct Snapshot(Option<Box<dyn ReadableDatabase>>);

impl Snapshot {
    pub fn open(path: &Path, patience: Patience) -> Result<Self> {
        Self::open_as(path, patience, true)
    }

    /// Leaves even a crashed file as it is.
    pub fn open_untouched(path: &Path, patience: Patience) -> Result<Self> {
        Self::open_as(path, patience, false)
    }

    fn open_as(path: &Path, patience: Patience, mut may_mend: bool) -> Result<Self> {
        loop {
            let Some(file) = open_existing(path, false)? else {
                return Ok(Self(None));
            };
            match builder().open_read_only_with_backend(Backend::new(file, patience)) {
                Err(DatabaseError::RepairAborted) => {}
                opened => return Ok(Self(Some(Box::new(opened?)))),
            }
            // A writer was killed, or one is just opening the file.
            let Some(recovered) = Self::recover_in_memory(path)? else {
                patience.pause()?;
                continue;
            };
            // Only a file that proves to be rkv's is mended on disk, which spares later readers this.
            recovered.begin()?;
            match std::mem::take(&mut may_mend).then(|| open_to_write(path, patience)) {
                Some(Ok(Some(backend))) => {
                    drop(recovered);
                    // If this fails, as on a full disk, the next round reads from memory.
                    let _ = builder().create_with_backend(backend);
                }
                _ => return Ok(recovered),
            }
        }
    }

    fn recover_in_memory(path: &Path) -> Result<Option<Self>> {
        let Some(overlay) = open_existing(path, false)?.map(Overlay::try_new).transpose()?.flatten() else {
            return Ok(None);
        };
        let database =
            builder().set_concurrency_mode(ConcurrencyMode::ExclusiveWriter).create_with_backend(overlay)?;
        Ok(Some(Self(Some(Box::new(database)))))
    }

    pub fn exists(&self) -> bool {
        self.0.is_some()
    }

    pub fn begin(&self) -> Result<(Disk<'static>, Manifest)> {
        let Some(database) = &self.0 else {
            return Ok((Disk::Absent, Manifest::new()));
        };
        let disk = Disk::Snapshot(database.begin_read()?.open_table(TABLE)?);
        let manifest = Manifest::load(&disk)?;
        Ok((disk, manifest))
    }
}
