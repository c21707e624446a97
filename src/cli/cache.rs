//! `rkv cache`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Print a program's stored output, or run it and store it
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
