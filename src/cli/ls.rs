//! `rkv ls`.

use super::Status;
use super::options::Options;
use crate::error::{Error, Result};

/// List keys with their type, length, time left and a preview
#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Options) -> Result<Status> {
        Err(Error::usage("not built yet"))
    }
}
