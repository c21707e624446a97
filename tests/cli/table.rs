//! The command table as a whole.

use std::collections::BTreeSet;

use rkv::commands::{self, GROUPS};

#[test]
fn holds_exactly_the_listed_commands_in_their_groups() {
    let (mut listed, mut group) = (BTreeSet::new(), "");
    for line in include_str!("commands.txt").lines() {
        match line.strip_prefix("# ") {
            Some(heading) => group = heading,
            None => listed.extend(line.split_whitespace().map(|name| (group, name))),
        }
    }
    let declared = GROUPS.iter().flat_map(|group| group.commands().map(|command| (group.name, command.name)));
    assert_eq!(declared.collect::<BTreeSet<_>>(), listed);
    assert_eq!(commands::all().count(), 240);
}

#[test]
fn every_command_is_described() {
    for command in commands::all() {
        assert!(command.summary.ends_with('.'), "{}", command.name);
        assert!(!command.cost.is_empty() && command.example.contains(command.name), "{}", command.name);
        assert!(!command.syntax.is_empty() || command.accepts(0), "{}", command.name);
    }
}
