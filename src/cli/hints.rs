//! Turns the usual slips into messages that show the mend.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{CommandFactory, Parser};

use super::Status;
use super::help::examples::shell_word;
use super::one_shot::Grammar;
use super::subcommands::{Cli, clap_exit};
use crate::commands::{self, Command, Control};
use crate::engine::UNKNOWN_COMMAND;
use crate::error::{Error, Result};
use crate::remote::{is_server, redacted};
use crate::text::quote::printable;

/// Redis commands that rkv lacks, and what to use instead.
const LACKING: &[(&str, &str)] = &[
    (
        "eval evalsha eval_ro evalsha_ro fcall fcall_ro function",
        "`rkv script` runs several commands as one transaction, and `rkv lock` guards logic in the shell",
    ),
    (
        "subscribe psubscribe ssubscribe unsubscribe punsubscribe sunsubscribe publish spublish pubsub",
        "use a stream: XADD to send, and XREAD with BLOCK to listen",
    ),
    ("config", "there is no server to configure; see `rkv --help` for options and INFO for the file"),
    (
        "save bgsave bgrewriteaof lastsave wait waitaof",
        "every write is on disk before its reply; `rkv backup` makes a copy",
    ),
    ("auth acl hello", "the file's own permissions say who may read and write it"),
    (
        "migrate replicaof slaveof sync psync failover role cluster readonly readwrite asking",
        "`rkv export` and `rkv import` move data between files and servers",
    ),
    ("command", "`rkv help` lists the commands"),
    (
        "client monitor shutdown slowlog latency debug module reset lolwut hotkeys",
        "there is no server; INFO describes the file, and `rkv ls` its keys",
    ),
];

pub fn usage(command: &Command) -> String {
    let form = |syntax| format!("rkv {} FILE {syntax}", command.name).trim_end().to_owned();
    let forms: Vec<String> = command.syntax.split('\n').map(form).collect();
    format!("usage: {}", forms.join("\n       "))
}

pub fn no_file(command: &Command) -> Error {
    Error::usage(format_args!("FILE is missing\n{}", usage(command)))
}

pub fn needs_a_session(command: &Command, control: Control) -> Error {
    let instead = match control {
        Control::Select => "use -n, as in `rkv -n 1 get FILE key`, or put it in `rkv script`",
        _ => "use `rkv script`, which runs many commands as one transaction",
    };
    Error::usage(format_args!("{} alone would do nothing: {instead}", command.name.to_uppercase()))
}

/// A command line as it could be typed again.
fn retyped<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> String {
    let shown = |word: &OsStr| shell_word(&redacted(&printable(word.as_encoded_bytes())));
    words.into_iter().fold("rkv".to_owned(), |line, word| line + " " + &shown(word))
}

/// A command's error, with a hint if its arguments suggest a slip.
pub fn explain_failure(command: &Command, file: &OsStr, args: &[OsString], error: &str) -> Error {
    let is_about_form =
        error.starts_with("ERR wrong number of arguments") || error == Error::SYNTAX.to_string();
    if !is_about_form {
        return Error::prefixed(error);
    }
    let (name, args) = (OsStr::new(command.name), args.iter().map(OsString::as_os_str));
    let (options, data): (Vec<_>, Vec<_>) = args.clone().partition(|arg| is_flag(arg));
    let looks_like_file =
        Path::new(file).exists() || file.as_encoded_bytes().iter().any(|byte| b"./".contains(byte));
    let hint = if args.clone().any(|arg| arg == "--help" || arg == "-h") {
        format!("for help, leave FILE out: rkv help {}", command.name)
    } else if !options.is_empty() {
        format!("options go before FILE: {}", retyped(options.into_iter().chain([name, file]).chain(data)))
    } else if args.clone().any(|arg| arg == "-n" || arg == "--timeout") {
        "options go before FILE; everything after it is data".to_owned()
    } else if !looks_like_file && command.accepts(args.len() + 1) {
        format!("FILE comes first: {}", retyped([name, OsStr::new("FILE"), file].into_iter().chain(args)))
    } else {
        usage(command)
    };
    Error::usage(format_args!("{error}\n{hint}"))
}

/// Whether the word is one of rkv's options that take no value.
fn is_flag(word: &OsStr) -> bool {
    Grammar::command().get_arguments().filter(|arg| !arg.get_action().takes_values()).any(|arg| {
        let spellings = [
            arg.get_long().map(|long| format!("--{long}")),
            arg.get_short().map(|short| format!("-{short}")),
        ];
        spellings.into_iter().flatten().any(|spelling| *word == *spelling)
    })
}

