//! A file as a target.

use std::time::Instant;

use super::batch::{Line, Lines};
use super::locality::is_scattered;
use super::pace::{Pace, StepClock};
use super::script::{SAMPLE_LINES, Script};
use super::session::{Run, Session};
use super::target::{Failure, OnError, Outcome, Target};
use crate::commands::{Command, Wait};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::Replies;
use crate::spill::spool::Spool;
use crate::store::{Database, DbIndex, Intent};

pub struct FileTarget {
    pub database: Database,
    session: Session,
    queue: Spool,
    pace: Pace,
}

impl FileTarget {
    pub fn new(database: Database, db: DbIndex) -> Self {
        Self { database, session: Session::on(db), queue: Spool::default(), pace: Pace::default() }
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

    /// Runs a backlog of scattered keys as a script would, sorted. `None` if there is none, or if
    /// the step was given up: only the whole of it is a prefix of the input.
    fn run_sorted(
        &mut self,
        lines: &mut Lines,
        on_error: OnError,
        out: &mut Replies,
    ) -> Result<Option<Outcome>> {
        let mut limit = if self.open_multi().is_none() { self.pace.0 } else { 0 };
        loop {
            let start = Instant::now();
            let never_waits = |line: &Line| !line.known_command().is_some_and(Command::may_block);
            let count = lines.clone().take(limit).take_while(never_waits).count();
            if count < SAMPLE_LINES || !is_scattered(lines.clone()) {
                return Ok(None);
            }
            let (taken, rest) = lines.split_at(count);
            let mut script = Script::sorting();
            script.push(&taken).and_then(|()| script.finish())?;
            let mut is_given_up = false;
            let result = self.transact(intent_for(&script), on_error, out, |run| {
                let mut clock = StepClock::for_sorted_lines();
                run.script_unless(&script, &mut |run| {
                    is_given_up = run.is_out_of_time(&mut clock)?;
                    if is_given_up { Err(Error::Busy("the step was given up".to_owned())) } else { Ok(()) }
                })
            });
            match result {
                Ok(((), outcome)) => {
                    self.pace.adjust(count, start.elapsed(), count == limit);
                    *lines = rest;
                    return Ok(Some(outcome));
                }
                // Commit what comes before the line that fails. A later step will meet it again.
                Err(Error::Line(place, _)) => {
                    limit = taken.clone().position(|line| line.place() == place).unwrap_or(0)
                }
                Err(_) if is_given_up => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    /// Runs lines until the step is full or one would wait. A first line that would wait is taken,
    /// and its wish returned.
    pub(super) fn run_some(
        &mut self,
        lines: &mut Lines,
        on_error: OnError,
        out: &mut Replies,
    ) -> Result<(Option<Wait>, Outcome)> {
        let (mut limit, mut stopped, start) = (usize::MAX, None, Instant::now());
        while limit > 0 {
            let mut taken = 0;
            let result = self.transact(Intent::TryReading, on_error, out, |run| {
                taken = 0;
                let mut clock = StepClock::for_lines_in_order();
                for line in lines.clone().take(limit) {
                    let mark = run.out.mark();
                    if let Some(wait) = run.line(line)? {
                        run.out.rewind(mark);
                        let is_first = taken == 0;
                        taken += usize::from(is_first);
                        return Ok(is_first.then_some(wait));
                    }
                    taken += 1;
                    if run.outcome.quit || stopped.is_none() && run.is_out_of_time(&mut clock)? {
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
                    self.pace.adjust(taken, start.elapsed(), !lines.is_empty());
                    return Ok((wait, Outcome { stopped, ..outcome }));
                }
            }
        }
        lines.next();
        Ok((None, Outcome { stopped, ..Outcome::default() }))
    }
}

fn intent_for(script: &Script) -> Intent {
    if script.is_long_write() { Intent::Write } else { Intent::TryReading }
}

impl Target for FileTarget {
    fn script(&mut self, script: &Script, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        let result = self.transact(intent_for(script), on_error, out, |run| {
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
        if let Some(outcome) = self.run_sorted(lines, on_error, out)? {
            return Ok(outcome);
        }
        self.yield_to_waiters(first)?;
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
