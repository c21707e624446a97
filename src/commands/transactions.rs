//! MULTI and its kin. They change the session, so the engine runs them.

use super::prelude::*;
use super::{Control, Group, Handler};

pub static GROUP: Group = Group {
    name: "transactions",
    summary: "Blocks of commands inside a script or the shell",
    kind: None,
    parts: &[COMMANDS],
};

pub(super) const fn control(name: &'static str, arity: i8, control: Control) -> Command {
    Command::new(name, arity, Handler::Control(control)).keys(KeyArgs::None)
}

const COMMANDS: &[Command] = &[
    control("multi", 1, Control::Multi)
        .about("Start queueing commands, to run together at EXEC.", "O(1)")
        .example("multi\nincr hits\nexpire hits 60\nexec"),
    control("exec", 1, Control::Exec)
        .about(
            "Run the queued commands and return their replies, or nil if a watched key changed.",
            "that of the commands",
        )
        .example("multi\nset a 1\nget a\nexec"),
    control("discard", 1, Control::Discard)
        .about("Drop the queued commands and stop watching.", "O(1)")
        .example("multi\nflushall\ndiscard"),
    control("watch", -2, Control::Watch)
        .keys(KeyArgs::All)
        .syntax("key [key ...]")
        .about("Make the next EXEC do nothing if one of these keys changes first.", "O(log N) a key")
        .example("watch stock\nmulti\ndecr stock\nexec"),
    control("unwatch", 1, Control::Unwatch)
        .about("Stop watching every key.", "O(1)")
        .example("watch stock\nunwatch"),
];
