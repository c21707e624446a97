//! Commands for keys of any type.

mod dump;
mod expire;
mod keys;
mod sort;

use super::Group;

pub static GROUP: Group = Group {
    name: "generic",
    summary: "Keys of any type: find, rename, copy, expire, delete",
    kind: None,
    parts: &[keys::COMMANDS, expire::COMMANDS, sort::COMMANDS, dump::COMMANDS],
};
