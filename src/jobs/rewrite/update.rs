//! A value, passed through a program.
//!
//! Updates of one key take turns under a lease, so each runs its program once. Other writers know
//! nothing of that lease. If one of them changes the key during a run, the program runs again.

use std::time::{Duration, Instant};

use rustix::event::PollFd;

use super::{Original, Rules};
use crate::error::{Error, Result};
use crate::jobs::lease::Lease;
use crate::jobs::run::{self, Plumbing, Supervisor, Tap};
use crate::jobs::{Ending, Keys, Program};
use crate::limits::VALUE_BYTES;
use crate::sys::{poll, process};

/// On a server, how long the others wait if the machine that runs the program is lost.
const LEASE: Duration = Duration::from_secs(10);
/// Without a limit, a program that itself changes the key would run for ever.
const MOST_RUNS: u32 = 100;

pub struct Update<'a> {
    pub key: &'a [u8],
    pub program: Program<'a>,
    /// What the program gets if the key is missing.
    pub default: Option<&'a [u8]>,
    pub rules: Rules,
    /// How long others may keep it from storing; `None` is without limit.
    pub patience: Option<Duration>,
}

/// Only the first has changed anything.
pub enum Outcome {
    Stored,
    Failed(Ending),
    /// Other updates had the key until patience ran out.
    NoTurn,
    /// Another writer changed the key during each of this many runs.
    Overtaken(u32),
}

impl Update<'_> {
    pub fn run(&self, keys: &mut Keys) -> Result<Outcome> {
        let start = Instant::now();
        let Some(mut lease) = self.take_turn(keys)? else {
            return Ok(Outcome::NoTurn);
        };
        let mut supervisor = Supervisor::new()?;
        let outcome = self.run_until_stored(keys, &mut supervisor, &mut lease, start);
        if !matches!(outcome, Ok(Outcome::Failed(Ending::LeaseLost))) {
            // A key that cannot be deleted lapses, and the outcome stands either way.
            let _ = supervisor.insist(|| lease.release(keys));
        }
        outcome
    }

    fn take_turn(&self, keys: &mut Keys) -> Result<Option<Lease>> {
        let names = [[self.key, b":updating"].concat()];
        let take = |keys: &mut Keys| Lease::try_take(keys, &names[0], &names[0], LEASE);
        run::wait_for_lease(keys, &names, "update", self.patience, take)
    }

    fn run_until_stored(
        &self,
        keys: &mut Keys,
        supervisor: &mut Supervisor,
        lease: &mut Lease,
        start: Instant,
    ) -> Result<Outcome> {
        let mut runs = 0;
        loop {
            let original = supervisor.insist(|| Original::read(keys, self.key))?;
            let input = self.default.filter(|_| original == Original::Missing).unwrap_or(original.bytes());
            let cannot = |error| Error::unusable(format_args!("cannot connect to the program: {error}"));
            let (tap, stdout) = Tap::new().map_err(cannot)?;
            let (mut command, mut output) = (self.program.command(), Output { tap, bytes: Vec::new() });
            command.stdin(process::input_of(input).map_err(cannot)?).stdout(stdout);
            let ending = supervisor.run(keys, lease, command, self.program.limits(), &mut output);
            if !ending.is_success() && !output.is_too_long() {
                return Ok(Outcome::Failed(ending));
            }
            if let Some(signal) = output.read_to_end(supervisor) {
                return Ok(Outcome::Failed(Ending::Interrupted(signal, None)));
            }
            let value = original.successor(&output.bytes, self.rules)?;
            match original.replace(keys, self.key, &value) {
                Ok(true) => return Ok(Outcome::Stored),
                Ok(false) => runs += 1,
                Err(Error::Interrupted(signal)) => {
                    supervisor.attend();
                    return Ok(Outcome::Failed(Ending::Interrupted(signal, None)));
                }
                Err(error) => return Err(error),
            }
            if runs == MOST_RUNS || self.patience.is_some_and(|patience| start.elapsed() >= patience) {
                return Ok(Outcome::Overtaken(runs));
            }
        }
    }
}

/// The program's stdout.
struct Output {
    tap: Tap,
    bytes: Vec<u8>,
}

impl Output {
    /// The one byte over may be a final newline.
    fn is_too_long(&self) -> bool {
        self.bytes.len() > VALUE_BYTES + 1
    }

    /// Reads until every writer has gone, as a pipeline would: the program may have left its last
    /// words to a child. Returns the signal that ended the wait, if one did.
    fn read_to_end(&mut self, supervisor: &mut Supervisor) -> Option<i32> {
        loop {
            let signal = supervisor.attend();
            let Some(pipe) = self.tap.interest().filter(|_| signal.is_none()) else {
                return signal;
            };
            poll::wait(&mut Vec::from_iter(supervisor.interests().chain([pipe])), Duration::MAX);
            self.pump();
        }
    }
}

impl Plumbing for Output {
    fn interests(&self) -> Vec<PollFd<'_>> {
        self.tap.interest().into_iter().collect()
    }

    fn pump(&mut self) {
        self.tap.read(&mut self.bytes);
        if self.is_too_long() {
            self.tap.close();
        }
    }
}
