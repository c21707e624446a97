//! `rkv [OPTIONS] COMMAND FILE [ARG...]`: one Redis command.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::Path;

use clap::Args;

use super::hints;
use super::input::Stdin;
use super::misuse::retyped;
use super::options::{Options, named_option};
use super::output::{Printer, report};
use super::status::Status;
use crate::commands::{Command, Control, Handler};
use crate::engine::{Batch, OnError};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::{Replies, Token};
use crate::sys::start;

/// The options that only a single command takes.
#[derive(Debug, Default, Args)]
pub struct OneShotOptions {
    /// Take the last argument from stdin, byte for byte
    #[arg(short = 'x', conflicts_with = "tag")]
    last_from_stdin: bool,
    /// Take the argument that equals TAG from stdin
    #[arg(short = 'X', value_name = "TAG", allow_hyphen_values = true)]
    tag: Option<OsString>,
    /// Also exit 1 on a reply of 0 or an empty list
    #[arg(long)]
    test: bool,
}

impl OneShotOptions {
    pub fn is_used(&self) -> bool {
        self.last_from_stdin || self.tag.is_some() || self.test
    }
}

pub struct OneShot<'a> {
    command: &'static Command,
    pub file: &'a OsStr,
    args: &'a [OsString],
    /// Whether FILE was given with -f.
    has_file_option: bool,
}

impl<'a> OneShot<'a> {
    pub fn new(
        command: &'static Command,
        file: Option<&'a OsStr>,
        args: &'a [OsString],
        has_file_option: bool,
    ) -> Result<Self> {
        if let Handler::Control(control @ (Control::Select | Control::Multi | Control::Watch)) =
            command.handler
        {
            let instead = match control {
                Control::Select => "use -n, as in `rkv -n 1 get FILE key`, or put it in `rkv script`",
                _ => "use `rkv script`, which runs many commands as one transaction",
            };
            let name = command.name.to_uppercase();
            return Err(Error::usage(format_args!("{name} alone would do nothing: {instead}")));
        }
        let file = file.ok_or_else(|| Error::usage(format_args!("FILE is missing\n{}", usage(command))))?;
        Ok(Self { command, file, args, has_file_option })
    }

    pub fn run(&self, options: &Options, own: &OneShotOptions) -> Result<Status> {
        if !self.command.accepts(self.args.len() + usize::from(own.last_from_stdin)) {
            return Err(self.explain(&Error::arity(self.command.name).to_string()));
        }
        if (own.last_from_stdin || own.tag.is_some()) && start::had_no_stdin() {
            return Err(Error::usage("cannot read the value: stdin is closed"));
        }
        let mut printer = Printer::for_one_reply(options.format()?);
        let (batch, mut out) = (self.batch(own)?, Replies::default());
        let outcome = options.target(self.file)?.step(&mut batch.lines(), OnError::Stop, &mut out)?;
        if let Some(failure) = outcome.stopped {
            return Err(self.explain(&failure.error));
        }
        if self.has_file_option && self.args == ["--help"] && std::io::stderr().is_terminal() {
            report(format_args!("--help was taken as data; for help: rkv help {}", self.command.name));
        }
        let status = self.status(own, &batch, &out);
        // A second copy of a large value is about to be made.
        drop(batch);
        match printer.deliver(&out, &outcome) {
            // A no is still a no when nobody reads the reply.
            Ok(()) | Err(Error::PipeClosed) => status,
            Err(error) => Err(error),
        }
    }

    fn batch(&self, own: &OneShotOptions) -> Result<Batch> {
        let is_tag = |arg: &OsStr| own.tag.as_deref() == Some(arg);
        if own.tag.is_some() && self.args.iter().filter(|arg| is_tag(arg)).count() != 1 {
            return Err(Error::usage("-X needs its tag to stand exactly once among the arguments"));
        }
        let mut batch = Batch::default();
        batch.begin(LineOrigin::default(), self.command.name.as_bytes());
        for arg in self.args {
            if is_tag(arg) {
                batch.arg_from(Stdin::new("the value"))
            } else {
                batch.arg(arg.as_encoded_bytes())
            }?;
        }
        if own.last_from_stdin {
            batch.arg_from(Stdin::new("the value"))?;
        }
        batch.end();
        Ok(batch)
    }

    fn status(&self, own: &OneShotOptions, batch: &Batch, out: &Replies) -> Result<Status> {
        let args = batch.lines().next().map(|line| line.args()).unwrap_or_default();
        let mut tokens = out.tokens();
        let first = tokens.next_token()?;
        let is_nothing = matches!(first, Token::Int(0) | Token::Bool(false) | Token::Aggregate(_, 0));
        let is_yes = self.command.says_yes(&args, first) && !(own.test && is_nothing);
        Ok(if is_yes { Status::DONE } else { Status::NO })
    }

    /// The command's error, with a hint if its arguments suggest a mistake in the line.
    fn explain(&self, error: &str) -> Error {
        match hints::is_about_form(error) {
            true => Error::usage(format_args!("{error}\n{}", self.likely_mistake())),
            false => Error::usage(hints::explained(error)),
        }
    }

    fn likely_mistake(&self) -> String {
        let Self { command, file, has_file_option, .. } = *self;
        let (name, args) = (OsStr::new(command.name), self.args.iter().map(OsString::as_os_str));
        let known = OneShotOptions::augment_args(Options::augment_args(clap::Command::new("rkv")));
        let takes_value = |arg: &OsStr| named_option(&known, arg).map(|it| it.get_action().takes_values());
        let (flags, data): (Vec<_>, Vec<_>) = args.clone().partition(|arg| takes_value(arg) == Some(false));
        let looks_like_file =
            Path::new(file).exists() || file.as_encoded_bytes().iter().any(|byte| b"./".contains(byte));
        let (place, start) = match has_file_option {
            true => ("the command", vec![OsStr::new("-f"), file, name]),
            false => ("FILE", vec![name, file]),
        };
        if args.clone().any(|arg| arg == "--help" || arg == "-h") {
            format!("for help: rkv help {}", command.name)
        } else if args.clone().any(|arg| takes_value(arg) == Some(true)) {
            format!("options go before {place}; everything after it is data")
        } else if !flags.is_empty() {
            format!("options go before {place}: {}", retyped(flags.into_iter().chain(start).chain(data)))
        } else if has_file_option && args.clone().next().is_some_and(|first| Path::new(first).is_file()) {
            format!("-f has named FILE already; leave it out after the command\n{}", self.usage())
        } else if !has_file_option && !looks_like_file && command.accepts(args.len() + 1) {
            format!("FILE comes first: {}", retyped([name, OsStr::new("FILE"), file].into_iter().chain(args)))
        } else {
            self.usage()
        }
    }

    fn usage(&self) -> String {
        match self.has_file_option {
            true => hints::usage(self.command, &format!("rkv -f FILE {}", self.command.name)),
            false => usage(self.command),
        }
    }
}

fn usage(command: &Command) -> String {
    hints::usage(command, &format!("rkv {} FILE", command.name))
}
