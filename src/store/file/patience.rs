//! How long to wait for other processes.

use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::sys::signals;

/// How soon a wait notices a deferred signal.
pub const SIGNAL_CHECK: Duration = Duration::from_millis(20);
/// What is given to a process that should need only a moment, however short the timeout.
const A_MOMENT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    since: Instant,
    timeout: Duration,
    moment: Duration,
    heeds_signals: bool,
}

impl Patience {
    pub fn new(timeout: Duration) -> Self {
        Self { since: Instant::now(), timeout, moment: A_MOMENT, heeds_signals: true }
    }

    /// Waits for nothing at all.
    pub fn none() -> Self {
        Self { moment: Duration::ZERO, ..Self::new(Duration::ZERO) }
    }

    /// The same timeout, counted from now.
    pub fn renewed(self) -> Self {
        Self { since: Instant::now(), ..self }
    }

    /// For a lock that is only ever held briefly: renewed, and long enough for that.
    pub fn for_a_moment(self) -> Self {
        Self { timeout: self.timeout.max(self.moment), ..self.renewed() }
    }

    /// For what follows a commit, which a first signal lets finish.
    pub fn after_commit(self) -> Self {
        Self { heeds_signals: false, ..self.for_a_moment() }
    }

    /// How much longer to wait, or why not to.
    pub fn left(&self) -> Result<Duration> {
        self.timeout.checked_sub(self.since.elapsed()).filter(|left| !left.is_zero()).ok_or_else(|| {
            Error::Busy(format!("busy: another process has held it for {} s", self.timeout.as_secs_f64()))
        })
    }

    /// Fails if the wait is over.
    pub fn check(&self) -> Result {
        self.left()?;
        if self.heeds_signals { signals::check() } else { Ok(()) }
    }

    /// Pauses briefly between two tries.
    pub fn pause(&self) -> Result {
        self.check()?;
        let pause = (self.since.elapsed() / 4).clamp(Duration::from_micros(100), SIGNAL_CHECK);
        std::thread::sleep(self.left()?.min(pause));
        Ok(())
    }
}
