//! The subcommands for locks, caches, queues and rate limits, and the others that run a program.

mod arguments;
mod cache;
pub mod edit;
mod enqueue;
mod env;
mod exit_status;
mod limit;
mod lock;
mod queue;
pub mod update;
mod work;

use crate::cli::options::Options;
use crate::cli::status::Status;
use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Job {
    Lock(lock::Args),
    Cache(cache::Args),
    Enqueue(enqueue::Args),
    Work(work::Args),
    Queue(queue::Args),
    Limit(limit::Args),
    Env(env::Args),
}

impl Job {
    pub fn run(self, options: &Options) -> Result<Status> {
        match self {
            Self::Lock(args) => args.run(options),
            Self::Cache(args) => args.run(options),
            Self::Enqueue(args) => args.run(options),
            Self::Work(args) => args.run(options),
            Self::Queue(args) => args.run(options),
            Self::Limit(args) => args.run(options),
            Self::Env(args) => args.run(options),
        }
    }
}
