//! `rkv script`: many commands as one transaction, or as a stream.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::mpsc;

use super::Status;
use super::input::{Parameters, Stdin, read_commands};
use super::options::Options;
use super::output::{Printer, Sources, report};
use crate::engine::{Batch, Failure, Lines, OnError, Outcome, Script, Target};
use crate::error::{Error, Result};
use crate::reply::Replies;
use crate::signals;

/// How much input may wait for its turn in a stream.
const STREAM_BACKLOG: usize = 8;

/// Run many commands, from stdin, files or -c, as one transaction
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Run this line, in place of any input; may be repeated
    #[arg(short = 'c', value_name = "LINE", conflicts_with = "scripts")]
    lines: Vec<OsString>,
    /// Skip failed commands and commit the rest
    #[arg(long)]
    keep_going: bool,
    /// Commit and reply as commands arrive, for input that does not end
    #[arg(long)]
    stream: bool,
    /// The database
    file: OsString,
    /// Files of commands; none, or -, reads stdin
    #[arg(value_name = "SCRIPT")]
    scripts: Vec<PathBuf>,
    /// Data for {1}, {2}... in the lines
    #[arg(last = true, value_name = "ARG")]
    parameters: Vec<OsString>,
}

struct Input {
    readers: Vec<Box<dyn Read + Send>>,
    parameters: Option<Parameters>,
}

impl Input {
    fn read(self, mut take: impl FnMut(Lines) -> Result) -> Result {
        let mut readers = self.readers.into_iter().enumerate();
        readers.try_for_each(|(source, reader)| {
            read_commands(reader, source, self.parameters.as_ref(), &mut take)
        })
    }
}

impl Args {
    pub fn run(self, options: &Options, argv: &[OsString]) -> Result<Status> {
        let sources = Sources::new(self.scripts.iter().map(|path| path.display().to_string()).collect());
        let mut printer = Printer::for_script(options.format()?, sources);
        let on_error = if self.keep_going { OnError::KeepGoing } else { OnError::Stop };
        let has_parameters = argv.iter().any(|word| word == "--");
        let input = Input {
            readers: self.readers()?,
            parameters: has_parameters.then(|| Parameters::new(&self.parameters)),
        };
        let mut target = options.target(&self.file)?;
        if self.lines.is_empty() && self.scripts.is_empty() {
            // `rkv script batch.txt` should fail now, not after waiting for stdin.
            target.call(&[b"ping"])?;
        }
        if self.stream {
            return stream(input, &mut *target, on_error, &mut printer);
        }
        let mut script = new_script(&self.file);
        input
            .read(|lines| script.push(&lines))
            .map_err(|error| printer.sources.locate(error, "; nothing changed"))?;
        script.finish()?;
        run_whole(&script, &mut *target, on_error, &mut printer)
    }

    fn readers(&self) -> Result<Vec<Box<dyn Read + Send>>> {
        let stdin = || Box::new(Stdin::new("commands, one a line"));
        if !self.lines.is_empty() {
            let lines: Vec<&[u8]> = self.lines.iter().map(|line| line.as_encoded_bytes()).collect();
            return Ok(vec![Box::new(std::io::Cursor::new(lines.join(&b'\n')))]);
        }
        if self.scripts.is_empty() {
            return Ok(vec![stdin()]);
        }
        let open = |path: &PathBuf| -> Result<Box<dyn Read + Send>> {
            if path.as_os_str() == "-" {
                return Ok(stdin());
            }
            let cannot = |error| Error::usage(format_args!("cannot read {}: {error}", path.display()));
            Ok(Box::new(File::open(path).map_err(cannot)?))
        };
        self.scripts.iter().map(open).collect()
    }
}

/// A server gets a script's commands in their own order.
pub fn new_script(file: &OsStr) -> Script {
    if crate::remote::is_server(file) { Script::default() } else { Script::sorting() }
}

/// Runs a script as one transaction, then prints its replies.
pub fn run_whole(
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

fn stream(input: Input, target: &mut dyn Target, on_error: OnError, printer: &mut Printer) -> Result<Status> {
    let (sender, arrivals) = mpsc::sync_channel(STREAM_BACKLOG);
    // Left behind if the stream ends first: it may be waiting on stdin for good.
    let reader = std::thread::spawn(move || {
        input.read(|lines| {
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
    read.map_err(|error| printer.sources.locate(error, "; the commands before it were kept"))?;
    Ok(end_of_stream(target, printer, worst))
}

fn end_of_stream(target: &dyn Target, printer: &Printer, so_far: Status) -> Status {
    let Some(Failure { place, error }) = target.open_multi().map(Failure::unfinished_multi) else {
        return so_far;
    };
    printer.sources.report(place, &error);
    Status::FAILED
}
