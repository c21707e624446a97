//! A file as a target.

use std::time::{Duration, Instant};

use super::batch::Lines;
use super::script::Script;
use super::session::{Run, Session};
use super::target::{Failure, OnError, Outcome, Target};
use crate::commands::Wait;
use crate::error::{Error, LineOrigin, Result};
use crate::reply::Replies;
use crate::spill::spool::Spool;
use crate::store::{Database, DbIndex, Intent};

/// A step stops taking commands after this long, which leaves time to commit within 50 ms.
const STEP_TIME: Duration = Duration::from_millis(25);
/// Or once it has touched this much of the file, since scattered keys are slower to commit than to run.
const STEP_BYTES: usize = 6 << 20;

pub struct FileTarget {
    pub database: Database,
    session: Session,
    queue: Spool,
    step_time: Duration,
}

impl FileTarget {
    pub fn new(database: Database, db: DbIndex) -> Self {
        Self { database, session: Session::on(db), queue: Spool::default(), step_time: STEP_TIME }
    }

    /// Runs `work` as one transaction. If it fails, the session and `out` are as they were.
    fn transact<T>(
        &mut self,
        intent: Intent,
        on_error: OnError,
        out: &mut Replies,
        mut work: impl FnMut(&mut Run) -> Result<T>,
    ) -> Result<(T, Outcome)> {
        if self.open_multi().is_none() {
            self.queue.truncate(0);
        }
        let (mark, queued) = (out.mark(), self.queue.len());
        let result = self.database.transact(intent, |db| {
            out.rewind(mark);
            self.queue.truncate(queued);
            let mut run = Run::new(db, self.session.clone(), &mut self.queue, out, on_error);
            Ok((work(&mut run)?, run.finish()))
        });
        let done = result.inspect_err(|_| {
            out.rewind(mark);
            self.queue.truncate(queued);
        })?;
        let (value, (session, outcome)) = done.value;
        self.session = session;
        Ok((value, Outcome { wrote: done.wrote, took_data: done.wrote && outcome.took_data, ..outcome }))
    }

    /// Runs lines until the step is full or one would wait. A first line that would wait is taken,
    /// and its wish returned.
    pub(super) fn run_some(
        &mut self,
        lines: &mut Lines,
        on_error: OnError,
        out: &mut Replies,
    ) -> Result<(Option<Wait>, Outcome)> {
        let (mut limit, mut stopped, step_time) = (usize::MAX, None, self.step_time);
        while limit > 0 {
            let mut taken = 0;
            let result = self.transact(Intent::TryReading, on_error, out, |run| {
                taken = 0;
                let start = Instant::now();
                for line in lines.clone().take(limit) {
                    let mark = run.out.mark();
                    if let Some(wait) = run.line(line)? {
                        run.out.rewind(mark);
                        let is_first = taken == 0;
                        taken += usize::from(is_first);
                        return Ok(is_first.then_some(wait));
                    }
                    taken += 1;
                    let is_full = || run.buffered_bytes() > STEP_BYTES || start.elapsed() > step_time;
                    if run.outcome.quit || stopped.is_none() && is_full() {
                        break;
                    }
                }
                Ok(None)
            });
            match result {
                // The failure may have been halfway through EXEC, so run what came before it afresh.
                Err(Error::Line(place, error)) => (limit, stopped) = (taken, Some(Failure { place, error })),
                Err(error) => return Err(error),
                Ok((wait, outcome)) => {
                    let stopped = stopped.filter(|_| taken == limit && wait.is_none());
                    lines.nth(taken - 1 + usize::from(stopped.is_some()));
                    return Ok((wait, Outcome { stopped, ..outcome }));
                }
            }
        }
        lines.next();
        Ok((None, Outcome { stopped, ..Outcome::default() }))
    }
}

impl Target for FileTarget {
    fn script(&mut self, script: &Script, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        let intent = if script.is_long_write() { Intent::Write } else { Intent::TryReading };
        let result = self.transact(intent, on_error, out, |run| {
            run.script(script)?;
            match run.open_multi().map(Failure::unfinished_multi) {
                Some(Failure { place, error }) if on_error == OnError::Stop => Err(Error::Line(place, error)),
                unfinished => Ok(unfinished),
            }
        });
        match result {
            Ok((stopped, outcome)) => Ok(Outcome { stopped, ..outcome }),
            Err(Error::Line(place, error)) => {
                Ok(Outcome { stopped: Some(Failure { place, error }), ..Outcome::default() })
            }
            Err(error) => Err(error),
        }
    }

    fn step(&mut self, lines: &mut Lines, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        let Some(first) = lines.clone().next() else {
            return Ok(Outcome::default());
        };
        match self.run_some(lines, on_error, out)? {
            (None, outcome) => Ok(outcome),
            (Some(wait), Outcome { wrote, .. }) => {
                let outcome = self.wait(first, wait, on_error, out)?;
                Ok(Outcome { wrote: wrote || outcome.wrote, ..outcome })
            }
        }
    }

    fn selected(&self) -> DbIndex {
        self.session.db
    }

    fn open_multi(&self) -> Option<LineOrigin> {
        self.session.multi.opened_at()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Batch;

    #[test]
    fn a_step_ends_once_it_has_touched_its_share_of_the_file() {
        let value = vec![b'x'; STEP_BYTES / 10];
        let mut batch = Batch::default();
        for key in 0..30 {
            batch.push(LineOrigin::default(), &[b"set", key.to_string().as_bytes(), &value]).unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        let database = Database::new(folder.path().join("db"));
        let mut target =
            FileTarget { step_time: Duration::MAX, ..FileTarget::new(database, DbIndex::default()) };

        let mut lines = batch.lines();
        target.step(&mut lines, OnError::Stop, &mut Replies::default()).unwrap();
        let committed = target.database.read(|db| db.key_count()).unwrap();
        // The buffer counts its own overhead too, so fewer than ten values may fill it.
        assert!((5..=10).contains(&committed), "{committed} lines in one step");
        assert_eq!(committed + lines.count() as u64, 30);
    }
}
