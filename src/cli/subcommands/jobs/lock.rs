//! `rkv lock`, and what the other commands for jobs share with it.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use crate::cli::Status;
use crate::cli::options::{Options, seconds};
use crate::cli::output::report;
use crate::error::Result;
use crate::jobs::lock::Lock;
use crate::jobs::{Ending, Keys};
use crate::remote;
use crate::sys::signals;
use crate::text::quote::printable;

const GAVE_UP: Status = Status(75);
const LEASE_LOST: Status = Status(76);
/// The statuses that a shell gives.
const NOT_RUNNABLE: Status = Status(126);
const NOT_FOUND: Status = Status(127);
/// A hundred years, which keeps every deadline within range.
const LONGEST_SPAN: Duration = Duration::from_secs(100 * 365 * 86_400);
/// How much of a holder's name is shown.
const HOLDER_BYTES: usize = 200;

/// Run a program while holding a lock
///
/// Waits until the key NAME is free, runs CMD without a shell, and exits with its status. The lock
/// is a lease that is renewed while CMD runs, so it comes free by itself if the holder is killed.
/// Exit 75 means that --wait ran out, and 76 that the lease was lost and CMD was stopped.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv lock db.redb nightly --wait 0 -- echo 'backing up'")]
pub struct Args {
    /// Free the lock S seconds after its holder was last heard from
    #[arg(long, value_name = "S", default_value = "30", value_parser = span, allow_negative_numbers = true)]
    ttl: Duration,
    /// Give up after S seconds; 0 does not wait [default: no limit]
    #[arg(long, value_name = "S", value_parser = seconds, allow_negative_numbers = true)]
    wait: Option<Duration>,
    /// The database
    file: OsString,
    /// The lock's key
    name: OsString,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    program: Vec<OsString>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let (keys, name) = (&mut keys(options, &self.file)?, self.name.as_encoded_bytes());
        let mut lock = match Lock::take(keys, name, self.ttl, self.wait)? {
            Ok(lock) => lock,
            Err(holder) => {
                let holder = holder.as_deref().unwrap_or(b"another process");
                let holder = printable(&holder[..holder.len().min(HOLDER_BYTES)]);
                report(format_args!("the lock {} is held by {holder}", printable(name)));
                return Ok(GAVE_UP);
            }
        };
        let ending = match lock.run(keys, &self.program) {
            Ok(Ending::LeaseLost) => Ending::LeaseLost,
            ending => match lock.release(keys) {
                Ok(true) => ending?,
                Ok(false) => Ending::LeaseLost,
                Err(error) => {
                    report(format_args!("the lock could not be released, and will lapse: {error}"));
                    ending?
                }
            },
        };
        Ok(conclude(&ending, &self.program))
    }
}

pub(super) fn keys(options: &Options, file: &OsStr) -> Result<Keys> {
    Ok(Keys::new(options.target(file)?, (!remote::is_server(file)).then(|| file.into())))
}

/// A length of time that is more than none.
pub(super) fn span(text: &str) -> Result<Duration, &'static str> {
    let span = seconds(text).ok().filter(|span| !span.is_zero() && *span <= LONGEST_SPAN);
    span.ok_or("give a number of seconds above 0 and up to 100 years, such as 0.5 or 60")
}

/// The exit status for a program's ending, which is reported if the program could not do so.
pub(super) fn conclude(ending: &Ending, program: &[OsString]) -> Status {
    let name = program.first().map(|name| printable(name.as_encoded_bytes())).unwrap_or_default();
    match ending {
        Ending::Exited(status) => {
            // A shell ends its loop on Ctrl-C only if the program that it ran dies of it.
            if status.signal() == Some(libc::SIGINT) {
                signals::die_by(libc::SIGINT);
            }
            Status(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
        }
        Ending::NotStarted(error) => {
            report(format_args!("cannot run {name}: {error}"));
            if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE }
        }
        Ending::LeaseLost => {
            report(format_args!(
                "the lease was lost while {name} ran, and another process may have taken it"
            ));
            LEASE_LOST
        }
    }
}
