//! Commands for hashes.

mod deadlines;
mod read;
mod write;

use super::Group;
use crate::store::Kind;

pub static GROUP: Group = Group {
    name: "hash",
    summary: "Records of named fields, each with an optional deadline",
    kind: Some(Kind::Hash),
    parts: &[read::COMMANDS, write::COMMANDS, deadlines::COMMANDS],
};
