//! `rkv shell`: commands typed at a prompt.

mod assistant;
mod history;

use std::ffi::OsString;
use std::io::{BufRead, IsTerminal};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};
use unicode_width::UnicodeWidthStr;

use self::assistant::Assistant;
use self::history::{SavedHistory, Secrets};
use super::completion::names::Source;
use super::options::Options;
use super::output::{Printer, Sources, print_text, report, screen};
use super::{Status, help, hints, input, subcommands};
use crate::commands;
use crate::engine::{Batch, OnError, Target, UNKNOWN_COMMAND};
use crate::error::{Error, LineOrigin, Result};
use crate::remote::{is_server, redacted};
use crate::reply::{Replies, Token};
use crate::sys::signals;
use crate::text::quote::{printable, split};

const HISTORY_LINES: usize = 5000;
const LONGEST_NAME: usize = 32;

/// Type commands at a prompt
///
/// Lines are written as in a script, and each is committed before its reply. Tab completes
/// commands, keywords, keys and hash fields. Ctrl-C cancels a blocking command, and Ctrl-D ends the
/// shell. The words help, ls, tree, clear and exit work there too. The file is not held between
/// commands. A line that starts with a space, or may hold a password, is kept out of the history.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  rkv shell db.redb")]
pub struct Args {
    /// The database
    file: OsString,
}

impl Args {
    pub fn run(self, options: Options) -> Result<Status> {
        let printer = Printer::for_script(options.format()?, Sources::default());
        let mut target = options.target(&self.file)?;
        target.call(&[b"ping"])?;
        let mut shell = Shell { file: self.file, options, target, printer, lines: 0, has_failed: false };
        let is_interactive = std::io::stdin().is_terminal();
        if is_interactive { shell.converse() } else { shell.read_piped() }?;
        if shell.target.open_multi().is_some() {
            shell.fail("the shell ended inside MULTI, so the queued commands were dropped");
        }
        Ok(if shell.has_failed && !is_interactive { Status::FAILED } else { Status::DONE })
    }
}

/// The words that the shell itself answers to.
#[derive(Debug, Clone, Copy)]
enum Builtin {
    Clear,
    Exit,
    Help,
    Ls,
    Tree,
}

impl Builtin {
    const ALL: [(&str, Self); 5] = [
        ("clear", Self::Clear),
        ("exit", Self::Exit),
        ("help", Self::Help),
        ("ls", Self::Ls),
        ("tree", Self::Tree),
    ];

    fn find(word: &[u8]) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()))
            .map(|(_, builtin)| *builtin)
    }
}

struct Shell {
    file: OsString,
    options: Options,
    target: Box<dyn Target>,
    printer: Printer,
    lines: u64,
    has_failed: bool,
}

fn terminal_error(error: impl std::fmt::Display) -> Error {
    Error::usage(format_args!("cannot read commands: {error}"))
}

