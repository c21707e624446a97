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

section!(Job {
    Lock(lock::Args),
    Cache(cache::Args),
    Enqueue(enqueue::Args),
    Work(work::Args),
    Queue(queue::Args),
    Limit(limit::Args),
    Env(env::Args),
});
