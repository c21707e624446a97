//! The pages on commands, on groups, and on rkv as a whole.

use super::document::{Block, Document};
use super::topics::TOPICS;
use super::{arguments, examples};
use crate::cli::catalog::{Catalog, USAGE, summary};
use crate::cli::hints;
use crate::cli::options::{OUTPUT_HEADING, spellings};
use crate::commands::{ALIASES, Command, CommandId, GROUPS, Group, Handler, Verdict};

pub const SUMMARY: &str = env!("CARGO_PKG_DESCRIPTION");
pub const FIRST_STEPS: &str = "\
rkv set db.redb greeting hello ex 60
rkv hset db.redb user:1 name Li
rkv --json hgetall db.redb user:1
rkv ls db.redb";
pub const COSTS: &str =
    "In a cost, N is the size of the collection or database, and M the number of items handled.";

pub fn overview(catalog: &Catalog) -> Document {
    let groups: Vec<&str> = GROUPS.iter().map(|group| group.name).collect();
    let (formats, others): (Vec<_>, Vec<_>) =
        catalog.root.get_arguments().partition(|option| option.get_help_heading() == Some(OUTPUT_HEADING));
    let formats: Vec<String> = formats.into_iter().flat_map(spellings).collect();
    let page = Document::default().text(SUMMARY).label("Usage").with(Block::Usage(vec![USAGE.to_owned()]));
    page.label("Examples")
        .code(FIRST_STEPS)
        .text(&format!(
            "COMMAND is a Redis command from one of the groups {}. Or it is one of rkv's own, below.",
            groups.join(", ")
        ))
        .then(sections(catalog))
        .label("Options, before FILE")
        .definitions(others.into_iter().map(arguments::described))
        .text(&format!("Output, as `rkv help output` explains: {}.", formats.join(", ")))
        .text(
            "Exit status: 0 done, 1 no (such as a missing key), 2 an error, 3 the database cannot be
            used, 4 a write's reply was lost.

            `rkv help` lists every command and topic, and `rkv help hset` explains one.",
        )
}

pub fn index(catalog: &Catalog) -> Document {
    Document::default()
        .label("Redis commands, by group")
        .definitions(GROUPS.iter().map(|group| (group.name, names(group).join(" "))))
        .then(sections(catalog))
        .label("Topics")
        .definitions(TOPICS.iter().map(|topic| (topic.name, topic.summary)))
        .text("`rkv help NAME` explains any command, group or topic.")
}

pub fn sorted(group: &Group) -> Vec<&'static Command> {
    let mut commands: Vec<_> = group.commands().collect();
    commands.sort_by_key(|command| command.name);
    commands
}

pub fn names(group: &Group) -> Vec<&'static str> {
    sorted(group).iter().map(|command| command.name).collect()
}

/// rkv's own commands, by section.
fn sections(catalog: &Catalog) -> Document {
    // Padded names line the summaries up from one section to the next.
    let width = catalog.names().map(str::len).max().unwrap_or(0);
    let entry = |command: &clap::Command| (format!("{:width$}", command.get_name()), summary(command));
    catalog.sections.iter().fold(Document::default(), |page, section| {
        page.label(section.title).definitions(section.subcommands.iter().map(entry))
    })
}

fn forms(command: &Command) -> Vec<String> {
    let lead = match command.handler {
        // These mean something only among a script's lines, which have no FILE.
        Handler::Control(_) => command.name.to_owned(),
        _ => format!("rkv {} FILE", command.name),
    };
    hints::forms(command, &lead)
}

fn meaning(command: &Command) -> String {
    let mut text = command.summary.to_owned();
    if matches!(command.verdict, Verdict::ZeroIsNo) {
        text += " A reply of 0 is exit status 1.";
    }
    for (alias, _) in ALIASES.iter().filter(|(_, real)| *real == command.name) {
        text += &format!(" Also called {}.", alias.to_uppercase());
    }
    text
}

/// A command's syntax, meaning, cost and example.
pub fn command(command: &Command) -> Document {
    Document::default()
        .with(Block::Usage(forms(command)))
        .text(&meaning(command))
        .text(&format!("Cost: {}.", command.cost))
        .label("Example")
        .code(&examples::of_command(command))
}

pub fn command_help(subject: &Command) -> Document {
    let label = if matches!(subject.handler, Handler::Control(_)) { "Usage, in a script" } else { "Usage" };
    let mut page = Document::default().label(label).then(command(subject));
    if let Some(group) = CommandId::find(subject.name.as_bytes()).map(CommandId::group) {
        page = page.text(&format!("See also `rkv help {}`.", group.name));
    }
    match GROUPS.iter().find(|group| group.name == subject.name) {
        Some(namesake) => page.text(&format!("For the {0} type, see `rkv help @{0}`.", namesake.name)),
        None => page,
    }
}

pub fn group_help(group: &Group) -> Document {
    let commands = sorted(group);
    let entry = |command: &&Command| {
        (forms(command).join("\n"), format!("{} Cost: {}.", meaning(command), command.cost))
    };
    let example = group.commands().map(examples::of_command).next().unwrap_or_default();
    Document::default()
        .text(&format!("{}: {}.", group.name, group.summary))
        .definitions(commands.iter().map(entry))
        .label("Example")
        .code(&example)
        .text(&format!("{COSTS} `rkv help COMMAND` has an example of each."))
}

pub fn subcommand(definition: &clap::Command) -> Document {
    let name = definition.get_name();
    // Built apart from its parent, it lacks the options that every command shares.
    let mut command = definition.clone().bin_name(format!("rkv {name}")).disable_help_flag(true);
    let usage = command.render_usage().to_string();
    let forms = usage.trim_start_matches("Usage:").lines().map(|form| form.trim().replace(['<', '>'], ""));
    let long_about = command.get_long_about().map_or_else(|| summary(&command), ToString::to_string);
    let (summary, details) = long_about.split_once("\n\n").unwrap_or((&long_about, ""));
    let (example, notes) = examples::of_subcommand(&command);
    let (positionals, options): (Vec<_>, Vec<_>) =
        command.get_arguments().filter(|arg| !arg.is_hide_set()).partition(|arg| arg.is_positional());
    let page = Document::default()
        .label("Usage")
        .with(Block::Usage(forms.collect()))
        .text(&format!("{}.\n\n{details}", summary.trim_end_matches('.')))
        .definitions(positionals.into_iter().chain(options).map(arguments::described))
        .text(&notes);
    let page = match TOPICS.iter().find(|topic| topic.subcommands.contains(&name)) {
        Some(topic) => page.text(&format!("See also `rkv help {}`.", topic.name)),
        None => page,
    };
    if example.is_empty() { page } else { page.label("Example").code(&example) }
}
