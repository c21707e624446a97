//! One program at a time.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::child::{self, Plumbing};
use super::lease::{Attempt, Lease};
use super::relay::{self, OnTerm};
use super::{Backoff, Ending, Keys};
use crate::error::{Error, Result};
use crate::sys::signals;

/// A lock that this process holds.
pub struct Lock(Lease);

impl Lock {
    /// Takes the lock if it is free. If not, returns its holder, where that is known.
    pub fn try_take(keys: &mut Keys, name: &[u8], ttl: Duration) -> Result<Result<Self, Option<Vec<u8>>>> {
        let mut lease = Lease::new(name.to_vec(), ttl);
        match lease.try_take(keys)? {
            Attempt::Held(holder) => signals::resume().map(|()| Err(holder)),
            Attempt::Taken => {
                relay::install(OnTerm::PassOn);
                Ok(Ok(Self(lease)))
            }
        }
    }

    /// As [`Self::try_take`], again and again for `patience`, or without limit.
    pub fn take(
        keys: &mut Keys,
        name: &[u8],
        ttl: Duration,
        patience: Option<Duration>,
    ) -> Result<Result<Self, Option<Vec<u8>>>> {
        let (start, mut backoff) = (Instant::now(), Backoff::default());
        loop {
            let attempt = Self::try_take(keys, name, ttl)?;
            if attempt.is_ok() || patience.is_some_and(|patience| start.elapsed() >= patience) {
                return Ok(attempt);
            }
            backoff.pause();
        }
    }

    pub fn run(&mut self, keys: &mut Keys, program: &[OsString]) -> Result<Ending> {
        self.run_with(keys, program, Plumbing::None)
    }

    pub(super) fn run_with(
        &mut self,
        keys: &mut Keys,
        program: &[OsString],
        plumbing: Plumbing,
    ) -> Result<Ending> {
        match relay::stop_signal() {
            Some(signal) => Err(Error::Interrupted(signal)),
            None => child::run(keys, &mut self.0, program, plumbing),
        }
    }

    /// False if the lock had been lost.
    pub fn release(mut self, keys: &mut Keys) -> Result<bool> {
        self.0.release(keys, None, &[])
    }
}
