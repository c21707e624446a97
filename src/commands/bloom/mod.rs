//! Commands for the bloom group.

use super::Group;
use crate::store::Kind;

pub static GROUP: Group = Group {
    name: "bloom",
    summary: "Seen-before filters that never forget an item",
    kind: Some(Kind::Bloom),
    parts: &[],
};
