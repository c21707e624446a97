//! How many commands are run: whole, as one transaction, or as a stream.

use std::ffi::OsStr;
use std::sync::mpsc;

use super::Status;
use super::output::{Printer, report};
use crate::engine::{Batch, Failure, Lines, OnError, Outcome, Script, Target};
use crate::error::{Error, Result};
use crate::remote;
use crate::reply::Replies;
use crate::sys::signals;

/// How much input may wait for its turn in a stream.
const STREAM_BACKLOG: usize = 32;

/// Takes the commands that have been read so far.
pub type Take<'a> = dyn FnMut(Lines) -> Result + 'a;

/// Reads all the input, and hands over what it has before each wait for more.
pub trait Feed: FnOnce(&mut Take) -> Result + Send + 'static {}

impl<F: FnOnce(&mut Take) -> Result + Send + 'static> Feed for F {}

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Mode {
    /// Skip failed commands and commit the rest
    #[arg(long)]
    keep_going: bool,
    /// Commit and reply as commands arrive, for input that does not end
    #[arg(long)]
    stream: bool,
}

impl Mode {
    pub fn run(
        self,
        file: &OsStr,
        target: &mut dyn Target,
        printer: &mut Printer,
        feed: impl Feed,
    ) -> Result<Status> {
        let on_error = if self.keep_going { OnError::KeepGoing } else { OnError::Stop };
        if self.stream {
            return stream(feed, target, on_error, printer);
        }
        // A server gets the commands in their own order.
        let mut script = if remote::is_server(file) { Script::default() } else { Script::sorting() };
        feed(&mut |lines| script.push(&lines))
            .map_err(|error| printer.sources.locate(error, "\nnothing changed"))?;
        script.finish()?;
        run_whole(&script, target, on_error, printer)
    }
}

/// Runs a script as one transaction, then prints its replies.
fn run_whole(
    script: &Script,
    target: &mut dyn Target,
    on_error: OnError,
    printer: &mut Printer,
) -> Result<Status> {
    let mut out = Replies::default();
    let outcome = target.script(script, on_error, &mut out)?;
    let printed = printer.print(&out, outcome.wrote);
    if let Some(failure) = &outcome.stopped {
        let all_undone = on_error == OnError::Stop && !outcome.wrote;
        printer.sources.report(failure.place, &failure.error);
        if all_undone {
            report("nothing changed");
        }
    }
    match printed {
        Ok(()) | Err(Error::PipeClosed) => Ok(status(&outcome)),
        Err(error) => Err(error),
    }
}

fn status(outcome: &Outcome) -> Status {
    if outcome.stopped.is_some() || outcome.skipped > 0 { Status::FAILED } else { Status::DONE }
}

fn stream(
    feed: impl Feed,
    target: &mut dyn Target,
    on_error: OnError,
    printer: &mut Printer,
) -> Result<Status> {
    let (sender, arrivals) = mpsc::sync_channel(STREAM_BACKLOG);
    // Left behind if the stream ends first: it may be waiting on stdin for good.
    let reader = std::thread::spawn(move || {
        feed(&mut |lines| {
            let mut batch = Batch::default();
            batch.extend(&lines);
            sender.send(batch).or(Err(Error::PipeClosed))
        })
    });
    let (mut out, mut worst) = (Replies::default(), Status::DONE);
    while let Ok(mut batch) = arrivals.recv() {
        arrivals.try_iter().take(STREAM_BACKLOG).for_each(|more| batch.extend(&more.lines()));
        let mut lines = batch.lines();
        while !lines.is_empty() {
            out.clear();
            let outcome = target.step(&mut lines, on_error, &mut out)?;
            printer.print(&out, outcome.wrote)?;
            signals::resume()?;
            if status(&outcome) != Status::DONE {
                worst = Status::FAILED;
            }
            if let Some(failure) = outcome.stopped {
                printer.sources.report(failure.place, &failure.error);
                report("stopped; the commands before it were kept");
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
