//! Commands for sorted sets.

mod algebra;
pub(super) mod members;
mod pop;
mod range;

use super::Group;
use super::args::mentions;
use super::prelude::*;
use crate::store::Kind;
use crate::types::sorted_set::Members;

pub static GROUP: Group = Group {
    name: "sorted-set",
    summary: "Members ordered by score: leaderboards, schedules, indexes",
    kind: Some(Kind::SortedSet),
    parts: &[members::COMMANDS, range::COMMANDS, pop::COMMANDS, algebra::COMMANDS],
};

fn option_columns(options: &[&[u8]]) -> &'static str {
    if mentions(options, "withscores") { "member score" } else { "member" }
}

fn start_list(out: &mut Replies, len: u64, with_scores: bool) -> Result {
    out.aggregate(if with_scores { Shape::Pairs } else { Shape::Array }, len)
}

fn reply_with_member(out: &mut Replies, (member, score): (&[u8], f64), with_score: bool) -> Result {
    out.bulk(member)?;
    if with_score { out.double(score) } else { Ok(()) }
}

fn reply_with_members(db: &mut Reader, out: &mut Replies, mut members: Members, with_scores: bool) -> Result {
    start_list(out, members.remaining(), with_scores)?;
    while let Some(scored) = members.next(db)? {
        reply_with_member(out, scored, with_scores)?;
    }
    Ok(())
}
