//! Waiting for a turn: in line on a file, and by looking again and again on a server.

use std::time::{Duration, Instant};

use rustix::event::PollFd;

use super::Keys;
use super::keys::Words;
use crate::error::Result;
use crate::store::waiters::Waiter;
use crate::sys::{poll, signals};

/// A caller whose patience has run out gives those ahead of it this long, then tries out of turn.
/// They may be suspended, and a thing that is free must not be reported as taken.
const COURTESY: Duration = Duration::from_millis(100);

/// Pauses between looks at a key: short at first, and uneven, so that waiters spread out.
#[derive(Default)]
pub(super) struct Backoff(Duration);

impl Backoff {
    const SHORTEST: Duration = Duration::from_millis(1);
    const LONGEST: Duration = Duration::from_millis(100);

    pub fn next_pause(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(Self::SHORTEST, Self::LONGEST);
        self.0.mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

pub(super) enum Wait {
    InLine(Waiter),
    Polling(Backoff),
}

/// What came of one try.
pub(super) enum Try<T> {
    Done(T),
    /// Try again after this long, or sooner if a key changes.
    Later(Duration),
}

impl Wait {
    /// Wakes when one of `watched` is written. Its line is that of the first key and `purpose`.
    pub fn new(keys: &Keys, watched: Words, purpose: &str) -> Self {
        match keys.path {
            Some(path) => {
                Self::InLine(Waiter::new(path, keys.db(), watched).in_line(&watched[..1], purpose.as_bytes()))
            }
            None => Self::Polling(Backoff::default()),
        }
    }

    pub fn has_turn(&mut self) -> bool {
        match self {
            Self::InLine(waiter) => waiter.has_turn(),
            Self::Polling(_) => true,
        }
    }

    pub fn sleep(&mut self, limit: Duration, also: &[PollFd]) {
        match self {
            Self::InLine(waiter) => waiter.sleep(limit, also),
            Self::Polling(backoff) => _ = poll::wait(&mut also.to_vec(), limit.min(backoff.next_pause())),
        }
    }

    /// Tries whenever it is this caller's turn, for `patience` or without limit.
    pub fn until<T>(
        self,
        patience: Option<Duration>,
        mut attempt: impl FnMut() -> Result<Try<T>>,
    ) -> Result<Option<T>> {
        self.at_each_waking(
            patience,
            |may_try| if may_try { attempt() } else { Ok(Try::Later(Duration::MAX)) },
        )
    }

    /// As [`Self::until`], but `act` is also called out of turn, and is told whether it may try.
    pub fn at_each_waking<T>(
        mut self,
        patience: Option<Duration>,
        mut act: impl FnMut(bool) -> Result<Try<T>>,
    ) -> Result<Option<T>> {
        let start = Instant::now();
        loop {
            let has_turn = self.has_turn();
            let limit = patience.map(|patience| if has_turn { patience } else { patience.max(COURTESY) });
            let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(start.elapsed()));
            let pause = match act(has_turn || left.is_zero())? {
                Try::Done(value) => return Ok(Some(value)),
                Try::Later(pause) => pause,
            };
            // A write that was refused has left signals held back.
            signals::resume()?;
            if left.is_zero() {
                return Ok(None);
            }
            self.sleep(pause.min(left), &[]);
        }
    }
}
