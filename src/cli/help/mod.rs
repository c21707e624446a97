//! Help, manual pages and the command reference, all made from the command table and from the
//! definitions of rkv's own commands.

mod arguments;
mod document;
mod examples;
mod files;
mod pages;
mod roff;
mod text;
mod topics;

use std::ffi::OsString;

use self::document::Document;
pub use self::files::generated_files;
use self::topics::TOPICS;
use super::catalog::Catalog;
use super::hints;
use super::output::{print_text, screen};
use super::status::Status;
use crate::commands::{self, GROUPS, Group};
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
    pub fn run(self, catalog: &Catalog) -> Result<Status> {
        // Any further word is a subcommand, as in `help xgroup create`, and is on the same page.
        print(catalog, self.words.first().map(|name| name.as_encoded_bytes()))
    }
}

/// Prints the help on `name`, or the list of all names.
pub fn print(catalog: &Catalog, name: Option<&[u8]>) -> Result<Status> {
    let page = name.map_or_else(|| Ok(pages::index(catalog)), |name| page_on(catalog, name))?;
    print_text(&text::render(&page, screen::is_styled())).map(|()| Status::DONE)
}

/// What `rkv --help` prints.
pub fn overview(catalog: &Catalog, is_styled: bool) -> String {
    text::render(&pages::overview(catalog), is_styled)
}

pub fn print_overview(catalog: &Catalog) -> Result<Status> {
    print_text(&overview(catalog, screen::is_styled())).map(|()| Status::DONE)
}

/// The name and summary of each group and topic.
pub fn subjects() -> impl Iterator<Item = (&'static str, &'static str)> {
    let groups = GROUPS.iter().map(|group| (group.name, group.summary));
    groups.chain(TOPICS.iter().map(|topic| (topic.name, topic.summary)))
}

fn page_on(catalog: &Catalog, name: &[u8]) -> Result<Document> {
    let name = printable(name).to_lowercase();
    if let Some(command) = commands::find(name.as_bytes()) {
        Ok(pages::command_help(command))
    } else if let Some(command) = catalog.find(name.as_ref()) {
        Ok(pages::subcommand(command))
    } else if let Some(topic) = TOPICS.iter().find(|topic| topic.name == name) {
        Ok((topic.page)(catalog))
    } else if let Some(group) = find_group(&name) {
        Ok(pages::group_help(group))
    } else {
        let names = subjects().map(|(name, _)| name as &str).chain(catalog.names());
        let near = names.into_iter().find(|known| strsim::damerau_levenshtein(&name, known) == 1);
        let hint = near
            .map(|known| format!("did you mean '{known}'?"))
            .or_else(|| hints::on_unknown_command(name.as_bytes(), std::iter::empty()))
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
