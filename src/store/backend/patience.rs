//! How long to wait for other processes.

use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::sys::signals;

/// How soon a wait notices a deferred signal.
pub const SIGNAL_CHECK: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    since: Instant,
    timeout: Duration,
}

impl Patience {
    pub fn new(timeout: Duration) -> Self {
        Self { since: Instant::now(), timeout }
    }

    /// The same timeout, counted from now.
    pub fn renewed(self) -> Self {
        Self::new(self.timeout)
    }

    /// The same timeout, or `least` if that is longer, counted from now.
    pub(super) fn at_least(self, least: Duration) -> Self {
        Self::new(self.timeout.max(least))
    }

    /// How much longer to wait, or why not to.
    pub fn left(&self) -> Result<Duration> {
        self.timeout.checked_sub(self.since.elapsed()).filter(|left| !left.is_zero()).ok_or_else(|| {
            let seconds = self.timeout.as_secs_f64();
            Error::Busy(format!("busy: another process has held it for {seconds} s (see --timeout)"))
        })
    }

    /// Pauses briefly between two tries.
    pub fn pause(&self) -> Result {
        signals::check()?;
        std::thread::sleep(self.left()?.min(self.next_pause()));
        Ok(())
    }

    pub(super) fn next_pause(&self) -> Duration {
        (self.since.elapsed() / 4).clamp(Duration::from_micros(100), SIGNAL_CHECK)
    }
}
