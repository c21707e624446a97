//! `rkv compact`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Sweep expired data and shrink the file
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
