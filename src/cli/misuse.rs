//! Messages about a command line that cannot run, which show the line as it should have been.

use std::ffi::{OsStr, OsString};

use clap::Parser;

use super::catalog::Catalog;
use super::hints;
use super::output::print_text;
use super::status::Status;
use crate::commands;
use crate::error::{Error, Result};
use crate::remote::{is_server, redacted_argument};
use crate::text::quote::{printable, shell_word};

/// A command line as it could be typed again.
pub fn retyped<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> String {
    let shown = |word: &OsStr| shell_word(&redacted_argument(&printable(word.as_encoded_bytes())));
    words.into_iter().fold("rkv".to_owned(), |line, word| line + " " + &shown(word))
}

/// Prints what clap says of a line that `P` does not parse: a complaint, or the version. clap
/// quotes arguments, so it is shown the line without passwords.
pub fn refuse<P: Parser>(argv: &[OsString]) -> Result<Status> {
    let refusal = P::try_parse_from(argv.iter().map(without_password)).err();
    let refusal = refusal.ok_or_else(|| Error::usage("a URL among the arguments is not valid"))?;
    if refusal.use_stderr() {
        let _ = refusal.print();
        return Ok(Status::FAILED);
    }
    print_text(&refusal.to_string()).map(|()| Status::DONE)
}

fn without_password(word: &OsString) -> OsString {
    let text = word.to_string_lossy();
    Some(redacted_argument(&text)).filter(|shown| *shown != text).map_or_else(|| word.clone(), OsString::from)
}

/// `words`, which end `argv`, start with something that is no command.
pub fn unknown_command(catalog: &Catalog, argv: &[OsString], words: &[OsString]) -> Error {
    let [first, rest @ ..] = words else {
        return Error::usage("COMMAND is missing; see `rkv --help`");
    };
    let (name, shown) = (first.as_encoded_bytes(), redacted_argument(&printable(first.as_encoded_bytes())));
    let is_lacking = hints::instead_of(name).is_some() && !std::path::Path::new(first).exists();
    if let [second, args @ ..] = rest
        && (commands::find(second.as_encoded_bytes()).is_some() || catalog.find(second).is_some())
        && !is_lacking
    {
        let options = &argv[1..argv.len() - words.len()];
        let mended = options.iter().chain([second, first]).chain(args).map(OsString::as_os_str);
        return Error::usage(format_args!("the command comes before FILE: {}", retyped(mended)));
    }
    if is_lacking && argv.iter().any(|word| is_server(word)) {
        let name = shown.to_uppercase();
        return Error::usage(format_args!("rkv does not have Redis's {name}; send it with redis-cli"));
    }
    let hint = hints::on_unknown_command(name, catalog.names());
    let hint = hint.unwrap_or_else(|| "`rkv help` lists the commands".to_owned());
    Error::usage(format_args!("unknown command '{shown}': {hint}"))
}
