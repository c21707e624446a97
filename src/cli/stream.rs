//! `--stream`: commits and replies while the input goes on.

use std::sync::mpsc::{self, TrySendError};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::input::Feed;
use super::output::{Printer, report};
use super::status::Status;
use crate::engine::{Batch, Failure, Lines, OnError, Target};
use crate::error::{Error, Result};
use crate::reply::Replies;
use crate::sys::signals;

/// How much input may wait for its turn. With a backlog, a file commits it in large steps.
const BACKLOG_BYTES: usize = 48 << 20;

/// The commands that have been read and not yet taken.
#[derive(Default)]
struct Backlog {
    lines: Mutex<Batch>,
    was_taken: Condvar,
}

impl Backlog {
    fn add(&self, lines: &Lines) {
        let waiting = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        let room = self.was_taken.wait_while(waiting, |waiting| waiting.bytes() > BACKLOG_BYTES);
        room.unwrap_or_else(PoisonError::into_inner).extend(lines);
    }

    /// Puts all of them in `batch`, whose memory takes the next ones.
    fn take(&self, batch: &mut Batch) {
        batch.clear();
        std::mem::swap(batch, &mut self.lines.lock().unwrap_or_else(PoisonError::into_inner));
        self.was_taken.notify_one();
    }
}

pub fn run(
    feed: impl Feed,
    target: &mut dyn Target,
    on_error: OnError,
    printer: &mut Printer,
) -> Result<Status> {
    let (backlog, (bell, arrivals)) = (Arc::new(Backlog::default()), mpsc::sync_channel(1));
    let filled = Arc::clone(&backlog);
    // Left behind if the stream ends first: it may be waiting on stdin for good.
    let reader = std::thread::Builder::new().spawn(move || {
        feed(&mut |lines| {
            filled.add(&lines);
            match bell.try_send(()) {
                Err(TrySendError::Disconnected(())) => Err(Error::PipeClosed),
                _ => Ok(()),
            }
        })
    });
    let reader = reader.map_err(|error| Error::unusable(format_args!("cannot start a thread: {error}")))?;
    let (mut batch, mut out, mut worst) = (Batch::default(), Replies::default(), Status::DONE);
    for () in &arrivals {
        backlog.take(&mut batch);
        let mut lines = batch.lines();
        while !lines.is_empty() {
            out.clear();
            let outcome = match target.step(&mut lines, on_error, &mut out) {
                // A blocking command stops waiting when the reader has gone.
                Err(Error::PipeClosed) => return Ok(worst),
                outcome => outcome?,
            };
            let is_reader_gone = match printer.deliver(&out, &outcome) {
                Err(Error::PipeClosed) => true,
                printed => printed.map(|()| false)?,
            };
            signals::resume()?;
            if Status::of(&outcome) != Status::DONE {
                worst = Status::FAILED;
            }
            if let Some(failure) = outcome.stopped {
                printer.sources.report(failure.place, &failure.error);
                report("stopped; the commands before it were kept");
                return Ok(worst);
            }
            if is_reader_gone {
                return Ok(worst);
            }
            if outcome.quit {
                return Ok(end_of_stream(target, printer, worst));
            }
        }
    }
    let read = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    read.map_err(|error| printer.sources.locate(error, "\nstopped; the commands before it were kept"))?;
    Ok(end_of_stream(target, printer, worst))
}

fn end_of_stream(target: &dyn Target, printer: &Printer, so_far: Status) -> Status {
    let Some(Failure { place, error }) = target.open_multi().map(Failure::unfinished_multi) else {
        return so_far;
    };
    printer.sources.report(place, &error);
    Status::FAILED
}
