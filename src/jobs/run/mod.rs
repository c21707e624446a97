//! Running a program under a lease, so that the lease never ends while any part of the run is left.
//!
//! rkv forks a *guard* for each run, and the guard starts the program. Both share the kernel's lock
//! and adopt orphans, so whichever of them is killed, the other stops everything that the program
//! started before the lock passes on. The *supervisor* is rkv's side of that.

mod guard;
mod inside;
mod message;
mod supervisor;
mod tap;
mod witness;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

pub(super) use self::inside::{is_inside, wait_for_lease};
pub(super) use self::supervisor::{Plumbing, RunId, Supervisor};
pub(super) use self::tap::Tap;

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
