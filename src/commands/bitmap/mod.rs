//! Commands for the bitmap group.

use super::Group;
use crate::store::Kind;

pub static GROUP: Group = Group {
    name: "bitmap",
    summary: "Strings as arrays of bits and small integers",
    kind: Some(Kind::String),
    parts: &[],
};
