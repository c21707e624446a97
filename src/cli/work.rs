//! `rkv work`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Run a program for each item of a queue
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
