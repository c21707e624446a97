//! `rkv limit`.

use std::ffi::OsString;
use std::time::Duration;

use super::arguments::{duration_above_zero, with_keys};
use crate::cli::options::Options;
use crate::cli::status::Status;
use crate::error::Result;
use crate::jobs::limit::Limit;

/// Allow at most COUNT calls in any WINDOW
///
/// Exits 0 and counts the call if fewer than COUNT were allowed in the last WINDOW, and exits 1
/// otherwise. The count is exact across processes, and refused calls do not add to it.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv limit db.redb alerts 5 1h && echo 'disk is full'")]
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
    /// A length of time, such as 90, 1.5s, 10m, 2h or 1d
    #[arg(value_parser = duration_above_zero, allow_negative_numbers = true)]
    window: Duration,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let limit = Limit { key: self.key.as_encoded_bytes(), count: self.count, window: self.window };
        let is_allowed = with_keys(options, &self.file, |keys| limit.admit(keys, self.wait))?;
        Ok(if is_allowed { Status::DONE } else { Status::NO })
    }
}
