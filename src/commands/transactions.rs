//! MULTI and its kin. They change the session, so the engine runs them.

use super::prelude::*;
use super::{Control, Group};

pub static GROUP: Group = Group {
    name: "transactions",
    summary: "Blocks of commands inside a script or the shell",
    kind: None,
    parts: &[COMMANDS],
};

const COMMANDS: &[Command] = &[
    Command::control("multi", 1, Control::Multi)
        .keys(KeyArgs::None)
        .about("Start queueing commands, to run together at EXEC.", "O(1)")
        .example("multi\nincr hits\nexpire hits 60\nexec"),
    Command::control("exec", 1, Control::Exec)
        .keys(KeyArgs::None)
        .about(
            "Run the queued commands and return their replies, or nil if a watched key changed.",
            "that of the commands",
        )
        .example("multi\nset a 1\nget a\nexec"),
    Command::control("discard", 1, Control::Discard)
        .keys(KeyArgs::None)
        .about("Drop the queued commands and stop watching.", "O(1)")
        .example("multi\nflushall\ndiscard"),
    Command::control("watch", -2, Control::Watch)
        .keys(KeyArgs::All)
        .syntax("key [key ...]")
        .about("Make the next EXEC do nothing if one of these keys changes first.", "O(log N) a key")
        .example("watch stock\nmulti\ndecr stock\nexec"),
    Command::control("unwatch", 1, Control::Unwatch)
        .keys(KeyArgs::None)
        .about("Stop watching every key.", "O(1)")
        .example("watch stock\nunwatch"),
];
