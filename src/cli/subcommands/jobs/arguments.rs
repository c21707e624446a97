//! The arguments that these subcommands have in common.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use crate::cli::options::{Options, seconds};
use crate::error::Result;
use crate::jobs::{Keys, Program};
use crate::remote;

/// A hundred years, which keeps every deadline within range.
const LONGEST: Duration = Duration::from_secs(36_525 * 86_400);

#[derive(Debug, clap::Args)]
pub struct ProgramArgs {
    /// After a signal, kill CMD and what it started if they have not ended within D
    #[arg(long, value_name = "D", default_value = "5", value_parser = duration, allow_negative_numbers = true)]
    grace: Duration,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    pub words: Vec<OsString>,
}

impl ProgramArgs {
    pub fn program(&self) -> Program<'_> {
        Program { words: &self.words, grace: self.grace }
    }
}

/// Runs `job` on the file or server that FILE names.
pub fn with_keys<T>(options: &Options, file: &OsStr, job: impl FnOnce(&mut Keys) -> Result<T>) -> Result<T> {
    job(&mut Keys::new(&|| options.target(file), (!remote::is_server(file)).then_some(Path::new(file)))?)
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    Some(seconds(text)?).filter(|duration| *duration <= LONGEST).ok_or("give no more than 100 years")
}

pub fn duration_above_zero(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|duration| !duration.is_zero()).ok_or("give a length of time above 0")
}
