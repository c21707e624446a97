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

#[test]
fn a_name_that_spells_an_option_does_not_change_the_columns() {
    for (line, expected) in [
        ("xreadgroup group claim claim streams claim >", "stream id field value"),
        ("xreadgroup group g ann claim 0 streams s >", "stream id field value | idle deliveries"),
        ("xclaim s g justid 0 1-1", "id field value"),
        ("xclaim s g ann 0 1-1 justid", "id"),
        ("xautoclaim s g justid 0 0", "cursor id field value | deleted"),
        ("xautoclaim s g ann 0 0 justid", "cursor id | deleted"),
        ("zunion 2 a withscores", "member"),
        ("zunion 2 a b withscores", "member score"),
        ("zunion 9 a", "member"),
        ("hscan h 0 match novalues", "cursor field value"),
        ("hscan h 0 count 5 novalues", "cursor field"),
    ] {
        let words: Vec<_> = line.split(' ').map(str::as_bytes).collect();
        assert_eq!((commands::find(words[0]).unwrap().columns)(&words[1..]), expected, "{line}");
    }
}
