//! Copying one snapshot to another file, which appears whole or not at all.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use super::rebuild::{self, Sweeper};
use crate::error::{Error, Result};
use crate::store::file::device::{Device, LockKind, LockRequest};
use crate::store::file::file_status::FileStatus;
use crate::store::file::locks;
use crate::store::file::paths::{flush_name, folder_of, followed};
use crate::store::keys::{Database, Intent};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overwrite {
    Refuse,
    Allow,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backup {
    Made,
    /// The destination exists, and was left alone.
    Refused,
}

impl Database {
    /// A link is followed. `on_entry` is called for each entry that is copied.
    pub fn back_up(
        &self,
        destination: &Path,
        overwrite: Overwrite,
        sweeper: Sweeper,
        mut on_entry: impl FnMut(),
    ) -> Result<Backup> {
        self.read_existing(|_| Ok(()))?;
        let (shown, target) = (destination.display(), followed(destination));
        let unfit = |why| Err(Error::usage(format_args!("{shown} is {why}")));
        let identity = |path: &Path| FileStatus::at(path).ok().map(|file| file.identity);
        let old = match destination.metadata() {
            Ok(_) if identity(&self.path) == identity(destination) => return unfit("the database itself"),
            Ok(old) if old.is_dir() => return unfit("a folder; name a file in it"),
            Ok(old) if !old.is_file() => return unfit("not a regular file"),
            _ if overwrite == Overwrite::Refuse && destination.symlink_metadata().is_ok() => {
                return Ok(Backup::Refused);
            }
            Ok(old) => old,
            Err(_) => return self.copy_to_new(destination, sweeper, &mut on_entry),
        };
        // The copy gets this name only once it is complete, a moment before the rename.
        let beside = folder_of(&target).join(format!(".rkv-backup-{:016x}", fastrand::u64(..)));
        let made = self.copy_to_new(&beside, sweeper, &mut on_entry)?;
        if made == Backup::Made {
            let replaced = replace(&target, &old, &beside).inspect_err(|_| _ = fs::remove_file(&beside));
            replaced.map_err(|error| Error::unusable(format_args!("{shown}: {error}")))?;
        }
        Ok(made)
    }

    fn copy_to_new(&self, path: &Path, sweeper: Sweeper, on_entry: &mut dyn FnMut()) -> Result<Backup> {
        // Each file's errors are kept apart, so that each is reported under its own name.
        self.read_existing(|source| {
            let mut unreadable = None;
            let copied = Self { path: path.to_owned(), ..self.clone() }.transact(Intent::Write, |copy| {
                if path.exists() {
                    return Ok(Backup::Refused);
                }
                rebuild::copy(source, copy, sweeper, on_entry).map(|()| Backup::Made).inspect_err(|error| {
                    unreadable = matches!(error, Error::Damaged(_) | Error::TooNew(_)).then(|| error.clone());
                })
            });
            unreadable.map_or(Ok(copied.map(|done| done.value)), Err)
        })?
    }
}

/// Puts `copy` in the place of `target`, for the same users as before.
fn replace(target: &Path, old: &Metadata, copy: &Path) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(copy)?;
    // Nobody may write to it under its new name until that name is on disk.
    file.lock_bytes(LockRequest::Try(LockKind::Exclusive), locks::TURN)?;
    let new = file.metadata()?;
    if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
        fchown(&file, Some(old.uid()), Some(old.gid())).map_err(|error| {
            io::Error::other(format!(
                "left as it is, since a new file cannot be given its owner and group: {error}"
            ))
        })?;
    }
    #[cfg(target_os = "linux")]
    copy_access_list(target, &file)?;
    if new.mode() != old.mode() {
        file.set_permissions(old.permissions())?;
    }
    file.sync_all()?;
    fs::rename(copy, target)?;
    flush_name(&file, target)
}

/// With such a list, a mode's group bits mean something else, and alone could let the group in.
#[cfg(target_os = "linux")]
fn copy_access_list(from: &Path, to: &File) -> io::Result<()> {
    const NAME: &str = "system.posix_acl_access";
    let mut list = vec![0; 1 << 16];
    match rustix::fs::getxattr(from, NAME, &mut list[..]) {
        Ok(len) => rustix::fs::fsetxattr(to, NAME, &list[..len], rustix::fs::XattrFlags::empty())?,
        // The new file may have inherited one from its folder.
        Err(_) => _ = rustix::fs::fremovexattr(to, NAME),
    }
    Ok(())
}
