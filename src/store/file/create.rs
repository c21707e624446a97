//! Making a file appear whole or not at all.
//!
//! A database is built in a file without a name, which no crash can leave behind. It is then
//! linked into place. Where that cannot be done, because an empty file is there already or the
//! system has no such links, it is copied in behind a marker that reads as "nothing yet".

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::device::{Device, LockKind};
use super::header::{self, Header, Mark, UNFINISHED_MAGIC};
use super::locks;
use super::open::OpenFile;
use super::paths::{flush_name, folder_of, followed};
use super::patience::Patience;
use super::turn::{Turn, wait_for_turn};
use crate::error::{Error, Result};

/// What a new file is marked with once its name is on disk.
pub(super) const FIRST_MARK: Mark = Mark { generation: 1, end: 0 };
const COPY_BYTES: u64 = 1 << 20;
const PRIVATE: u32 = 0o600;

pub struct NewFile {
    file: File,
    path: PathBuf,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Published {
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

    pub fn turn(&self, patience: Patience) -> Result<Turn<'static>> {
        Turn::on_new_file(OpenFile::new(self.file.try_clone().map_err(cannot_create)?)?, patience)
    }

    pub fn publish(self, patience: Patience) -> Result<Published> {
        let file = match self.link() {
            Ok(()) => self.file.try_clone().map_err(in_doubt)?,
            Err(_) => match self.copy_in(patience.renewed())? {
                Some(file) => file,
                None => return Ok(Published::TooLate),
            },
        };
        flush_name(&file, &self.path).map_err(in_doubt)?;
        // Without the mark, others flush the name for themselves.
        let _ = header::advance_mark(&file, FIRST_MARK);
        Ok(Published::InPlace)
    }

    fn link(&self) -> io::Result<()> {
        use std::os::fd::AsRawFd;

        use rustix::fs::{AtFlags, CWD, linkat};
        let own_name = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        Ok(linkat(CWD, own_name, CWD, &self.path, AtFlags::SYMLINK_FOLLOW)?)
    }

    /// The file that was filled, or `None` if another process has made a database there first.
    fn copy_in(&self, patience: Patience) -> Result<Option<File>> {
        let mut options = File::options();
        options.read(true).write(true).create(true).mode(PRIVATE);
        let file = options.open(&self.path).map_err(cannot_create)?;
        let target = OpenFile::new(file.try_clone().map_err(cannot_create)?)?;
        let device = &*target.device;
        wait_for_turn(device, patience, || ())?;
        // An rkv that writes format 1 knows this lock alone.
        locks::lock(device, locks::REDB_WRITER, LockKind::Exclusive, patience)?;
        let is_first = target.is_at(&self.path) && Header::read_now(device)?.is_none();
        let filled = if is_first { fill(device, &self.file) } else { Ok(()) };
        let _ = locks::unlock(device, locks::EVERYTHING);
        filled.map(|()| is_first.then_some(file))
    }
}

/// Copies `source` so that `target` reads as empty until the last write, and as whole after it.
pub fn fill(target: &dyn Device, source: &File) -> Result {
    let magic = copy_all_but_magic(target, source).map_err(|error| {
        let _ = target.resize(0);
        cannot_create(error)
    })?;
    target.store(0, &magic).and_then(|()| target.flush_data()).map_err(in_doubt)
}

fn copy_all_but_magic(target: &dyn Device, source: &File) -> io::Result<[u8; UNFINISHED_MAGIC.len()]> {
    let mut magic = UNFINISHED_MAGIC;
    let (start, end) = (magic.len() as u64, source.size()?);
    target.store(0, &magic)?;
    target.resize(start)?;
    target.flush_data()?;
    source.fill(0, &mut magic)?;
    let mut buffer = vec![0; COPY_BYTES.min(end) as usize];
    for offset in (start..end).step_by(COPY_BYTES as usize) {
        let part = &mut buffer[..COPY_BYTES.min(end - offset) as usize];
        source.fill(offset, part)?;
        target.store(offset, part)?;
    }
    target.flush_data()?;
    Ok(magic)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::store::file::disk::Disk;

    /// Without O_TMPFILE, as on macOS, a file is made with a name and then loses it. It cannot be linked again.
    fn publish_without_tmpfile(path: &Path, manifest: &[u8]) -> Published {
        let patience = Patience::new(Duration::from_secs(60));
        let file = tempfile::NamedTempFile::new_in(folder_of(path)).unwrap().into_file();
        let new_file = NewFile { file, path: path.to_owned() };
        let mut turn = new_file.turn(patience).unwrap();
        let commit = Disk::for_writing(&turn, None).unwrap().finish(manifest).unwrap();
        turn.finish(Some(commit)).unwrap();
        assert!(new_file.link().is_err());
        new_file.publish(patience).unwrap()
    }

    #[test]
    fn a_file_that_cannot_be_linked_is_copied_into_place_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        assert_eq!(publish_without_tmpfile(&path, b"first"), Published::InPlace);
        assert_eq!(publish_without_tmpfile(&path, b"second"), Published::TooLate);

        let turn = Turn::take(&path, Patience::none(), || ()).unwrap().unwrap();
        assert_eq!(Disk::for_writing(&turn, None).unwrap().manifest().unwrap().unwrap(), b"first");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, PRIVATE);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
