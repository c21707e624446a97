//! Commands for sets.

mod algebra;
mod members;

use super::Group;
use crate::store::Kind;

pub static GROUP: Group = Group {
    name: "set",
    summary: "Collections without duplicates",
    kind: Some(Kind::Set),
    parts: &[members::COMMANDS, algebra::COMMANDS],
};
