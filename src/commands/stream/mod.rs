//! Commands for the stream group.

use super::Group;
use crate::store::Kind;

pub static GROUP: Group = Group {
    name: "stream",
    summary: "Append-only logs with consumer groups",
    kind: Some(Kind::Stream),
    parts: &[],
};
