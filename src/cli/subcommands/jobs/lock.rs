//! `rkv lock`.

use std::ffi::OsString;
use std::time::Duration;

use super::arguments::{ProgramArgs, duration_above_zero, with_keys};
use super::exit_status::{GAVE_UP, conclude};
use crate::cli::options::{Options, seconds};
use crate::cli::output::report;
use crate::cli::status::Status;
use crate::error::Result;
use crate::jobs::lock::{Lock, Outcome};
use crate::text::quote::printable;

/// How much of a holder's name is shown.
const HOLDER_BYTES: usize = 200;

/// Run a program while holding a lock
///
/// Waits its turn for NAME, runs CMD without a shell, and exits with its status. If rkv is
/// signalled or killed, CMD and everything that it started are stopped before the lock passes on.
/// Exit 75 means that --wait ran out, which -q keeps quiet, and 76 that the lock was lost and CMD
/// was stopped. D is a length of time, such as 90, 1.5s, 10m, 2h or 1d.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv lock db.redb nightly --wait 0 -- echo 'backing up'")]
pub struct Args {
    /// Give up after D; 0 does not wait [default: no limit]
    #[arg(long, value_name = "D", value_parser = seconds, allow_negative_numbers = true)]
    wait: Option<Duration>,
    /// Let N hold the lock at once
    #[arg(long, value_name = "N", default_value = "1", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000))]
    slots: u32,
    /// Exit 0 without running CMD if it last succeeded less than D ago
    #[arg(long, value_name = "D", value_parser = duration_above_zero, allow_negative_numbers = true)]
    every: Option<Duration>,
    /// On a server, free the lock D after its holder was last heard from
    #[arg(long, value_name = "D", default_value = "30", value_parser = duration_above_zero, allow_negative_numbers = true)]
    ttl: Duration,
    /// The database
    file: OsString,
    /// The lock's key
    name: OsString,
    #[command(flatten)]
    program: ProgramArgs,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let name = self.name.as_encoded_bytes();
        let lock = Lock { name, slots: self.slots, ttl: self.ttl, patience: self.wait, every: self.every };
        Ok(match with_keys(options, &self.file, |keys| lock.run(keys, self.program.program()))? {
            Outcome::NotDue => Status::DONE,
            Outcome::Held(_) if options.quiet => GAVE_UP,
            Outcome::Held(holder) => {
                let holder = holder.as_deref().unwrap_or(b"another process");
                let holder = printable(&holder[..holder.len().min(HOLDER_BYTES)]);
                let others = if self.slots > 1 { " and others" } else { "" };
                report(format_args!("the lock {} is held by {holder}{others}", printable(name)));
                GAVE_UP
            }
            Outcome::Ran(ending, error) => {
                if let Some(error) = error {
                    report(format_args!("the end of the run could not be recorded: {error}"));
                }
                conclude(&ending, &self.program.words)
            }
        })
    }
}
