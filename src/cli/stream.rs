//! `--stream`: commits and replies while the input goes on.

use std::sync::mpsc;

use super::input::Feed;
use super::output::{Printer, report};
use super::status::Status;
use crate::engine::{Batch, Failure, OnError, Target};
use crate::error::{Error, Result};
use crate::reply::Replies;
use crate::sys::signals;

/// How much input may wait for its turn in a stream.
const STREAM_BACKLOG: usize = 32;

pub fn run(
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
            printer.deliver(&out, &outcome)?;
            signals::resume()?;
            if Status::of(&outcome) != Status::DONE {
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
