//! Commands for the geo group.

use super::Group;
use crate::store::Kind;

pub static GROUP: Group = Group {
    name: "geo",
    summary: "Places, distances and searches by area",
    kind: Some(Kind::SortedSet),
    parts: &[],
};
