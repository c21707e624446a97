//! What may come next on a command line.

use std::ffi::OsStr;

use clap::CommandFactory;

use super::Candidate;
use super::names::Source;
use super::syntax::Position;
use crate::cli::help::{self, about, spellings};
use crate::cli::subcommands::Cli;
use crate::commands::{self, CommandId};
use crate::remote::is_server;
use crate::store::{Database, DbIndex, Kind};

pub enum Offer {
    /// The shell knows best how to complete a path.
    Files,
    Words(Vec<Candidate>),
}

/// The values of own commands that are paths, and those that are key names.
const PATH_VALUES: &[&str] = &["FILE", "SCRIPT", "SOURCE", "DEST", "CMD"];
const KEY_VALUES: &[&str] = &["KEY", "PATTERN", "NAME", "QUEUE"];

/// `words` are those after `rkv` and before the one being typed.
pub fn on_command_line(words: &[String], typed: &str) -> Offer {
    let mut root = Cli::command();
    root.build();
    let (mut own, mut redis) = (None::<&clap::Command>, None);
    let (mut positionals, mut db, mut options_ended) = (Vec::new(), DbIndex::default(), false);
    let mut awaited: Option<&clap::Arg> = None;
    for word in words {
        let command = own.unwrap_or(&root);
        if let Some(option) = awaited.take() {
            if option.get_short() == Some('n') {
                db = db_index(word).unwrap_or(db);
            }
        } else if !options_ended && word == "--" {
            if command.get_positionals().any(clap::Arg::is_last_set) {
                return Offer::Files;
            }
            options_ended = true;
        } else if !options_ended && word.len() > 1 && word.starts_with('-') {
            db = word.strip_prefix("-n").and_then(db_index).unwrap_or(db);
            awaited = command.get_opts().find(|option| spellings(option).contains(word));
        } else if own.is_none() && redis.is_none() {
            (own, redis) = (root.find_subcommand(word.to_lowercase()), CommandId::find(word.as_bytes()));
            if own.is_none() && redis.is_none() {
                return Offer::Words(Vec::new());
            }
        } else {
            positionals.push(word.as_str());
            options_ended |=
                redis.is_some() || command.get_positionals().any(clap::Arg::is_trailing_var_arg_set);
        }
    }
    let file = positionals.first().filter(|file| !is_server(OsStr::new(file)));
    let source = file.map(|file| Source { database: Database::new(file), db });
    let (source, typed) = (source.as_ref(), typed.as_bytes());
    Offer::Words(match (awaited, own, redis, &positionals[..]) {
        (Some(option), ..) => return value_of(option, source, typed),
        _ if !options_ended && typed.starts_with(b"-") => options(own.unwrap_or(&root), typed),
        (_, None, None, _) => matching(redis_commands().chain(own_commands()), typed),
        (_, _, Some(_), []) => return Offer::Files,
        (_, _, Some(command), [_, args @ ..]) => arguments(command, args, typed, source),
        (_, Some(own), _, [_, template @ ..]) if own.get_name() == "each" => {
            in_command(template, typed, source)
        }
        (_, Some(own), ..) => {
            let takes_many =
                |arg: &&clap::Arg| arg.get_num_args().is_some_and(|count| count.max_values() > 1);
            let next =
                own.get_positionals().nth(positionals.len()).or(own.get_positionals().find(takes_many));
            match next {
                Some(arg) if !arg.is_last_set() => return value_of(arg, source, typed),
                _ => Vec::new(),
            }
        }
    })
}

/// What may follow `words`, which start with a Redis command's name and have no FILE.
pub fn in_command(words: &[impl AsRef<[u8]>], typed: &[u8], source: Option<&Source>) -> Vec<Candidate> {
    match words.split_first() {
        None => matching(redis_commands(), typed),
        Some((name, args)) => CommandId::find(name.as_ref())
            .map_or(Vec::new(), |command| arguments(command, args, typed, source)),
    }
}

pub fn help_topics(typed: &[u8]) -> Vec<Candidate> {
    let subjects = help::subjects().map(|(name, summary)| Candidate::described(name, summary));
    matching(redis_commands().chain(own_commands()).chain(subjects), typed)
}

fn db_index(text: &str) -> Option<DbIndex> {
    text.parse().ok().and_then(DbIndex::new)
}

fn redis_commands() -> impl Iterator<Item = Candidate> {
    commands::all().map(|command| {
        let first_sentence = command.summary.split(". ").next().unwrap_or_default();
        Candidate::described(command.name, first_sentence.trim_end_matches('.'))
    })
}

fn own_commands() -> impl Iterator<Item = Candidate> {
    help::own_commands().into_iter().map(|command| Candidate::described(command.get_name(), &about(&command)))
}

fn options(command: &clap::Command, typed: &[u8]) -> Vec<Candidate> {
    let all = command.get_arguments().filter(|arg| !arg.is_hide_set()).flat_map(|arg| {
        let help = match arg.get_action() {
            clap::ArgAction::Help => "Print help".to_owned(),
            _ => arg.get_help().map(ToString::to_string).unwrap_or_default(),
        };
        spellings(arg).into_iter().map(move |name| Candidate::described(&name, &help))
    });
    all.filter(|option| option.text.starts_with(typed)).collect()
}

fn value_of(arg: &clap::Arg, source: Option<&Source>, typed: &[u8]) -> Offer {
    let name = arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
    let choices = arg.get_possible_values();
    Offer::Words(match name {
        _ if !choices.is_empty() => {
            matching(choices.iter().map(|choice| Candidate::word(choice.get_name())), typed)
        }
        "TOPIC" => help_topics(typed),
        _ if PATH_VALUES.contains(&name) => return Offer::Files,
        _ if KEY_VALUES.contains(&name) => source.map_or(Vec::new(), |source| source.keys(None, typed)),
        _ => Vec::new(),
    })
}

fn arguments(
    id: CommandId,
    args: &[impl AsRef<[u8]>],
    typed: &[u8],
    source: Option<&Source>,
) -> Vec<Candidate> {
    let positions = Position::after(id.command(), args);
    let mut found = matching(positions.iter().flat_map(Position::keywords).map(Candidate::word), typed);
    let (Some(source), Some(placeholder)) = (source, positions.iter().find_map(Position::placeholder)) else {
        return found;
    };
    let kind = id.group().kind;
    match (placeholder.trim_end_matches(char::is_numeric), args) {
        ("key" | "newkey" | "source" | "destination", _) => found.extend(source.keys(kind, typed)),
        ("field", [key, ..]) if kind == Some(Kind::Hash) => found.extend(source.fields(key.as_ref(), typed)),
        _ => {}
    }
    found
}

/// The words that start with `typed` in any letter case, each going on in the case that it ends in.
pub fn matching(words: impl Iterator<Item = Candidate>, typed: &[u8]) -> Vec<Candidate> {
    let last_letter = typed.iter().rfind(|byte| byte.is_ascii_alphabetic());
    let mut found: Vec<Candidate> = words
        .filter(|word| word.text.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed)))
        .collect();
    for Candidate { text, .. } in &mut found {
        match last_letter.map(u8::is_ascii_lowercase) {
            Some(true) => text.make_ascii_lowercase(),
            Some(false) => text.make_ascii_uppercase(),
            None => {}
        }
        text[..typed.len()].copy_from_slice(typed);
    }
    found.sort_by(|a, b| a.text.cmp(&b.text));
    found.dedup_by(|a, b| a.text == b.text);
    found
}
