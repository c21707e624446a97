//! A program's output, stored under a key.

mod capture;
mod entry;

use std::time::Duration;

use self::capture::{Capture, Printing};
use self::entry::{Entry, Failure};
use super::lease::Lease;
use super::run::{Supervisor, wait_for_lease};
use super::{Ending, Keys, Program, millis, shell_status};
use crate::error::{Error, Result};
use crate::limits::VALUE_BYTES;
use crate::store::Millis;
use crate::sys::process;

/// On a server, how long the others wait if the machine that runs the program is lost.
const LEASE: Duration = Duration::from_secs(10);

pub struct Cache<'a> {
    pub key: &'a [u8],
    pub program: Program<'a>,
    /// A hash of everything that the output depends on.
    pub command: u128,
    /// Whether output that another command made will do.
    pub by_key: bool,
    pub ttl: Duration,
    /// How long past the ttl old output is served while it is refreshed.
    pub stale: Duration,
    /// How long past the ttl old output is served if the program fails.
    pub stale_if_error: Duration,
    pub refresh: bool,
    pub prints: bool,
}

pub struct Answer {
    /// What is yet to be printed.
    pub output: Vec<u8>,
    pub source: Source,
}

pub enum Source {
    Stored,
    /// The error says why the output of a run that succeeded could not be kept.
    Ran(Ending, Option<Error>),
    /// The run that this call waited for failed, with this status.
    OthersFailure(u8),
    /// Old output stands in for a run that failed.
    StaleAfterError,
}

/// How a wait for the right to run the program ends.
enum Turn {
    Mine(Box<Lease>),
    Needless(Answer),
}

/// What a call knew when it first looked.
struct Arrival {
    time: Millis,
    failed_run: Option<String>,
}

