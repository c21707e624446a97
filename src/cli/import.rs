//! `rkv import`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Read an export or an RDB file, as one transaction
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
