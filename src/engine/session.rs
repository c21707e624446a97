//! Runs lines inside a transaction, and keeps what outlives one: SELECT, MULTI and WATCH.

use super::batch::{Line, Lines, Words};
use super::multi::{Action, Multi};
use super::pace::StepClock;
use super::script::{Script, Sorted, Stretch};
use super::target::{OnError, Outcome};
use crate::commands::{Args, Command, Wait};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::{Reorder, Replies};
use crate::spill::spool::Spool;
use crate::store::{DbIndex, Fingerprint, WorkOrder, Writer};
use crate::sys::signals;

const LINES_BETWEEN_CHECKS: u64 = 64;

/// Cheap to clone, so that a transaction that starts again can start from the same state.
#[derive(Debug, Clone, Default)]
pub(super) struct Session {
    pub db: DbIndex,
    pub multi: Multi,
    /// Where the lines of the latest MULTI start in the queue.
    block_start: u64,
    /// Another process's writes show as a changed fingerprint.
    watched: Vec<(DbIndex, Vec<u8>, Fingerprint)>,
    /// Whether an earlier transaction of this session wrote a watched key.
    wrote_watched: bool,
}

impl Session {
    pub fn on(db: DbIndex) -> Self {
        Self { db, ..Self::default() }
    }
}

/// One attempt at one transaction.
pub(super) struct Run<'r, 't> {
    db: &'r mut Writer<'t>,
    session: Session,
    /// The lines that MULTI has queued. What was there at the start stays, for another attempt.
    queue: &'r mut Spool,
    queue_floor: u64,
    pub out: &'r mut Replies,
    on_error: OnError,
    pub outcome: Outcome,
}

impl<'r, 't> Run<'r, 't> {
    pub fn new(
        db: &'r mut Writer<'t>,
        session: Session,
        queue: &'r mut Spool,
        out: &'r mut Replies,
        on_error: OnError,
    ) -> Self {
        db.select(session.db);
        session.watched.iter().for_each(|(index, key, _)| db.watch(*index, key));
        Self { db, session, queue_floor: queue.len(), queue, out, on_error, outcome: Outcome::default() }
    }

    pub fn finish(mut self) -> (Session, Outcome) {
        self.session.db = self.db.selected();
        self.session.wrote_watched |= self.db.has_written_watched();
        (self.session, self.outcome)
    }

    pub fn open_multi(&self) -> Option<LineOrigin> {
        self.session.multi.opened_at()
    }

    /// Whether the step that this run belongs to has had its time.
    #[inline]
    pub fn is_out_of_time(&self, clock: &mut StepClock) -> Result<bool> {
        clock.is_up(self.db)
    }

    /// Runs a line. Under [`OnError::Stop`] a failure is an [`Error::Line`].
    #[inline]
    pub fn line(&mut self, line: Line) -> Result<Option<Wait>> {
        let mark = self.out.mark();
        let result = self.dispatch(line);
        let Err(Error::Command(error)) = &result else {
            return result;
        };
        if self.on_error == OnError::Stop {
            return Err(Error::Line(line.place(), error.to_string()));
        }
        self.outcome.skipped += 1;
        self.out.rewind(mark);
        self.out.error(error, Some(line.place())).map(|()| None)
    }

    /// Runs every line, or up to QUIT. Blocking commands do not wait.
    pub fn script(&mut self, script: &Script) -> Result {
        self.script_unless(script, &mut |_| Ok(()))
    }

    /// As [`Self::script`], where `check` is called now and then, and can end the run with an error.
    pub fn script_unless(&mut self, script: &Script, check: &mut dyn FnMut(&Self) -> Result) -> Result {
        script.stretches(|stretch| {
            signals::check().and_then(|()| check(self))?;
            match stretch {
                Stretch::Sorted(lines) => self.sorted(lines, check)?,
                Stretch::InOrder(mut lines) => {
                    while let Some(line) = lines.next().filter(|_| !self.outcome.quit) {
                        self.line(line)?;
                    }
                }
            }
            Ok(!self.outcome.quit)
        })
    }

