//! Exit statuses that are not errors.

use crate::engine::Outcome;

/// How a run ended, when it has nothing more to say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Status(pub u8);

impl Status {
    pub const DONE: Self = Self(0);
    pub const NO: Self = Self(1);
    /// The errors have been reported.
    pub const FAILED: Self = Self(2);

    /// The status of a script, or of one step of a stream.
    pub fn of(outcome: &Outcome) -> Self {
        if outcome.stopped.is_some() || outcome.skipped > 0 { Self::FAILED } else { Self::DONE }
    }
}
