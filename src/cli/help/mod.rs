//! Help, manual pages and the command reference, all made from the command table and from the
//! definitions of rkv's own commands.

mod document;
pub mod examples;
mod files;
mod pages;
mod roff;
mod text;
mod topics;

use std::ffi::OsString;

use clap::CommandFactory;

use self::document::Document;
pub use self::files::generated_files;
pub use self::pages::{about, spellings};
use self::topics::TOPICS;
use super::output::{print_text, screen};
use super::subcommands::Cli;
use super::{Status, hints};
use crate::commands::{self, GROUPS, Group};
use crate::engine::UNKNOWN_COMMAND;
use crate::error::{Error, Result};
use crate::text::quote::printable;

/// Explain a command, a group of commands or a topic
///
/// With no TOPIC, it lists them all. Where a command and a group share a name, as with set, put @
/// before the group's.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  rkv help hset
  rkv help hash
  rkv help output")]
pub struct Args {
    /// A command, a group or a topic
    #[arg(value_name = "TOPIC")]
    words: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        // Any further word is a subcommand, as in `help xgroup create`, and is on the same page.
        help(self.words.first().map(|name| name.as_encoded_bytes()))
    }
}

/// Prints the help on `name`, or the list of all names.
pub fn help(name: Option<&[u8]>) -> Result<Status> {
    let page = name.map_or_else(|| Ok(pages::index()), page_on)?;
    print_text(&text::render(&page, screen::is_styled())).map(|()| Status::DONE)
}

/// What `rkv --help` prints.
pub fn overview(is_styled: bool) -> String {
    text::render(&pages::overview(), is_styled)
}

/// rkv's own commands, each with its own options only.
pub fn own_commands() -> Vec<clap::Command> {
    Cli::command().get_subcommands().filter(|command| !command.is_hide_set()).cloned().collect()
}

/// The name and summary of each group and topic.
pub fn subjects() -> impl Iterator<Item = (&'static str, &'static str)> {
    let groups = GROUPS.iter().map(|group| (group.name, group.summary));
    groups.chain(TOPICS.iter().map(|topic| (topic.name, topic.summary)))
}

fn page_on(name: &[u8]) -> Result<Document> {
    let name = printable(name).to_lowercase();
    let own = own_commands();
    if let Some(command) = commands::find(name.as_bytes()) {
        Ok(pages::command_help(command))
    } else if let Some(command) = own.iter().find(|command| command.get_name() == name) {
        Ok(pages::own_command(command))
    } else if let Some(topic) = TOPICS.iter().find(|topic| topic.name == name) {
        Ok((topic.page)())
    } else if let Some(group) = find_group(&name) {
        Ok(pages::group_help(group))
    } else {
        let names = subjects().map(|(name, _)| name).chain(own.iter().map(clap::Command::get_name));
        let near = names.into_iter().find(|known| strsim::damerau_levenshtein(&name, known) == 1);
        let hint = near
            .map(|known| format!("did you mean '{known}'?"))
            .or_else(|| hints::script_hint(&format!("{UNKNOWN_COMMAND}{name}'")))
            .unwrap_or_else(|| "`rkv help` lists the commands and topics".to_owned());
        Err(Error::usage(format_args!("no help on '{name}': {hint}")))
    }
}

/// Also takes the names that redis-cli and TYPE use, and plurals.
fn find_group(name: &str) -> Option<&'static Group> {
    let name = name.trim_start_matches('@').replace('_', "-").replace("zset", "sorted-set");
    let is_named = |group: &&Group| matches!(name.strip_prefix(group.name), Some("" | "s" | "es"));
    GROUPS.iter().copied().find(is_named)
}
