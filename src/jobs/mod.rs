//! Locks, caches, queues and rate limits, built from ordinary commands. docs/jobs.md names their keys.

pub mod cache;
mod keys;
mod lease;
pub mod limit;
pub mod lock;
pub mod queue;
pub mod rewrite;
mod run;
mod wait;
pub mod work;

use std::time::Duration;

pub use keys::Keys;
pub use run::{Ending, Program, shell_status};

/// Whole milliseconds, rounded up.
fn millis(duration: Duration) -> i64 {
    duration.as_nanos().div_ceil(1_000_000) as i64
}

/// The time from `now` until `moment`, both in milliseconds. It is zero once that has passed.
fn until(moment: i64, now: i64) -> Duration {
    Duration::from_millis(moment.saturating_sub(now).max(0) as u64)
}

/// A name that no other process will pick.
fn unique_id() -> String {
    use std::hash::{BuildHasher, RandomState};
    // std seeds this from the system, so clones of one machine differ too.
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}
