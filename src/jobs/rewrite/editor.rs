//! The user's editor, and the private file that it works on.

use std::ffi::OsString;
use std::fs::{File, Permissions};
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::jobs::Ending;
use crate::limits::VALUE_BYTES;
use crate::sys::process_tree::ProcessTree;
use crate::sys::signal_inbox::{Arrival, Inbox, asks_to_stop};
use crate::sys::{poll, process, signals};

/// How much of a key's name goes into its file's name.
const NAME_BYTES: usize = 100;

/// A file in a folder of its own, so that the editor's swap and backup files are private too.
/// Dropping it deletes them all.
pub struct Draft {
    folder: TempDir,
    path: PathBuf,
}

impl Draft {
    /// The file is named after the key, since editors show the name and choose a syntax by its ending.
    pub fn new(key: &[u8], ending: &str, text: &[u8]) -> Result<Self> {
        let plain =
            |&byte: &u8| if byte.is_ascii_alphanumeric() || byte == b'.' { byte as char } else { '-' };
        let name: String = key[key.len().saturating_sub(NAME_BYTES)..].iter().map(plain).collect();
        let name = Some(name.trim_matches(['.', '-'])).filter(|name| !name.is_empty()).unwrap_or("value");
        let create = || {
            let private = Permissions::from_mode(0o700);
            let folder = tempfile::Builder::new().prefix("rkv-edit-").permissions(private).tempdir()?;
            let path = folder.path().join([name.trim_end_matches(ending), ending].concat());
            File::options().write(true).create_new(true).mode(0o600).open(&path)?.write_all(text)?;
            io::Result::Ok(Self { folder, path })
        };
        create().map_err(|error| Error::unusable(format_args!("cannot make a file to edit: {error}")))
    }

    /// What the file holds now, up to a little more than the longest value.
    pub fn read(&self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        File::open(&self.path)
            .and_then(|file| file.take(VALUE_BYTES as u64 + 2).read_to_end(&mut text))
            .map_err(|error| Error::usage(format_args!("cannot read {}: {error}", self.path.display())))?;
        Ok(text)
    }

    /// Whether the editor has left files of its own. One that is killed may put unsaved text there.
    pub fn has_leftovers(&self) -> bool {
        self.folder.path().read_dir().is_ok_and(|files| files.flatten().any(|file| file.path() != self.path))
    }

    /// Leaves the text in place, and says where, unless the editor has left none.
    pub fn keep(self) -> Option<PathBuf> {
        if self.path.exists() {
            let _ = self.folder.keep();
            return Some(self.path);
        }
        self.has_leftovers().then(|| self.folder.keep())
    }
}

/// A line of shell, such as `code --wait`, to which a file's name is added.
pub struct Editor(pub OsString);

impl Editor {
    pub fn of_user() -> Result<Self> {
        match ["VISUAL", "EDITOR"].into_iter().filter_map(std::env::var_os).find(|line| !line.is_empty()) {
            Some(line) => Ok(Self(line)),
            None if io::stdin().is_terminal() => Ok(Self("vi".into())),
            None => Err(Error::usage("there is no terminal and EDITOR is not set; scripts use `rkv update`")),
        }
    }

    /// Runs it to its end. Signals are left deferred, so that the caller can look after the draft.
    pub fn run(&self, draft: &Draft) -> Ending {
        let ending = self.attend(&draft.path).unwrap_or_else(Ending::NotStarted);
        // A Ctrl-C was meant for the editor, which has dealt with it.
        let _ = signals::resume();
        signals::defer();
        ending
    }

    fn attend(&self, path: &Path) -> io::Result<Ending> {
        let (inbox, mut tree) = (Inbox::open()?, ProcessTree::adopt());
        inbox.set_must_live(true);
        inbox.hear_of_children();
        let bystanders = tree.members(&[]);
        // The trap makes the shell wait for an editor that outlives a signal.
        let mut line = OsString::from("trap : HUP INT QUIT TERM; ");
        line.extend([self.0.as_os_str(), " \"$1\"".as_ref()]);
        let mut shell = Command::new("/bin/sh").arg("-c").arg(line).arg("sh").arg(path).spawn()?;
        let mut stop = None;
        loop {
            let status = shell.try_wait()?;
            let mut is_quiet = true;
            while let Some(Arrival { signal, is_from_keyboard, .. }) = inbox.take() {
                is_quiet = false;
                if asks_to_stop(signal) && !is_from_keyboard {
                    stop = Some(signal);
                    tree.members(&bystanders).into_iter().for_each(|pid| process::send(pid, signal));
                }
            }
            match (status, stop) {
                (Some(_), Some(signal)) => return Ok(Ending::Interrupted(signal, None)),
                (Some(status), None) => return Ok(Ending::Exited(status)),
                // One of the signals just taken may have told of the shell's end.
                (None, _) if !is_quiet => {}
                (None, _) => _ = poll::wait(&mut [poll::readable(&inbox)], Duration::MAX),
            }
        }
    }
}