impl Cache<'_> {
    pub fn get_or_run(&self, keys: &mut Keys) -> Result<Answer> {
        // Even a refresh reads the key, to find a wrong type before the program runs.
        let (entry, now) = entry::read(keys, self.key)?;
        if let Some(entry) = entry.filter(|entry| !self.refresh && self.suits(entry, now, self.stale)) {
            if !self.suits(&entry, now, Duration::ZERO) {
                self.refresh_in_background(keys, now);
            }
            return Ok(Answer { output: entry.output, source: Source::Stored });
        }
        let arrival = self.arrival(keys, now)?;
        let turn =
            wait_for_lease(keys, &[self.lease_key()], "cache", None, |keys| self.try_turn(keys, &arrival));
        match turn?.ok_or_else(super::keys::unexpected)? {
            Turn::Needless(answer) => Ok(answer),
            Turn::Mine(lease) => self.fill(keys, *lease, &arrival, self.prints),
        }
    }

    fn arrival(&self, keys: &mut Keys, time: Millis) -> Result<Arrival> {
        Ok(Arrival { time, failed_run: entry::read_failure(keys, self.key)?.map(|failure| failure.run) })
    }

    fn lease_key(&self) -> Vec<u8> {
        [self.key, b":filling"].concat()
    }

    /// Whether the entry is this command's, and is at most `overdue` past the ttl.
    fn suits(&self, entry: &Entry, now: Millis, overdue: Duration) -> bool {
        match entry.origin {
            // An entry from the future comes from a clock that was wrong, and its age is unknown.
            Some((command, made)) => {
                (self.by_key || command == self.command)
                    && (0..millis(self.ttl + overdue)).contains(&now.saturating_sub(made))
            }
            None => self.by_key,
        }
    }

    fn try_turn(&self, keys: &mut Keys, arrival: &Arrival) -> Result<Option<Turn>> {
        if let Some(answer) = self.left_by_another(keys, arrival)? {
            return Ok(Some(Turn::Needless(answer)));
        }
        let lease = Lease::try_take(keys, &self.lease_key(), &self.lease_key(), LEASE)?;
        Ok(lease.map(|lease| Turn::Mine(Box::new(lease))))
    }

    /// The output or the failure of a run that has ended since this call arrived.
    fn left_by_another(&self, keys: &mut Keys, arrival: &Arrival) -> Result<Option<Answer>> {
        if self.refresh {
            return Ok(None);
        }
        let (entry, now) = entry::read(keys, self.key)?;
        if let Some(entry) = entry.filter(|entry| self.suits(entry, now, Duration::ZERO)) {
            return Ok(Some(Answer { output: entry.output, source: Source::Stored }));
        }
        let is_news = |failure: &Failure| {
            Some(&failure.run) != arrival.failed_run.as_ref()
                && (self.by_key || failure.command == self.command)
        };
        let Some(Failure { status, output, .. }) = entry::read_failure(keys, self.key)?.filter(is_news)
        else {
            return Ok(None);
        };
        Ok(Some(match self.fallback(keys, arrival)? {
            Some(output) => Answer { output, source: Source::StaleAfterError },
            None => Answer { output, source: Source::OthersFailure(status) },
        }))
    }

    /// The old output that may stand in for a run that fails.
    fn fallback(&self, keys: &mut Keys, arrival: &Arrival) -> Result<Option<Vec<u8>>> {
        if self.stale_if_error.is_zero() {
            return Ok(None);
        }
        let (entry, _) = entry::read(keys, self.key)?;
        Ok(entry
            .filter(|entry| self.suits(entry, arrival.time, self.stale_if_error))
            .map(|entry| entry.output))
    }

    /// Nobody hears of a failure here: the entry stays stale, and the next call tries again.
    fn refresh_in_background(&self, keys: &Keys, now: Millis) {
        let refresh = || {
            let keys = &mut keys.reconnect()?;
            let arrival = self.arrival(keys, now)?;
            match self.try_turn(keys, &arrival)? {
                Some(Turn::Mine(lease)) => self.fill(keys, *lease, &arrival, false).map(drop),
                _ => Ok(()),
            }
        };
        let _ = process::detach(&[], || _ = refresh());
    }

    fn fill(&self, keys: &mut Keys, mut lease: Lease, arrival: &Arrival, prints: bool) -> Result<Answer> {
        let mut supervisor = Supervisor::new()?;
        let answer = self.run(keys, &mut supervisor, &mut lease, arrival, prints);
        if !matches!(answer, Ok(Answer { source: Source::Ran(Ending::LeaseLost, _), .. })) {
            // A key that cannot be deleted lapses, and the answer is good either way.
            let _ = supervisor.insist(|| lease.release(keys));
        }
        answer
    }

    fn run(
        &self,
        keys: &mut Keys,
        supervisor: &mut Supervisor,
        lease: &mut Lease,
        arrival: &Arrival,
        prints: bool,
    ) -> Result<Answer> {
        // The last holder may have finished between the look and the taking of the lease.
        if let Some(answer) = supervisor.insist(|| self.left_by_another(keys, arrival))? {
            return Ok(answer);
        }
        let fallback = supervisor.insist(|| self.fallback(keys, arrival))?;
        let printing = match fallback {
            Some(_) => Printing::HeldBack,
            None => Printing::AsItComes,
        };
        let (mut capture, stdout) = Capture::new(if prints { printing } else { Printing::Never })
            .map_err(|error| Error::unusable(format_args!("cannot read the program's output: {error}")))?;
        let mut command = self.program.command();
        command.stdout(stdout);
        let ending = supervisor.run(keys, lease, command, self.program.limits(), &mut capture);
        capture.finish(supervisor);
        let not_stored = supervisor.insist(|| self.record(keys, &ending, capture.whole())).err();
        let has_failed = !ending.is_success() && matches!(ending, Ending::Exited(_) | Ending::NotStarted(_));
        Ok(match fallback.filter(|_| has_failed && (!prints || capture.is_held_back())) {
            Some(output) => Answer { output, source: Source::StaleAfterError },
            // A caller that has been told to stop must not wait for a slow reader.
            None if matches!(ending, Ending::Interrupted(..)) => {
                Answer { output: Vec::new(), source: Source::Ran(ending, None) }
            }
            None => {
                let not_stored = not_stored.filter(|_| ending.is_success());
                Answer { output: capture.into_unprinted(), source: Source::Ran(ending, not_stored) }
            }
        })
    }

    /// Stores what came of a run that ended by itself. After any other, the next waiter runs the program.
    fn record(&self, keys: &mut Keys, ending: &Ending, output: Option<&[u8]>) -> Result {
        match (ending, output) {
            (Ending::Exited(status), output) if !status.success() => entry::store_failure(
                keys,
                self.key,
                self.command,
                shell_status(*status),
                output.unwrap_or_default(),
            ),
            (Ending::Exited(_), Some(output)) => {
                if !self.by_key && !self.refresh {
                    entry::refuse_if_foreign(keys, self.key)?;
                }
                let lifetime = millis(self.ttl + self.stale.max(self.stale_if_error));
                entry::store(keys, self.key, self.command, output, lifetime)
            }
            (Ending::Exited(_), None) => {
                Err(Error::usage(format_args!("a value may be {} MB at most", VALUE_BYTES >> 20)))
            }
            _ => Ok(()),
        }
    }
}