    /// Runs lines that were sorted by key, with the replies and the error of their own order.
    fn sorted(&mut self, lines: Sorted, check: &mut dyn FnMut(&Self) -> Result) -> Result {
        let mut reorder = Reorder::new(lines.lines);
        let earlier = std::mem::take(self.out);
        let mut first_failure = (u64::MAX, Ok(()));
        self.db.expect(WorkOrder::ByKey);
        let result = lines.each(|number, line| {
            if number > first_failure.0 {
                return Ok(());
            }
            match self.line(line) {
                Err(failure @ Error::Line(..)) => first_failure = (number, Err(failure)),
                other => other.and_then(|_| reorder.take(number, self.out))?,
            }
            if number % LINES_BETWEEN_CHECKS == 0 {
                check(self)?;
            }
            signals::check()
        });
        self.db.expect(WorkOrder::Any);
        let unordered = std::mem::replace(self.out, earlier);
        result.and(first_failure.1)?;
        reorder.finish(&unordered, self.out)
    }

    #[inline]
    fn dispatch(&mut self, line: Line) -> Result<Option<Wait>> {
        match self.session.multi.advance(line)? {
            Action::Run(command) => return self.command(command, line),
            Action::Queue => {
                self.queue.push(line.as_bytes())?;
                return self.out.status("QUEUED").map(|()| None);
            }
            Action::Exec(len) => return self.exec(len).map(|()| None),
            Action::Abort(error) => {
                self.discard();
                return Err(error);
            }
            Action::Begin => self.session.block_start = self.queue.len(),
            Action::Discard => self.discard(),
            Action::Select => self.db.select(Args::selected_by(&line.args())?),
            Action::Watch => self.watch(&line.args())?,
            Action::Unwatch => self.unwatch(),
            Action::Quit => self.outcome.quit = true,
        }
        self.out.ok().map(|()| None)
    }

    #[inline]
    fn command(&mut self, command: &Command, line: Line) -> Result<Option<Wait>> {
        let mut words = Words::new();
        line.args_into(&mut words);
        self.out.columns((command.columns)(&words))?;
        let reply = self.out.mark();
        let wait = command.run(self.db, &words, self.out)?;
        if !self.outcome.took_data
            && let Some(depth) = command.taken_depth(&words)
        {
            self.outcome.took_data = self.out.has_string(reply, depth)?;
        }
        Ok(wait)
    }

    fn watch(&mut self, keys: &[&[u8]]) -> Result {
        let index = self.db.selected();
        for key in keys {
            self.session.watched.push((index, key.to_vec(), self.db.fingerprint(key)?));
            self.db.watch(index, key);
        }
        Ok(())
    }

    fn discard(&mut self) {
        self.queue.truncate(self.session.block_start.max(self.queue_floor));
        self.unwatch();
    }

    fn exec(&mut self, len: u64) -> Result {
        let (is_spoiled, block) = (self.is_watch_spoiled()?, self.queued(len)?);
        self.discard();
        if is_spoiled {
            return self.out.nil_array();
        }
        self.out.array(len)?;
        self.script(&block)
    }

    /// A long block gains from sorting as much as a long script does.
    fn queued(&self, len: u64) -> Result<Script> {
        let (mut block, mut reader) = (Script::sorting(), self.queue.reader());
        reader.seek(self.session.block_start);
        for _ in 0..len {
            let start = reader.position();
            let size = u32::from_le_bytes(reader.next_array()?);
            reader.seek(start);
            block.push(&Lines::new(reader.next_bytes(size as usize)?))?;
        }
        block.finish().map(|()| block)
    }

    fn is_watch_spoiled(&mut self) -> Result<bool> {
        let mut spoiled = self.session.wrote_watched || self.db.has_written_watched();
        for (index, key, seen) in &self.session.watched {
            spoiled |= self.db.within(*index, |db| db.fingerprint(key))? != *seen;
        }
        Ok(spoiled)
    }

    fn unwatch(&mut self) {
        self.session.watched.clear();
        self.session.wrote_watched = false;
        self.db.unwatch();
    }
}
