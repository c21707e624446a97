//! Commands for strings.

mod compare;
mod get;
mod increment;
mod lcs;
mod set;

use super::Group;
use crate::store::Kind;

pub static GROUP: Group = Group {
    name: "string",
    summary: "Text, bytes and counters",
    kind: Some(Kind::String),
    parts: &[get::COMMANDS, set::COMMANDS, increment::COMMANDS, compare::COMMANDS, lcs::COMMANDS],
};
