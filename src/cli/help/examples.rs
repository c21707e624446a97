//! Examples, as lines for a POSIX shell.

use crate::commands::{self, Command, Handler};
use crate::text::quote::{is_control, shell_word, split};

const FILE: &str = "db.redb";
const LONGEST_LINE: usize = 76;

/// A command's example: an `rkv` line for each script line, or one `rkv script` for them all.
pub fn of_command(command: &Command) -> String {
    let separately: Option<Vec<String>> = command.example.lines().map(one_shot).collect();
    separately.map_or_else(|| script(command.example), |lines| lines.join("\n"))
}

/// `None` for a line that needs a session, or whose bytes a shell cannot pass on.
fn one_shot(line: &str) -> Option<String> {
    let words = split(line.as_bytes()).ok()?;
    let (name, args) = words.split_first()?;
    let command = commands::find(name).filter(|command| !matches!(command.handler, Handler::Control(_)))?;
    args.iter().try_fold(format!("rkv {} {FILE}", command.name), |line, arg| {
        let arg = str::from_utf8(arg).ok().filter(|arg| !arg.contains(is_control))?;
        Some(line + " " + &shell_word(arg))
    })
}

fn script(lines: &str) -> String {
    let mut parts = vec![format!("rkv script {FILE}")];
    parts.extend(lines.lines().map(|line| format!("-c {}", shell_word(line))));
    Some(parts.join(" ")).filter(|line| line.len() <= LONGEST_LINE).unwrap_or_else(|| parts.join(" \\\n    "))
}

/// A subcommand has its examples in clap's `after_help`, as indented lines.
/// Returns them, and any prose that is there too.
pub fn of_subcommand(command: &clap::Command) -> (String, String) {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let examples: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("  ")).collect();
    let prose =
        text.lines().filter(|line| !line.starts_with("  ") && !matches!(*line, "Example:" | "Examples:"));
    (examples.join("\n"), prose.collect::<Vec<_>>().join("\n"))
}
