//! `rkv check`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Verify the whole file and name what is damaged
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
