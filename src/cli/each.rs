//! `rkv each`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Run a command for each line or CSV record of stdin, as one transaction
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
