//! The subcommands for locks, caches, queues and rate limits.

mod cache;
mod limit;
mod lock;
mod work;

use crate::cli::Status;
use crate::cli::options::Options;
use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub enum Job {
    Lock(lock::Args),
    Cache(cache::Args),
    Work(work::Args),
    Limit(limit::Args),
}

impl Job {
    pub fn run(self, options: &Options) -> Result<Status> {
        match self {
            Self::Lock(args) => args.run(options),
            Self::Cache(args) => args.run(options),
            Self::Work(args) => args.run(options),
            Self::Limit(args) => args.run(options),
        }
    }
}
