//! Reads the command line and runs what it asks for.

use std::ffi::{OsStr, OsString};
use std::io::Write;

use clap::error::ErrorKind;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

use super::file_option::{FileOption, file_argument, place_of_file, undashed};
use super::grammar::{Chosen, Cli, Guide, Leading, OptionsThenWords, built, catalog, root_for};
use super::one_shot::OneShot;
use super::options::is_option;
use super::status::Status;
use super::{help, misuse, new_file};
use crate::commands::{self, Command};
use crate::error::{Error, Result};

pub fn run(argv: &[OsString]) -> Result<Status> {
    let Some(line) = Line::split(argv) else {
        return subcommand(argv, argv.len());
    };
    let command_at = argv.len() - line.words.len();
    match line.words.first().and_then(|name| commands::find(name.as_encoded_bytes())) {
        Some(command) => redis_command(command, line, argv),
        None if line.words.is_empty() => subcommand(argv, command_at),
        None => subcommand(&spelled_out(argv, command_at, line.leading.file), command_at),
    }
}

/// A command line, split where its leading options end.
struct Line<'a> {
    leading: Leading,
    wants_help: bool,
    words: &'a [OsString],
}

impl<'a> Line<'a> {
    /// `None` if the options are wrong, or are those that only [`Cli`] knows.
    fn split(argv: &'a [OsString]) -> Option<Self> {
        // Starting up is most of a command's time, and the usual lines leave clap nothing to do.
        let (default_file, words) = match argv {
            [_, option, file, words @ ..] if option == "-f" => (Some(file.clone()), words),
            _ => (None, argv.get(1..)?),
        };
        if words.first().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"-")) {
            let leading = Leading { file: FileOption { default_file }, ..Leading::default() };
            return Some(Self { leading, wants_help: false, words });
        }
        OptionsThenWords::try_parse_from(argv).ok().map(|parsed| Self::of(parsed, argv))
    }

    fn of(parsed: OptionsThenWords, argv: &'a [OsString]) -> Self {
        Self {
            leading: parsed.leading,
            wants_help: parsed.help,
            words: &argv[argv.len() - parsed.words.len()..],
        }
    }
}

fn redis_command<'a>(command: &'static Command, mut line: Line<'a>, argv: &'a [OsString]) -> Result<Status> {
    let command_at = argv.len() - line.words.len();
    line.words = &line.words[1..];
    let has_file_option = line.leading.file.default_file.is_some();
    // Options may also stand between the command and FILE. With -f there is no such place.
    if !has_file_option && line.words.first().is_some_and(|word| is_option(word) || word == "--") {
        let nameless = [&argv[..command_at], line.words].concat();
        match OptionsThenWords::try_parse_from(&nameless) {
            Ok(parsed) => line = Line::of(parsed, argv),
            Err(_) => return misuse::refuse::<OptionsThenWords>(&nameless),
        }
    }
    let Line { leading: Leading { file, one_shot, options }, wants_help, words } = line;
    let has_file_option = file.default_file.is_some();
    let is_lone_help = matches!(words, [word] if word == "--help" || word == "-h");
    if wants_help || has_file_option && is_lone_help && !command.accepts(1) {
        return help::print(&catalog(), Some(command.name.as_bytes()));
    }
    let (file, args) = match (&file.default_file, words) {
        (Some(file), args) | (None, [file, args @ ..]) => (Some(file.as_os_str()), args),
        (None, []) => (None, words),
    };
    let call = OneShot::new(command, file, args, has_file_option)?;
    match command.may_write() {
        true => new_file::noticing(call.file, || call.run(&options, &one_shot)),
        false => call.run(&options, &one_shot),
    }
}

/// The line as clap needs it: with the subcommand in lower case, and the FILE of -f in its place.
fn spelled_out(argv: &[OsString], command_at: usize, file: FileOption) -> Vec<OsString> {
    let mut argv = argv.to_vec();
    let name = argv[command_at].to_ascii_lowercase();
    if name != argv[command_at] && Cli::command().find_subcommand(&name).is_some() {
        argv[command_at] = name;
    }
    if let Some(file) = file.default_file
        && let Some(at) = place_of_file(&built(root_for(&argv[command_at])), &argv[command_at..])
    {
        argv.insert(command_at + at, undashed(&file));
    }
    argv
}

/// Runs one of rkv's own commands, whose name is at `command_at` if it is known where.
fn subcommand(argv: &[OsString], command_at: usize) -> Result<Status> {
    let mut root = argv.get(command_at).map_or_else(Cli::command, |name| root_for(name));
    let parsed = root
        .try_get_matches_from_mut(argv)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (Cli { leading: Leading { one_shot, options, .. }, chosen }, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return not_run(error.kind(), argv, command_at),
    };
    let run = || match chosen {
        Chosen::Unknown(words) => Err(misuse::unknown_command(&catalog(), argv, &words)),
        _ if one_shot.is_used() => Err(Error::usage("-x, -X and --test are for a single Redis command")),
        Chosen::Subcommand(subcommand) => subcommand.run(&options),
        Chosen::Guide(Guide::Shell(args)) => args.run(options, &catalog()),
        Chosen::Guide(Guide::Help(args)) => args.run(&catalog()),
        Chosen::Guide(Guide::Completions(args)) => args.run(),
        Chosen::Guide(Guide::Complete(query)) => query.run(&catalog()),
    };
    match file_given(&root, &matches) {
        Some(file) => new_file::noticing(file, run),
        None => run(),
    }
}

fn file_given<'m>(parent: &clap::Command, matches: &'m ArgMatches) -> Option<&'m OsStr> {
    let (name, matches) = matches.subcommand()?;
    let subcommand = parent.find_subcommand(name)?;
    match file_argument(subcommand) {
        Some(file) => matches.get_raw(file.get_id().as_str())?.next(),
        None => file_given(subcommand, matches),
    }
}

/// Answers a line that clap gave back, with the manual's pages in place of clap's help.
fn not_run(why: ErrorKind, argv: &[OsString], command_at: usize) -> Result<Status> {
    let (catalog, name) = (catalog(), argv.get(command_at));
    match (why, name.filter(|name| catalog.find(name).is_some())) {
        (ErrorKind::DisplayHelp, Some(name)) => help::print(&catalog, Some(name.as_encoded_bytes())),
        (ErrorKind::DisplayHelp, None) => help::print_overview(&catalog),
        (ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand | ErrorKind::MissingSubcommand, None) => {
            let _ = std::io::stderr().write_all(help::overview(&catalog, false).as_bytes());
            Ok(Status::FAILED)
        }
        _ => misuse::refuse::<Cli>(argv),
    }
}
