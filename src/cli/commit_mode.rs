//! How many commands are run: whole, as one transaction, or as a stream.

use std::ffi::OsStr;

use super::input::Feed;
use super::output::{Printer, report};
use super::status::Status;
use super::stream;
use crate::engine::{OnError, Script, Target};
use crate::error::{Error, Result};
use crate::remote;
use crate::reply::Replies;

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct CommitMode {
    /// Report and skip what fails, and commit the rest
    #[arg(long)]
    pub keep_going: bool,
    /// Commit and reply as commands arrive, for input that does not end
    #[arg(long)]
    stream: bool,
}

impl CommitMode {
    pub fn run(
        self,
        file: &OsStr,
        target: &mut dyn Target,
        printer: &mut Printer,
        feed: impl Feed,
    ) -> Result<Status> {
        let on_error = if self.keep_going { OnError::KeepGoing } else { OnError::Stop };
        if self.stream {
            return stream::run(feed, target, on_error, printer);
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
    let printed = printer.deliver(&out, &outcome);
    if let Some(failure) = &outcome.stopped {
        let all_undone = on_error == OnError::Stop && !outcome.wrote;
        printer.sources.report(failure.place, &failure.error);
        if all_undone {
            report("nothing changed");
        }
    }
    match printed {
        Ok(()) | Err(Error::PipeClosed) => Ok(Status::of(&outcome)),
        Err(error) => Err(error),
    }
}
