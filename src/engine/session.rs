//! Runs lines inside a transaction, and keeps what outlives one: SELECT, MULTI and WATCH.

use super::batch::{Line, Lines, Words};
use super::multi::{self, Admission};
use super::script::{Script, Sorted, Stretch};
use super::target::{OnError, Outcome};
use crate::commands::{Args, Control, Handler, Wait};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::{Reorder, Replies};
use crate::spill::spool::Spool;
use crate::store::{DbIndex, Fingerprint, WorkOrder, Writer};
use crate::sys::signals;

/// Cheap to clone, so that a transaction that starts again can start from the same state.
#[derive(Debug, Clone, Default)]
pub(super) struct Session {
    pub db: DbIndex,
    pub multi: Option<Multi>,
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

#[derive(Debug, Clone, Copy)]
pub(super) struct Multi {
    pub place: LineOrigin,
    /// Where its lines start in the queue.
    start: u64,
    len: u64,
    /// A command was rejected, so EXEC will refuse.
    is_doomed: bool,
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
        self.session.multi.map(|multi| multi.place)
    }

    pub fn buffered_bytes(&self) -> usize {
        self.db.buffered_bytes()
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
        script.stretches(|stretch| {
            signals::check()?;
            match stretch {
                Stretch::Sorted(lines) => self.sorted(lines)?,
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
    fn sorted(&mut self, lines: Sorted) -> Result {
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
            signals::check()
        });
        self.db.expect(WorkOrder::Any);
        let unordered = std::mem::replace(self.out, earlier);
        result.and(first_failure.1)?;
        reorder.finish(&unordered, self.out)
    }

    #[inline]
    fn dispatch(&mut self, line: Line) -> Result<Option<Wait>> {
        let command = match multi::admit(line, self.session.multi.as_mut().map(|open| &mut open.is_doomed))? {
            Admission::Run(command) => command,
            Admission::Queue => return self.enqueue(line).map(|()| None),
            Admission::Abort => {
                let _ = self.discard();
                self.unwatch();
                return Err(multi::BROKEN_EXEC);
            }
        };
        let mut words = Words::new();
        line.args_into(&mut words);
        let args = &mut Args::new(command.name, &words);
        self.out.columns((command.columns)(&words))?;
        match command.handler {
            Handler::Read(handler) => handler(self.db, args, self.out)?,
            Handler::Write(handler) => handler(self.db, args, self.out)?,
            Handler::BlockingRead(handler) => return handler(self.db, args, self.out),
            Handler::BlockingWrite(handler) => return handler(self.db, args, self.out),
            Handler::Control(Control::Exec) => self.exec()?,
            Handler::Control(control) => {
                self.control(control, args, line.place()).and_then(|()| self.out.ok())?
            }
        }
        Ok(None)
    }

    fn enqueue(&mut self, line: Line) -> Result {
        self.session.multi.iter_mut().for_each(|multi| multi.len += 1);
        self.queue.push(line.as_bytes())?;
        self.out.status("QUEUED")
    }

    fn control(&mut self, control: Control, args: &mut Args, place: LineOrigin) -> Result {
        match control {
            Control::Select => self.db.select(args.db_index()?),
            Control::Multi => {
                self.session.multi = Some(Multi { place, start: self.queue.len(), len: 0, is_doomed: false })
            }
            Control::Exec | Control::Discard => self.discard()?,
            Control::Watch => {
                let index = self.db.selected();
                for key in args.rest() {
                    self.session.watched.push((index, key.to_vec(), self.db.fingerprint(key)?));
                    self.db.watch(index, key);
                }
            }
            Control::Unwatch => self.unwatch(),
            Control::Quit => self.outcome.quit = true,
        }
        Ok(())
    }

    fn discard(&mut self) -> Result {
        let multi = self.session.multi.take().ok_or(multi::NO_MULTI_TO_DISCARD)?;
        self.queue.truncate(multi.start.max(self.queue_floor));
        self.unwatch();
        Ok(())
    }

    fn exec(&mut self) -> Result {
        let multi = self.session.multi.ok_or(multi::NO_MULTI_TO_EXEC)?;
        let (is_spoiled, block) = (self.is_watch_spoiled()?, self.queued(multi)?);
        self.discard()?;
        if multi.is_doomed {
            return Err(multi::DOOMED);
        }
        if is_spoiled {
            return self.out.nil_array();
        }
        self.out.array(multi.len)?;
        self.script(&block)
    }

    /// A long block gains from sorting as much as a long script does.
    fn queued(&self, multi: Multi) -> Result<Script> {
        let (mut block, mut reader) = (Script::sorting(), self.queue.reader());
        reader.seek(multi.start);
        for _ in 0..multi.len {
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
