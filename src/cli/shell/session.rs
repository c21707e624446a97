//! Runs the shell's lines, wherever they come from.

use std::ffi::{OsStr, OsString};
use std::ops::ControlFlow;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use clap::Parser;
use clap::error::ErrorKind;

use super::builtin::Builtin;
use crate::cli::catalog::Catalog;
use crate::cli::file_option::undashed;
use crate::cli::options::Options;
use crate::cli::output::{Printer, Sources, print_text, report};
use crate::cli::status::Status;
use crate::cli::subcommands::Browse;
use crate::cli::{help, hints, misuse};
use crate::commands;
use crate::engine::{Batch, OnError, Target, UNKNOWN_COMMAND};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::{Replies, Token};
use crate::sys::signals;
use crate::text::quote::{printable, split};

pub struct Session<'a> {
    pub file: OsString,
    pub options: Options,
    pub target: Box<dyn Target>,
    pub catalog: &'a Catalog,
    printer: Printer,
    lines: u64,
    status: Status,
    /// Set once a reply could not be printed. No later one could be, so the shell ends.
    is_output_broken: bool,
}

/// A line of `ls` or `tree`.
#[derive(Parser)]
#[command(name = "rkv")]
struct BrowseLine {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    browse: Browse,
}

impl<'a> Session<'a> {
    pub fn open(file: OsString, options: Options, catalog: &'a Catalog) -> Result<Self> {
        let printer = Printer::for_script(options.format()?, Sources::default());
        let mut target = options.target(&file)?;
        target.call(&[b"ping"])?;
        Ok(Self {
            file,
            options,
            target,
            catalog,
            printer,
            lines: 0,
            status: Status::DONE,
            is_output_broken: false,
        })
    }

    /// Returns the status of the worst line.
    pub fn close(&mut self) -> Status {
        if self.target.open_multi().is_some() {
            self.fail("the shell ended inside MULTI, so the queued commands were dropped");
        }
        self.status
    }

    /// Runs a line and reports its errors. Only a signal or a broken stdout is passed on.
    pub fn line(&mut self, line: &[u8]) -> Result<ControlFlow<()>> {
        self.lines += 1;
        let line = hints::without_prompt(line);
        if is_blank_or_comment(line) {
            return Ok(ControlFlow::Continue(()));
        }
        signals::defer();
        let result = match split(line) {
            Ok(words) => self.run(words),
            Err(error) => self.reject(&error.to_string()).map(ControlFlow::Continue),
        };
        let flow = match result {
            Ok(flow) => flow,
            Err(error) if self.is_output_broken || error == Error::PipeClosed => return Err(error),
            // `resume` hands the signal over.
            Err(Error::Interrupted(_)) => ControlFlow::Continue(()),
            Err(error) => {
                self.fail(hints::advised(&error));
                if matches!(error, Error::ReplyLost(_)) {
                    self.status = Status(error.exit_status());
                }
                ControlFlow::Continue(())
            }
        };
        signals::resume().map(|()| flow)
    }

    /// Fails a line that cannot be read. That spoils an open MULTI, which would otherwise run without it.
    pub fn reject(&mut self, why: &str) -> Result {
        let mut batch = Batch::default();
        batch.reject(LineOrigin::new(0, self.lines), &format!("ERR {why}"));
        self.step(&batch, b"").map(drop)
    }

    pub fn fail(&mut self, message: impl std::fmt::Display) {
        self.note_failure();
        report(message);
    }

    fn note_failure(&mut self) {
        self.status = Status(self.status.0.max(Status::FAILED.0));
    }

    fn run(&mut self, words: Vec<Vec<u8>>) -> Result<ControlFlow<()>> {
        match words.first().and_then(|name| Builtin::find(name)) {
            None => return self.command(&words),
            Some(Builtin::Exit) => return Ok(ControlFlow::Break(())),
            Some(Builtin::Clear) => print_text("\x1b[H\x1b[2J")?,
            Some(Builtin::Help) => _ = help::print(self.catalog, words.get(1).map(Vec::as_slice))?,
            Some(Builtin::Ls | Builtin::Tree) => {
                if self.browse(words)? != Status::DONE {
                    self.note_failure();
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Runs `ls` or `tree`. The shell's options apply where the line has none of its own.
    fn browse(&mut self, words: Vec<Vec<u8>>) -> Result<Status> {
        let mut argv: Vec<OsString> = words.into_iter().map(OsString::from_vec).collect();
        let name = argv.remove(0).to_ascii_lowercase();
        argv.splice(..0, ["rkv".into(), name.clone(), undashed(&self.file)]);
        self.options.db = Some(self.target.selected());
        match BrowseLine::try_parse_from(&argv) {
            Ok(BrowseLine { options, browse }) => browse.run(&options.or(&self.options)),
            Err(error) if error.kind() == ErrorKind::DisplayHelp => {
                help::print(self.catalog, Some(name.as_bytes()))
            }
            Err(_) => misuse::refuse::<BrowseLine>(&argv),
        }
    }

    fn command(&mut self, words: &[Vec<u8>]) -> Result<ControlFlow<()>> {
        // The error for an unknown command would repeat its arguments, and AUTH's is a password.
        let len = if words.first().is_some_and(|name| is_known(name)) { words.len() } else { 1 };
        let mut batch = Batch::default();
        batch.push(LineOrigin::new(0, self.lines), &words[..len.min(words.len())])?;
        self.step(&batch, words.first().map_or(&[], Vec::as_slice))
    }

    fn step(&mut self, batch: &Batch, name: &[u8]) -> Result<ControlFlow<()>> {
        let mut out = Replies::default();
        let outcome = self.target.step(&mut batch.lines(), OnError::KeepGoing, &mut out)?;
        if outcome.skipped > 0 {
            self.note_failure();
        }
        let mut tokens = out.tokens();
        match (!tokens.is_done()).then(|| tokens.next_token()).transpose()? {
            Some(Token::Error(error, _)) => self.fail(self.explained(&String::from_utf8_lossy(error), name)),
            _ => self.printer.deliver(&out, &outcome).inspect_err(|_| self.is_output_broken = true)?,
        }
        Ok(if outcome.quit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    /// A command's error, followed by advice if there is any.
    fn explained(&self, error: &str, name: &[u8]) -> String {
        match commands::find(name) {
            Some(command) if hints::is_about_form(error) => {
                format!("{error}\n{}", hints::usage(command, command.name))
            }
            None if error.starts_with(UNKNOWN_COMMAND)
                && self.catalog.find(OsStr::from_bytes(name)).is_some() =>
            {
                format!("{error}\nrun it outside the shell: see `help {}`", printable(name))
            }
            _ => hints::explained(error),
        }
    }
}

pub fn is_blank_or_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..])
}

pub fn is_known(name: &[u8]) -> bool {
    commands::find(name).is_some() || Builtin::find(name).is_some()
}
