//! Commands for the hyperloglog group.

use super::Group;
use crate::store::Kind;

pub static GROUP: Group = Group {
    name: "hyperloglog",
    summary: "Approximate counts of distinct items, in 12 KB",
    kind: Some(Kind::String),
    parts: &[],
};
