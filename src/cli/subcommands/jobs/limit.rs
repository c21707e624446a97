//! `rkv limit`.

use std::ffi::OsString;
use std::time::Duration;

use super::lock::{keys, span};
use crate::cli::Status;
use crate::cli::options::Options;
use crate::error::Result;
use crate::jobs::limit::Limit;

/// Allow at most COUNT calls in any SECONDS
///
/// Exits 0 and counts the call if fewer than COUNT were allowed in the last SECONDS, and exits 1
/// otherwise. The count is exact across processes, and refused calls do not add to it.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv limit db.redb alerts 5 3600 && echo 'disk is full'")]
pub struct Args {
    /// Sleep until the call is allowed
    #[arg(long)]
    wait: bool,
    /// The database
    file: OsString,
    /// Where the calls are counted
    key: OsString,
    /// How many calls to allow
    #[arg(value_parser = clap::value_parser!(u32).range(1..), allow_negative_numbers = true)]
    count: u32,
    /// The length of the window; fractions are allowed
    #[arg(value_parser = span, allow_negative_numbers = true)]
    seconds: Duration,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let limit = Limit { key: self.key.as_encoded_bytes(), count: self.count, window: self.seconds };
        let is_allowed = limit.admit(&mut keys(options, &self.file)?, self.wait)?;
        Ok(if is_allowed { Status::DONE } else { Status::NO })
    }
}
