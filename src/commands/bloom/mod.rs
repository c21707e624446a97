//! Commands for Bloom filters.

mod add;
mod query;

use super::Group;
use crate::error::Error;
use crate::store::Kind;

pub static GROUP: Group = Group {
    name: "bloom",
    summary: "Seen-before filters that never forget an item",
    kind: Some(Kind::Bloom),
    parts: &[add::COMMANDS, query::COMMANDS],
};

const NOT_FOUND: Error = Error::fixed("ERR not found");
