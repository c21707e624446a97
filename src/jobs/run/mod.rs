//! Running a program under a lease, so that the lease never ends while any part of the run is left.
//!
//! rkv forks a *guard* for each run, and the guard starts the program. Both share the kernel's lock
//! and adopt orphans, so whichever of them is killed, the other stops everything that the program
//! started before the lock passes on. The *supervisor* is rkv's side of that.

mod guard;
mod message;
mod supervisor;
mod tap;
mod witness;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

pub(super) use self::supervisor::{Plumbing, RunId, Supervisor};
pub(super) use self::tap::Tap;
use super::Keys;
use super::lease::id_of;
use crate::error::{Error, Result};
use crate::sys::process_tree::ancestors_names;
use crate::text::quote::printable;

/// The variable that lists the ids of the leases under which a program runs.
const LEASES_VARIABLE: &str = "RKV_LEASES";

#[derive(Clone, Copy)]
pub struct Program<'a> {
    /// Its name and arguments.
    pub words: &'a [OsString],
    /// How long it has between a signal that stops it and SIGKILL.
    pub grace: Duration,
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub grace: Duration,
    pub timeout: Option<Duration>,
}

impl Program<'_> {
    pub(super) fn command(&self) -> Command {
        let mut words = self.words.iter();
        let mut command = Command::new(words.next().map_or("".as_ref(), OsString::as_os_str));
        command.args(words);
        command
    }

    pub(super) fn limits(&self) -> Limits {
        Limits { grace: self.grace, timeout: None }
    }
}

/// What came of a run. Unless the program exited by itself, nothing that it started is left.
#[derive(Debug)]
pub enum Ending {
    /// It exited, or a signal that did not come through rkv killed it.
    Exited(ExitStatus),
    NotStarted(io::Error),
    /// rkv got this signal. The status is the program's, if it had been started.
    Interrupted(i32, Option<ExitStatus>),
    TimedOut,
    LeaseLost,
    GuardKilled,
}

impl Ending {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

/// An exit status as a shell gives it.
pub fn shell_status(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
}

/// A guard's name holds the start of its lease's id. It leaves out "rkv", so that `killall rkv` spares it.
fn guard_name(id: &str) -> String {
    format!("guard-{id:.9}")
}

/// Whether this process is part of the run that has the lease on `key`.
pub(super) fn is_inside(keys: &mut Keys, key: &[u8]) -> Result<bool> {
    let [holder] = keys.read(&[], [&[b"get", key]])?;
    Ok(holder.as_bytes().and_then(id_of).is_some_and(|id| {
        // sudo and `env -i` drop the variable, but the guard is still an ancestor.
        std::env::var(LEASES_VARIABLE).is_ok_and(|inherited| inherited.contains(id))
            || ancestors_names().any(|name| name == guard_name(id))
    }))
}

/// Fails if this process runs under the leases on all of `names`, so that none can come free.
pub(super) fn refuse_if_inside(keys: &mut Keys, names: &[Vec<u8>]) -> Result {
    for name in names {
        if !is_inside(keys, name)? {
            return Ok(());
        }
    }
    let name = printable(names.first().map_or(&[], Vec::as_slice));
    Err(Error::usage(format_args!("this call runs inside the lock {name}, so it would wait for it for ever")))
}
