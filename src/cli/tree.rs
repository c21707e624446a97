//! `rkv tree`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Show keys folded by a separator, with counts
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
