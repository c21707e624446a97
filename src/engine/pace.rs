//! How much of a stream's backlog one commit takes.
//!
//! A commit of scattered keys rewrites much of the file however few they are, so large steps are
//! far cheaper than small ones. But replies, and other writers, wait for the step to end.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::store::Reader;

/// How long a step should run, which leaves the rest of a second for its commit.
const AIM: Duration = Duration::from_millis(600);
/// A sorted step cannot end early, so it is given up if it runs this long.
const LIMIT: Duration = Duration::from_secs(1);
/// A step gets this long even if another writer is waiting, so that a stream always moves on.
const LEAST: Duration = Duration::from_millis(25);
/// Asking whether a writer waits is a system call, so it is asked this often at most.
const LOOK_EVERY: Duration = Duration::from_millis(2);
const FIRST_LINES: usize = 1 << 15;
const MOST_GROWTH: f64 = 16.0;

/// How many lines the next sorted step may take.
#[derive(Debug, Clone, Copy)]
pub struct Pace(pub usize);

impl Default for Pace {
    fn default() -> Self {
        Self(FIRST_LINES)
    }
}

impl Pace {
    /// Learns from a step that left lines behind, or took too long.
    pub fn adjust(&mut self, lines: usize, took: Duration, has_backlog: bool) {
        if has_backlog || took > AIM {
            self.0 = (lines as f64 * AIM.div_duration_f64(took).min(MOST_GROWTH)) as usize;
        }
    }
}

/// Says when a step has had its time.
pub struct StepClock {
    start: Instant,
    limit: Duration,
    next_look: Duration,
}

impl StepClock {
    pub fn for_lines_in_order() -> Self {
        Self { start: Instant::now(), limit: AIM, next_look: LEAST }
    }

    pub fn for_sorted_lines() -> Self {
        Self { limit: LIMIT, ..Self::for_lines_in_order() }
    }

    #[inline]
    pub fn is_up(&mut self, db: &Reader) -> Result<bool> {
        let elapsed = self.start.elapsed();
        if elapsed < self.next_look {
            return Ok(false);
        }
        self.next_look = elapsed + LOOK_EVERY;
        Ok(elapsed > self.limit || db.has_queue()?)
    }
}
