//! The names of files.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Linux follows no more symbolic links than this.
const MOST_LINKS: usize = 40;

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where `path` leads if it is a symbolic link, whether or not anything is there.
pub fn followed(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| link.read_link().ok().map(|target| folder_of(link).join(target));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS + 1).last().unwrap_or_default()
}

/// Makes the name of a new file outlast a power cut.
pub fn flush_name(file: &File, path: &Path) -> io::Result<()> {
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
    pub static FLUSHED_NAMES: std::cell::RefCell<Vec<PathBuf>> = Default::default();
}