impl Shell {
    fn converse(&mut self) -> Result {
        let config = Config::builder()
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .history_ignore_space(true)
            .max_history_size(HISTORY_LINES)
            .map_err(terminal_error)?
            .build();
        let (mut saved, secrets) = (SavedHistory::open(&config), Secrets::new(&self.file.to_string_lossy()));
        let mut editor = Editor::<Assistant, FileHistory>::with_config(config).map_err(terminal_error)?;
        if let Some(path) = &saved.path {
            editor.load_history(path).map_err(terminal_error)?;
        }
        print_text("Type help for the commands, Tab to complete, Ctrl-D to leave.\n")?;
        loop {
            let prompt = self.prompt();
            let source = Source { database: self.options.database(&self.file), db: self.target.selected() };
            let source = (!is_server(&self.file)).then_some(source);
            editor.set_helper(Some(Assistant { source, prompt_width: prompt.width() }));
            let text = match editor.readline(&prompt) {
                Ok(text) => text,
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => return Ok(()),
                Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                    self.fail(r#"that was not UTF-8; write other bytes in double quotes, as "\xff""#);
                    continue;
                }
                Err(error) => return Err(terminal_error(error)),
            };
            // Pasted text can hold several lines.
            let lines: Vec<&str> = text.split(['\r', '\n']).collect();
            if lines.len() > 1
                && lines.iter().any(|line| !is_comment(line.as_bytes()) && split(line.as_bytes()).is_err())
            {
                // The lines of a pasted value must not run as commands.
                self.fail(r#"nothing was run: a quote is not closed; write a line break as "\n""#);
                continue;
            }
            for line in lines {
                if !secrets.may_be_in(line) {
                    editor.add_history_entry(line).map_err(terminal_error)?;
                    // What is no command may be a mistyped AUTH, or a password on its own.
                    if line.split_whitespace().next().is_some_and(|name| is_known(name.as_bytes())) {
                        saved.add(line);
                    }
                }
                match self.line(line.as_bytes()) {
                    Ok(ControlFlow::Continue(())) => {}
                    Ok(ControlFlow::Break(())) => return Ok(()),
                    Err(Error::Interrupted(libc::SIGINT)) => {
                        print_text("\n")?;
                        break;
                    }
                    Err(error) => return Err(error),
                }
            }
        }
    }

    fn read_piped(&mut self) -> Result {
        for line in std::io::BufReader::new(input::decoded(std::io::stdin())).split(b'\n') {
            if self.line(&line.map_err(terminal_error)?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn prompt(&self) -> String {
        let mut name = match is_server(&self.file) {
            true => {
                // Just the host, or the socket's name.
                let url = redacted(&self.file.to_string_lossy());
                let place =
                    url.split("://").last().and_then(|rest| rest.rsplit('@').next()?.split('?').next());
                let place = place.unwrap_or_default();
                let name =
                    if place.starts_with('/') { place.rsplit('/').next() } else { place.split('/').next() };
                printable(name.unwrap_or_default().as_bytes())
            }
            false => printable(Path::new(&self.file).file_name().unwrap_or_default().as_encoded_bytes()),
        };
        screen::cut(&mut name, LONGEST_NAME);
        let state = if self.target.open_multi().is_some() { "(MULTI)" } else { "" };
        format!("{name}[{}]{state}> ", self.target.selected().number())
    }

    /// Runs a line and reports its errors. Only a signal or a closed stdout is passed on.
    fn line(&mut self, line: &[u8]) -> Result<ControlFlow<()>> {
        self.lines += 1;
        if is_comment(line) {
            return Ok(ControlFlow::Continue(()));
        }
        signals::defer();
        let result = match split(line) {
            Ok(words) => self.run(words),
            // As a rejected line it spoils an open MULTI, which would otherwise run without it.
            Err(error) => {
                let mut batch = Batch::default();
                batch.reject(LineOrigin::new(0, self.lines), &format!("ERR {error}"));
                self.step(&batch, b"")
            }
        };
        let flow = match result {
            Ok(flow) => flow,
            Err(Error::PipeClosed) => return Err(Error::PipeClosed),
            // `resume` hands the signal over.
            Err(Error::Interrupted(_)) => ControlFlow::Continue(()),
            Err(error) => {
                self.fail(error);
                ControlFlow::Continue(())
            }
        };
        signals::resume().map(|()| flow)
    }

    fn run(&mut self, words: Vec<Vec<u8>>) -> Result<ControlFlow<()>> {
        match words.first().and_then(|name| Builtin::find(name)) {
            None => return self.command(&words),
            Some(Builtin::Exit) => return Ok(ControlFlow::Break(())),
            Some(Builtin::Clear) => print_text("\x1b[H\x1b[2J")?,
            Some(Builtin::Help) => _ = help::help(words.get(1).map(Vec::as_slice))?,
            Some(Builtin::Ls | Builtin::Tree) => {
                self.options.db = Some(self.target.selected());
                let mut words: Vec<_> = words.into_iter().map(OsString::from_vec).collect();
                words[0].make_ascii_lowercase();
                // A name such as `-db` must not pass for an option.
                let is_dashed = self.file.as_encoded_bytes().starts_with(b"-");
                words.insert(
                    1,
                    if is_dashed { Path::new(".").join(&self.file).into() } else { self.file.clone() },
                );
                self.has_failed |= subcommands::browse(words, &self.options)? != Status::DONE;
            }
        }
        Ok(ControlFlow::Continue(()))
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
        self.has_failed |= outcome.skipped > 0;
        let mut tokens = out.tokens();
        match (!tokens.is_done()).then(|| tokens.next_token()).transpose()? {
            Some(Token::Error(error, _)) => self.fail(explained(&String::from_utf8_lossy(error), name)),
            _ => self.printer.print(&out, outcome.wrote)?,
        }
        Ok(if outcome.quit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn fail(&mut self, message: impl std::fmt::Display) {
        self.has_failed = true;
        report(message);
    }
}

/// Or blank.
fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..])
}

fn is_known(name: &[u8]) -> bool {
    commands::find(name).is_some() || Builtin::find(name).is_some()
}

/// A command's error, with the mend if one is known.
fn explained(error: &str, name: &[u8]) -> String {
    let is_about_form =
        error.starts_with("ERR wrong number of arguments") || error == Error::SYNTAX.to_string();
    let is_own =
        || help::own_commands().iter().any(|own| name.eq_ignore_ascii_case(own.get_name().as_bytes()));
    let hint = match commands::find(name) {
        Some(command) if is_about_form => {
            Some(hints::usage(command).replace(&format!("rkv {} FILE", command.name), command.name))
        }
        None if error.starts_with(UNKNOWN_COMMAND) && is_own() => {
            Some(format!("run it outside the shell: see `help {}`", printable(name)))
        }
        _ => hints::script_hint(error),
    };
    hint.map_or_else(|| error.to_owned(), |hint| format!("{error}\n{hint}"))
}
