//! Locks, caches, queues and rate limits, built from ordinary commands. docs/jobs.md names their keys.

pub mod cache;
mod child;
mod keys;
mod lease;
pub mod limit;
pub mod lock;
mod relay;
mod turn;
pub mod work;

use std::time::Duration;

pub use child::Ending;
pub use keys::Keys;

/// Pauses between looks at a key: short at first, and uneven, so that waiters spread out.
#[derive(Default)]
struct Backoff(Duration);

impl Backoff {
    const SHORTEST: Duration = Duration::from_millis(1);
    const LONGEST: Duration = Duration::from_millis(100);

    fn pause(&mut self) {
        self.0 = (self.0 * 2).clamp(Self::SHORTEST, Self::LONGEST);
        std::thread::sleep(self.0.mul_f64(0.5 + fastrand::f64() / 2.0));
    }
}

/// Whole milliseconds, rounded up.
fn millis(duration: Duration) -> i64 {
    duration.as_nanos().div_ceil(1_000_000) as i64
}

/// A name that no other process will pick.
fn unique_id() -> String {
    use std::hash::{BuildHasher, RandomState};
    // std seeds this from the system, so clones of one machine differ too.
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}
