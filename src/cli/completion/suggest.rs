//! What may come next in a Redis command, on a command line and in the shell alike.

use super::candidate::Candidate;
use super::members;
use super::names::Source;
use super::position::Position;
use crate::cli::catalog::{Catalog, summary};
use crate::cli::help;
use crate::commands::{self, CommandId, KeyArgs};
use crate::store::Kind;

/// What may follow `words`, which start with a Redis command's name and have no FILE.
pub fn in_command(words: &[impl AsRef<[u8]>], typed: &[u8], source: Option<&Source>) -> Vec<Candidate> {
    match words.split_first() {
        None => matching(redis_commands(), typed),
        Some((name, args)) => CommandId::find(name.as_ref())
            .map_or(Vec::new(), |command| arguments(command, args, typed, source)),
    }
}

pub fn help_topics(catalog: &Catalog, typed: &[u8]) -> Vec<Candidate> {
    let subjects = help::subjects().map(|(name, summary)| Candidate::described(name, summary));
    matching(all_commands(catalog).chain(subjects), typed)
}

fn redis_commands() -> impl Iterator<Item = Candidate> {
    commands::all().map(|command| {
        let first_sentence = command.summary.split(". ").next().unwrap_or_default();
        Candidate::described(command.name, first_sentence.trim_end_matches('.'))
    })
}

/// Redis's commands and rkv's own.
pub fn all_commands(catalog: &Catalog) -> impl Iterator<Item = Candidate> {
    redis_commands().chain(catalog.subcommands().map(described))
}

pub fn described(subcommand: &clap::Command) -> Candidate {
    Candidate::described(subcommand.get_name(), &summary(subcommand))
}

pub fn arguments(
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
        // JSON.MGET takes any number of keys before its path.
        ("key", [key, ..]) if id.command().name == "json.mget" && matches!(typed, [b'$' | b'.', ..]) => {
            found.extend(members::paths(source, key.as_ref(), typed));
        }
        ("path", [first, ..]) if kind == Some(Kind::Json) => {
            let key = args.last().filter(|_| id.command().keys == KeyArgs::Triples).unwrap_or(first);
            found.extend(members::paths(source, key.as_ref(), typed));
        }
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
