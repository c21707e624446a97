//! The pages on commands, on groups, and on rkv as a whole.

use clap::CommandFactory;

use super::document::{Block, Document};
use super::topics::TOPICS;
use super::{examples, own_commands};
use crate::cli::subcommands::Cli;
use crate::commands::{ALIASES, Command, CommandId, GROUPS, Group, Handler, Verdict};

pub const SUMMARY: &str = env!("CARGO_PKG_DESCRIPTION");
pub const USAGE: &str = "rkv [OPTIONS] COMMAND FILE [ARG...]";
pub const FIRST_STEPS: &str = "\
rkv set db.redb greeting hello ex 60
rkv hset db.redb user:1 name Li
rkv --json hgetall db.redb user:1
rkv ls db.redb";
pub const COSTS: &str =
    "In a cost, N is the size of the collection or database, and M the number of items handled.";

pub fn overview() -> Document {
    let groups: Vec<&str> = GROUPS.iter().map(|group| group.name).collect();
    let page = Document::default().text(SUMMARY).label("Usage").with(Block::Usage(vec![USAGE.to_owned()]));
    page.label("Examples")
        .code(FIRST_STEPS)
        .text(&format!("COMMAND is a Redis command from one of the groups {}.", groups.join(", ")))
        .label("Or one of rkv's own")
        .definitions(own_summaries())
        .label("Options, before FILE")
        .definitions(root_options())
        .text(
            "Exit status: 0 done, 1 no (such as a missing key), 2 an error, 3 the database cannot be
            used, 4 a write's reply was lost.

            `rkv help` lists every command. `rkv help hset` and `rkv help hash` explain one and a group.",
        )
}

pub fn index() -> Document {
    Document::default()
        .label("Redis commands, by group")
        .definitions(GROUPS.iter().map(|group| (group.name, names(group).join(" "))))
        .label("rkv's own commands")
        .definitions(own_summaries())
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

/// The summary of one of rkv's own commands.
pub fn about(command: &clap::Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn own_summaries() -> Vec<(String, String)> {
    own_commands().iter().map(|command| (command.get_name().to_owned(), about(command))).collect()
}

fn forms(command: &Command) -> Vec<String> {
    let lead = match command.handler {
        // These mean something only among a script's lines, which have no FILE.
        Handler::Control(_) => command.name.to_owned(),
        _ => format!("rkv {} FILE", command.name),
    };
    command.syntax.split('\n').map(|form| format!("{lead} {form}").trim_end().to_owned()).collect()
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

pub fn own_command(definition: &clap::Command) -> Document {
    let name = definition.get_name();
    // Built apart from its parent, it lacks the options that every command shares.
    let mut command = definition.clone().bin_name(format!("rkv {name}")).disable_help_flag(true);
    let usage = command.render_usage().to_string();
    let forms = usage.trim_start_matches("Usage:").lines().map(|form| form.trim().replace(['<', '>'], ""));
    let long_about = command.get_long_about().map_or_else(|| about(&command), ToString::to_string);
    let (summary, details) = long_about.split_once("\n\n").unwrap_or((&long_about, ""));
    let (example, notes) = examples::of_own_command(&command);
    let (positionals, options): (Vec<_>, Vec<_>) =
        command.get_arguments().filter(|arg| !arg.is_hide_set()).partition(|arg| arg.is_positional());
    let page = Document::default()
        .label("Usage")
        .with(Block::Usage(forms.collect()))
        .text(&format!("{}.\n\n{details}", summary.trim_end_matches('.')))
        .definitions(positionals.into_iter().chain(options).map(argument))
        .text(&notes);
    // A topic of nearly the same name, such as `scripts`, holds the details.
    let page = match TOPICS.iter().find(|topic| topic.name.strip_suffix('s') == Some(name)) {
        Some(topic) => page.text(&format!("See also `rkv help {}`.", topic.name)),
        None => page,
    };
    if example.is_empty() { page } else { page.label("Example").code(&example) }
}

/// The options that go with a Redis command.
pub fn root_options() -> Vec<(String, String)> {
    let mut root = Cli::command();
    root.build();
    root.get_arguments().map(argument).collect()
}

/// How an option or a positional argument is written, and what it means.
fn argument(arg: &clap::Arg) -> (String, String) {
    let takes_value = arg.get_action().takes_values();
    let value_name = match arg.get_value_names() {
        Some([name, ..]) => name.to_string(),
        _ => arg.get_id().as_str().to_uppercase(),
    };
    let mut term = spellings(arg).join(", ");
    let mut meaning = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    if takes_value {
        term = format!("{term} {value_name}").trim_start().to_owned();
        let choices: Vec<_> =
            arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        if !choices.is_empty() {
            meaning += &format!(": {}", choices.join(", "));
        }
        if let [default] = arg.get_default_values() {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    (term, meaning)
}

/// An option's short and long names, with their dashes.
pub fn spellings(arg: &clap::Arg) -> Vec<String> {
    let (short, long) =
        (arg.get_short().map(|name| format!("-{name}")), arg.get_long().map(|name| format!("--{name}")));
    short.into_iter().chain(long).collect()
}