/// Runs one of rkv's own commands, without letting clap quote a password.
pub fn run_own(argv: &[OsString]) -> Result<Status> {
    if argv.iter().any(|word| without_password(word) != *word) && Cli::try_parse_from(argv).is_err() {
        return complain::<Cli>(argv);
    }
    super::subcommands::run(argv)
}

fn without_password(word: &OsString) -> OsString {
    let text = word.to_string_lossy();
    Some(redacted(&text)).filter(|shown| *shown != text).map_or_else(|| word.clone(), OsString::from)
}

/// Prints what clap has to say about arguments that it refuses.
fn complain<P: Parser>(argv: &[OsString]) -> Result<Status> {
    let refusal = P::try_parse_from(argv.iter().map(without_password)).err();
    refusal.as_ref().map(clap_exit).ok_or_else(|| Error::usage("a URL among the arguments is not valid"))
}

/// `words` start with something that is none of rkv's own commands.
pub fn not_a_command(argv: &[OsString], words: &[OsString]) -> Result<Status> {
    let is_redis = |word: &OsString| commands::find(word.as_encoded_bytes()).is_some();
    let is_own = |word: &OsStr| Cli::command().find_subcommand(word).is_some();
    let [first, rest @ ..] = words else {
        return Err(Error::usage("COMMAND is missing; see `rkv --help`"));
    };
    let before = &argv[..argv.len() - words.len()];
    if is_redis(first) && Grammar::try_parse_from(argv).is_err() {
        return complain::<Grammar>(argv);
    }
    if is_own(&first.to_ascii_lowercase()) {
        return run_own(&[before, &[first.to_ascii_lowercase()], rest].concat());
    }
    if let [second, args @ ..] = rest
        && (is_redis(second) || is_own(second))
        && lacking(first.as_encoded_bytes()).is_none()
    {
        let mended = before.iter().skip(1).chain([second, first]).chain(args).map(OsString::as_os_str);
        return Err(Error::usage(format_args!("the command comes before FILE: {}", retyped(mended))));
    }
    let (name, shown) = (first.as_encoded_bytes(), printable(first.as_encoded_bytes()));
    if lacking(name).is_some() && rest.iter().any(|word| is_server(word)) {
        let name = shown.to_uppercase();
        return Err(Error::usage(format_args!("rkv does not have Redis's {name}; send it with redis-cli")));
    }
    let own = Cli::command();
    let hint = unknown_command_hint(name, own.get_subcommands().map(clap::Command::get_name));
    let hint = hint.unwrap_or_else(|| "`rkv help` lists the commands".to_owned());
    Err(Error::usage(format_args!("unknown command '{shown}': {hint}")))
}

fn lacking(name: &[u8]) -> Option<&'static str> {
    let lists = |names: &str| names.split(' ').any(|lacking| name.eq_ignore_ascii_case(lacking.as_bytes()));
    LACKING.iter().find(|(names, _)| lists(names)).map(|(_, instead)| *instead)
}

fn unknown_command_hint<'a>(name: &[u8], others: impl Iterator<Item = &'a str>) -> Option<String> {
    let name = str::from_utf8(name).ok().filter(|name| name.len() < 32)?.to_lowercase();
    if let Some(instead) = lacking(name.as_bytes()) {
        return Some(format!("rkv does not have Redis's {}; {instead}", name.to_uppercase()));
    }
    let mut known: Vec<&str> = commands::all().map(|command| command.name).collect();
    known.extend(others);
    let distances = known
        .into_iter()
        .map(|known| (strsim::damerau_levenshtein(&name, known), !known.starts_with(&name), known));
    let (distance, _, nearest) = distances.min()?;
    (distance <= 2 && distance < name.len()).then(|| format!("did you mean '{nearest}'?"))
}

/// Advice to go with an error from a script's line, if there is any.
pub fn script_hint(error: &str) -> Option<String> {
    let (name, _) = error.strip_prefix(UNKNOWN_COMMAND)?.split_once('\'')?;
    if name == "rkv" {
        return Some("a script's line is a command and its arguments, without `rkv` and FILE".to_owned());
    }
    unknown_command_hint(name.as_bytes(), std::iter::empty())
}
