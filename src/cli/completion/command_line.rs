//! What may come next on a command line.

use std::ffi::OsStr;

use super::candidate::Candidate;
use super::names::Source;
use super::suggest::{all_commands, arguments, described, help_topics, in_command, matching};
use crate::cli::catalog::{Catalog, value_name};
use crate::cli::file_option::file_argument;
use crate::cli::options::{is_option, option_with_value, spellings};
use crate::commands::CommandId;
use crate::remote::is_server;
use crate::store::{Database, DbIndex};

pub enum Offer {
    /// The shell knows best how to complete a path.
    Files,
    Words(Vec<Candidate>),
}

/// The values of subcommands that are paths, and those that are key names.
const PATH_VALUES: &[&str] = &["FILE", "SCRIPT", "SOURCE", "DEST", "CMD"];
const KEY_VALUES: &[&str] = &["KEY", "PATTERN", "NAME", "QUEUE"];

/// What the finished words of a line have said.
#[derive(Default)]
struct Said<'a> {
    subcommand: Option<&'a clap::Command>,
    redis: Option<CommandId>,
    /// The FILE of -f, until it takes its place among the positional arguments.
    default_file: Option<&'a str>,
    db: DbIndex,
    positionals: Vec<&'a str>,
    options_ended: bool,
    /// The option whose value comes next.
    awaited: Option<&'a clap::Arg>,
}

impl<'a> Said<'a> {
    /// Fails with what to offer if this word settles that, whatever follows it.
    fn take(&mut self, root: &'a clap::Command, word: &'a str) -> Result<(), Offer> {
        let command = self.subcommand.unwrap_or(root);
        if let Some(option) = self.awaited.take() {
            self.set(option, word);
        } else if !self.options_ended && word == "--" {
            if command.get_positionals().any(clap::Arg::is_last_set) {
                return Err(Offer::Files);
            }
            self.options_ended = true;
        } else if !self.options_ended && is_option(OsStr::new(word)) {
            match option_with_value(command, OsStr::new(word)) {
                Some((option, Some(value))) => self.set(option, value),
                found => self.awaited = found.map(|(option, _)| option),
            }
        } else if self.redis.is_none() && command.has_subcommands() {
            self.subcommand = command.find_subcommand(word.to_lowercase());
            self.redis = CommandId::find(word.as_bytes());
            match (self.subcommand, self.redis) {
                (None, None) => return Err(Offer::Words(Vec::new())),
                (Some(subcommand), _) if file_argument(subcommand).is_none() => {}
                _ => self.positionals.extend(self.default_file.take()),
            }
            self.options_ended |= self.redis.is_some() && !self.positionals.is_empty();
        } else {
            self.positionals.push(word);
            self.options_ended |=
                self.redis.is_some() || command.get_positionals().any(clap::Arg::is_trailing_var_arg_set);
        }
        Ok(())
    }

    fn set(&mut self, option: &clap::Arg, value: &'a str) {
        match option.get_short() {
            Some('n') => self.db = value.parse().ok().and_then(DbIndex::new).unwrap_or(self.db),
            Some('f') if self.subcommand.is_none() => self.default_file = Some(value),
            _ => {}
        }
    }
}

/// `words` are those after `rkv` and before the one being typed.
pub fn offer(catalog: &Catalog, words: &[String], typed: &str) -> Offer {
    let mut said = Said::default();
    if let Err(offer) = words.iter().try_for_each(|word| said.take(&catalog.root, word)) {
        return offer;
    }
    let file = said.positionals.first().filter(|file| !is_server(OsStr::new(file)));
    let source = file.map(|file| Source { database: Database::new(file), db: said.db });
    let (source, typed) = (source.as_ref(), typed.as_bytes());
    Offer::Words(match (said.awaited, said.subcommand, said.redis, &said.positionals[..]) {
        (Some(option), ..) => return value_of(catalog, option, source, typed),
        _ if !said.options_ended && typed.starts_with(b"-") => {
            options(said.subcommand.unwrap_or(&catalog.root), typed)
        }
        (_, None, None, _) => matching(all_commands(catalog), typed),
        (_, _, Some(_), []) => return Offer::Files,
        (_, _, Some(command), [_, args @ ..]) => arguments(command, args, typed, source),
        (_, Some(each), _, [_, template @ ..]) if each.get_name() == "each" => {
            in_command(template, typed, source)
        }
        (_, Some(parent), ..) if parent.has_subcommands() => {
            matching(parent.get_subcommands().map(described), typed)
        }
        (_, Some(subcommand), _, given) => {
            let takes_many =
                |arg: &&clap::Arg| arg.get_num_args().is_some_and(|count| count.max_values() > 1);
            match subcommand
                .get_positionals()
                .nth(given.len())
                .or(subcommand.get_positionals().find(takes_many))
            {
                Some(arg) if !arg.is_last_set() => return value_of(catalog, arg, source, typed),
                _ => Vec::new(),
            }
        }
    })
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

fn value_of(catalog: &Catalog, arg: &clap::Arg, source: Option<&Source>, typed: &[u8]) -> Offer {
    let choices = arg.get_possible_values();
    Offer::Words(match &*value_name(arg) {
        _ if !choices.is_empty() => {
            matching(choices.iter().map(|choice| Candidate::word(choice.get_name())), typed)
        }
        "TOPIC" => help_topics(catalog, typed),
        name if PATH_VALUES.contains(&name) => return Offer::Files,
        name if KEY_VALUES.contains(&name) => source.map_or(Vec::new(), |source| source.keys(None, typed)),
        _ => Vec::new(),
    })
}
