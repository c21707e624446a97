//! `rkv export`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Write everything out as JSON Lines, or as an RDB file
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
