//! What holds for every command. These texts are `rkv help TOPIC`, the body of `man rkv`, and docs/usage.md.

mod database;
mod many_commands;
mod one_command;
mod topic;

use self::topic::Topic;

pub const TOPICS: &[Topic] = &[
    one_command::BASICS,
    one_command::OPTIONS,
    one_command::EXIT_STATUS,
    one_command::OUTPUT,
    many_commands::SCRIPTS,
    many_commands::RECORDS,
    database::FILE,
    database::UPKEEP,
    database::SERVERS,
    database::LIMITS,
    database::ENVIRONMENT,
];
