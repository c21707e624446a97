//! Blocking commands on a file.

use std::time::{Duration, Instant};

use super::batch::{Batch, Line};
use super::file::FileTarget;
use super::target::{OnError, Outcome};
use crate::commands::Wait;
use crate::error::Result;
use crate::reply::Replies;
use crate::store::waiters::Watcher;
use crate::sys::signals;

/// After a change that brought it nothing, a waiter rests this many times as long as looking
/// took, so that a busy file does not keep it busy too.
const REST_FACTOR: u32 = 20;
/// One commit is several changes to the file, so this many looks in a row go without a rest.
const EAGER_LOOKS: u32 = 16;
/// A sleep this long ends a row of looks.
const QUIET: Duration = Duration::from_millis(10);
const LONGEST_REST: Duration = Duration::from_millis(2);

impl FileTarget {
    /// Tries a blocking command again whenever the file changes. Nothing is open in between.
    pub(super) fn wait(
        &mut self,
        line: Line,
        wait: Wait,
        on_error: OnError,
        out: &mut Replies,
    ) -> Result<Outcome> {
        let start = Instant::now();
        let mut retry = Batch::default();
        match wait.retry_args {
            Some(args) => retry.push(line.place(), &[vec![line.command()?.name.into()], args].concat())?,
            None => retry.add(line),
        }
        let (mut watcher, mut looks_in_a_row) = (Watcher::new(&self.database.path), 0u32);
        loop {
            let looking = Instant::now();
            watcher.arm();
            let (still_waiting, outcome) = self.run_some(&mut retry.lines(), on_error, out)?;
            if still_waiting.is_none() {
                return Ok(outcome);
            }
            if looks_in_a_row > EAGER_LOOKS {
                std::thread::sleep(LONGEST_REST.min(looking.elapsed() * REST_FACTOR));
            }
            signals::check()?;
            match wait.timeout.map_or(Some(Duration::MAX), |timeout| timeout.checked_sub(start.elapsed())) {
                Some(left) => watcher.wait(left),
                None => return out.nil_array().map(|()| outcome),
            }
            looks_in_a_row = if looking.elapsed() > QUIET { 0 } else { looks_in_a_row.saturating_add(1) };
            signals::check()?;
        }
    }
}
