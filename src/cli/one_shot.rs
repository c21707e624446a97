//! `rkv [OPTIONS] COMMAND FILE [ARG...]`: one Redis command.

use std::ffi::{OsStr, OsString};

use clap::{Args, Parser};

use super::input::Stdin;
use super::options::Options;
use super::output::Printer;
use super::{Status, hints};
use crate::commands::{self, Command, Control, Handler};
use crate::engine::{Batch, OnError};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::{Replies, Token};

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

#[derive(Debug, Parser)]
#[command(name = "rkv", disable_help_flag = true, override_usage = "rkv [OPTIONS] COMMAND FILE [ARG...]")]
pub struct Grammar {
    #[command(flatten)]
    one_shot: OneShotOptions,
    #[command(flatten)]
    options: Options,
    #[arg(short, long)]
    help: bool,
    command: OsString,
    #[arg(trailing_var_arg = true)]
    file_and_args: Vec<OsString>,
}

pub struct Invocation<'a> {
    options: Options,
    one_shot: OneShotOptions,
    command: &'static Command,
    wants_help: bool,
    file_and_args: &'a [OsString],
}

impl<'a> Invocation<'a> {
    /// `None` if this is not a well-formed call of a Redis command.
    pub fn parse(argv: &'a [OsString]) -> Option<Self> {
        let is_option = |word: &OsString| word.as_encoded_bytes().starts_with(b"-");
        // Starting up is most of a command's time, and without options there is nothing for clap to do.
        if let [_, name, file_and_args @ ..] = argv
            && !is_option(name)
            && !file_and_args.first().is_some_and(is_option)
        {
            let command = commands::find(name.as_encoded_bytes())?;
            let (options, one_shot) = Default::default();
            return Some(Self { options, one_shot, command, wants_help: false, file_and_args });
        }
        let Grammar { one_shot, options, help, command, file_and_args } =
            Grammar::try_parse_from(argv).ok()?;
        let command = commands::find(command.as_encoded_bytes())?;
        Some(Self {
            options,
            one_shot,
            command,
            wants_help: help,
            file_and_args: &argv[argv.len() - file_and_args.len()..],
        })
    }

    pub fn run(self) -> Result<Status> {
        let command = self.command;
        if self.wants_help {
            return super::subcommands::help_on(command.name);
        }
        if let Handler::Control(control @ (Control::Select | Control::Multi | Control::Watch)) =
            command.handler
        {
            return Err(hints::needs_a_session(command, control));
        }
        let [file, args @ ..] = self.file_and_args else {
            return Err(hints::no_file(command));
        };
        let explain = |error: &str| hints::explain_failure(command, file, args, error);
        if !command.accepts(args.len() + usize::from(self.one_shot.last_from_stdin)) {
            return Err(explain(&Error::arity(command.name).to_string()));
        }
        let mut printer = Printer::for_one_reply(self.options.format()?);
        let (batch, mut out) = (self.batch(args)?, Replies::default());
        let outcome = self.options.target(file)?.step(&mut batch.lines(), OnError::Stop, &mut out)?;
        if let Some(failure) = outcome.stopped {
            return Err(explain(&failure.error));
        }
        let status = self.status(&batch, &out);
        // A second copy of a large value is about to be made.
        drop(batch);
        printer.print(&out, outcome.wrote)?;
        status
    }

    fn batch(&self, args: &[OsString]) -> Result<Batch> {
        let is_tag = |arg: &OsStr| self.one_shot.tag.as_deref() == Some(arg);
        if self.one_shot.tag.is_some() && args.iter().filter(|arg| is_tag(arg)).count() != 1 {
            return Err(Error::usage("-X needs its tag to stand exactly once among the arguments"));
        }
        let mut batch = Batch::default();
        batch.begin(LineOrigin::default(), self.command.name.as_bytes());
        for arg in args {
            if is_tag(arg) {
                batch.arg_from(Stdin::new("the value"))
            } else {
                batch.arg(arg.as_encoded_bytes())
            }?;
        }
        if self.one_shot.last_from_stdin {
            batch.arg_from(Stdin::new("the value"))?;
        }
        batch.end();
        Ok(batch)
    }

    fn status(&self, batch: &Batch, out: &Replies) -> Result<Status> {
        let args = batch.lines().next().map(|line| line.args()).unwrap_or_default();
        let mut tokens = out.tokens();
        let first = tokens.next_token()?;
        let is_nothing = matches!(first, Token::Int(0) | Token::Bool(false) | Token::Aggregate(_, 0));
        let is_yes = self.command.says_yes(&args, first) && !(self.one_shot.test && is_nothing);
        Ok(if is_yes { Status::DONE } else { Status::NO })
    }
}
