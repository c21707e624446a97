//! `rkv purge`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// Delete the keys that match a pattern
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
