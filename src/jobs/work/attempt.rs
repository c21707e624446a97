//! One run of the program on one item.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::time::Duration;

use super::Worker;
use crate::jobs::queue::{Failure, FailureStatus, Fate, Job};
use crate::jobs::run::Tap;
use crate::jobs::{Ending, Program, shell_status};
use crate::sys::process::input_of;

/// The argument that stands for the item.
const PLACEHOLDER: &str = "{}";
const ITEM_VARIABLE: &str = "RKV_ITEM";
/// Linux takes no longer string in the environment, with its name, `=` and NUL.
const VARIABLE_BYTES: usize = 128 << 10;
/// How much of the end of stderr is kept.
const STDERR_BYTES: usize = 2000;
/// The pause after an item's first failure. It doubles with each, up to about an hour.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MOST_DOUBLINGS: u32 = 12;
/// The status that a shell gives for a program that it cannot start.
const NOT_RUNNABLE: u8 = 126;

impl Worker<'_> {
    /// The command for a job, and the other end of its stderr.
    pub(super) fn command(&self, job: &Job) -> io::Result<(Command, Tap)> {
        let item = OsStr::from_bytes(&job.item);
        let word = |word: &OsString| if word == PLACEHOLDER { item } else { word }.to_owned();
        let words: Vec<_> = self.program.words.iter().map(word).collect();
        let (mut command, (tap, stderr)) = (Program { words: &words, ..self.program }.command(), Tap::new()?);
        command.stdin(input_of(&job.item)?).stderr(stderr);
        Ok((command, tap))
    }

    /// Whether it was the item, and not the program or the system, that kept a run from starting.
    pub(super) fn is_fault_of_item(&self, error: &io::Error) -> bool {
        let at = self.program.words.iter().position(|word| word == PLACEHOLDER);
        match error.kind() {
            ErrorKind::ArgumentListTooLong => true,
            ErrorKind::InvalidInput => at.is_some(),
            ErrorKind::NotFound | ErrorKind::PermissionDenied | ErrorKind::InvalidFilename => at == Some(0),
            _ => false,
        }
    }

    /// `is_stopping` says that rkv has been asked to stop.
    pub(super) fn fate(
        &self,
        job: &Job,
        ending: &Ending,
        stderr: &[u8],
        is_stopping: bool,
    ) -> (Fate, Option<FailureStatus>) {
        let mut stderr = stderr.to_vec();
        let status = match ending {
            Ending::Exited(status) if status.success() => return (Fate::Done, None),
            // Being stopped along with the worker is not the item's fault.
            Ending::Exited(status) if is_stopping && status.code().is_none() => return (Fate::Untried, None),
            Ending::Exited(status) => FailureStatus::Exit(shell_status(*status)),
            Ending::TimedOut => FailureStatus::Timeout,
            Ending::GuardKilled => FailureStatus::Killed,
            Ending::NotStarted(error) if self.is_fault_of_item(error) => {
                stderr = format!("rkv: the item cannot be given as an argument: {error}").into_bytes();
                FailureStatus::Exit(NOT_RUNNABLE)
            }
            Ending::NotStarted(_) | Ending::Interrupted(..) | Ending::LeaseLost => {
                return (Fate::Untried, None);
            }
        };
        let fate = if job.failures < self.retries && !matches!(ending, Ending::NotStarted(_)) {
            let pause = FIRST_PAUSE * (1 << job.failures.min(MOST_DOUBLINGS));
            Fate::Retry { note: format!("status {status}"), pause }
        } else {
            // The time is filled in when the fate is recorded.
            Fate::Failed(Failure { attempts: job.failures + 1, status, time: 0, stderr })
        };
        (fate, Some(status))
    }
}

/// What a job's program finds in its environment.
pub(super) fn variables(job: &Job) -> [(&'static str, Option<OsString>); 2] {
    let fits = !job.item.contains(&0) && ITEM_VARIABLE.len() + job.item.len() + 2 <= VARIABLE_BYTES;
    // One that does not fit is removed, so that an outer worker's item does not pass for this one.
    let item = fits.then(|| OsStr::from_bytes(&job.item).to_owned());
    [(ITEM_VARIABLE, item), ("RKV_ATTEMPT", Some((job.failures + 1).to_string().into()))]
}

/// Appends `more` to the end of a run's stderr, and drops what is too old to keep.
pub(super) fn keep_end(end: &mut Vec<u8>, more: &[u8]) {
    end.extend_from_slice(more);
    if let Some(excess @ 1..) = end.len().checked_sub(STDERR_BYTES) {
        // Do not start in the middle of a UTF-8 character.
        let tail_bytes = end[excess..].iter().take(3).take_while(|&byte| byte & 0xc0 == 0x80).count();
        end.drain(..excess + tail_bytes);
    }
}
