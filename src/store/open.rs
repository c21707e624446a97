//! Opening a file that may be missing, empty, foreign, or left behind by a killed writer.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use redb::{Builder, ConcurrencyMode, DatabaseError, ReadableDatabase};

use super::backend::header::{HEADER_BYTES, Header, MAGIC};
use super::backend::{Backend, DataFile, Patience, Role};
use super::create::flush_name;
use super::disk::{Disk, TABLE};
use super::file_status::FileStatus;
use super::manifest::Manifest;
use super::overlay::Overlay;
use crate::error::{Error, Result};

/// How a file starts while it is being filled in place; see `create`.
pub(super) const UNFINISHED_MAGIC: [u8; MAGIC.len()] = *b"rkv\0new\0\n";
/// rkv caches decoded nodes itself, so redb needs room only for its branch pages.
const REDB_CACHE_BYTES: usize = 8 << 20;
/// Making a file takes redb no more transactions than this.
const TRANSACTIONS_OF_A_NEW_FILE: u64 = 4;
/// Linux follows no more symbolic links than this.
const MOST_LINKS: usize = 40;

pub(super) fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(REDB_CACHE_BYTES);
    builder
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where `path` leads if it is a symbolic link, whether or not anything is there.
pub(super) fn followed(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| link.read_link().ok().map(|target| folder_of(link).join(target));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS + 1).last().unwrap_or_default()
}

/// Whether the file holds a database, as opposed to nothing yet. Anything else is refused.
pub(super) fn holds_database(file: &File) -> Result<bool> {
    Ok(header_of(file, FileStatus::of(file).map_err(Error::unusable)?)?.is_some())
}

/// The file's header if it holds a database, or `None` if it holds nothing yet.
fn header_of(file: &File, status: FileStatus) -> Result<Option<Header>> {
    if !status.kind.is_file() {
        let what = if status.kind.is_dir() { "a folder" } else { "not a regular file" };
        return Err(Error::unusable(format_args!("not an rkv database: it is {what}")));
    }
    let mut start = [0; HEADER_BYTES];
    let len = file.read_at(&mut start, 0).map_err(Error::unusable)?;
    match &start[..len] {
        [] => Ok(None),
        // A power cut can keep the marker's length and lose its bytes.
        bytes if bytes.starts_with(&UNFINISHED_MAGIC) || bytes == [0; UNFINISHED_MAGIC.len()] => Ok(None),
        bytes if !bytes.starts_with(&MAGIC) => Err(Error::unusable("not an rkv database")),
        bytes => Header::of(bytes).map(Some).ok_or_else(|| Error::damaged("the file is cut short")),
    }
}

/// The file, if it holds a database.
fn open_existing(path: &Path, write: bool) -> Result<Option<(File, FileStatus, Header)>> {
    // Without O_NONBLOCK, naming a FIFO by mistake would hang.
    match File::options().read(true).write(write).custom_flags(libc::O_NONBLOCK).open(path) {
        Ok(file) => {
            let status = FileStatus::of(&file).map_err(Error::unusable)?;
            Ok(header_of(&file, status)?.map(|header| (file, status, header)))
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot_open(&error, write)),
        Err(_) if path.as_os_str().is_empty() => Err(Error::usage("FILE is an empty string")),
        Err(_) if could_be_made(&followed(path)) => Ok(None),
        Err(_) => Err(Error::unusable("no such folder")),
    }
}

fn could_be_made(path: &Path) -> bool {
    let names_a_folder =
        [&b"/"[..], b"/."].iter().any(|end| path.as_os_str().as_encoded_bytes().ends_with(end));
    folder_of(path).is_dir() && !names_a_folder
}

fn cannot_open(error: &io::Error, write: bool) -> Error {
    Error::unusable(format_args!("cannot open it for {}: {error}", if write { "writing" } else { "reading" }))
}

pub(super) fn open_to_write(path: &Path, patience: Patience) -> Result<Option<Backend>> {
    let Some((file, status, header)) = open_existing(path, true)? else {
        return Ok(None);
    };
    // Its maker may have been overtaken or killed before it had flushed the name.
    if header.primary().id() <= TRANSACTIONS_OF_A_NEW_FILE {
        flush_name(&file, path).map_err(|error| Error::unusable(format_args!("cannot flush it: {error}")))?;
    }
    Ok(Some(Backend::for_writing(file, patience).named(path, status)))
}

/// A database open for reading; a missing or empty file is an empty one.
pub(super) struct Snapshot(Option<Box<dyn ReadableDatabase>>);

impl Snapshot {
    /// [`Role::Checker`] also has redb verify the whole file first.
    pub fn open(path: &Path, role: Role, patience: Patience) -> Result<Self> {
        let mut builder = builder();
        builder.set_check_integrity_on_open(role == Role::Checker);
        while let Some((file, ..)) = open_existing(path, false)? {
            match builder.open_read_only_with_backend(Backend::over(DataFile::new(file), role, patience)) {
                Err(DatabaseError::RepairAborted) => {}
                opened => return Ok(Self(Some(Box::new(opened?)))),
            }
            // A writer was killed, or one is just opening the file.
            match open_existing(path, false)?.map(|(file, ..)| Overlay::try_new(file)).transpose()?.flatten()
            {
                Some(overlay) => {
                    builder.set_concurrency_mode(ConcurrencyMode::ExclusiveWriter);
                    let recovered = builder.create_with_backend(Backend::over(overlay, role, patience))?;
                    return Ok(Self(Some(Box::new(recovered))));
                }
                None => patience.pause()?,
            }
        }
        Ok(Self(None))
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
