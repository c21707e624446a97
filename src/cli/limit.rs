//! `rkv limit`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Exit 0 for at most COUNT calls in any SECONDS
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
