//! `rkv completions`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Print the completion script for a shell
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
