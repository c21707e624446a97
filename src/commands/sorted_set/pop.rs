//! Popping the lowest or highest scores.

use super::reply_with_member;
use crate::commands::Wait;
use crate::commands::common::multi_pop::{MultiPop, from_first, wait};
use crate::commands::prelude::*;
use crate::store::Direction::{self, Backward, Forward};
use crate::types::sorted_set::SortedSet;

pub const COMMANDS: &[Command] = &[
    Command::write("zpopmin", -2, |db, args, out| pop(db, args, out, Forward))
        .keys(KeyArgs::First)
        .reply(ReplyForm::Pairs)
        .takes(Taken::Strings)
        .columns(|_| "member score")
        .syntax("key [count]")
        .about("Remove and return the members with the lowest scores.", "O(M log N)")
        .example("zadd due 1700000000 a 1800000000 b\nzpopmin due"),
    Command::write("zpopmax", -2, |db, args, out| pop(db, args, out, Backward))
        .keys(KeyArgs::First)
        .reply(ReplyForm::Pairs)
        .takes(Taken::Strings)
        .columns(|_| "member score")
        .syntax("key [count]")
        .about("Remove and return the members with the highest scores.", "O(M log N)")
        .example("zadd ranking 251 tom 40.5 ana\nzpopmax ranking"),
    Command::blocking("bzpopmin", -3, TimeoutArg::LastInSeconds, |db, args, out| blocking_pop(db, args, out, Forward))
        .keys(KeyArgs::AllButLast)
        .reply(ReplyForm::ListOrNil)
        .takes(Taken::Strings)
        .columns(|_| "key member score")
        .syntax("key [key ...] timeout")
        .about("Pop the lowest score of the first set that has one, waiting up to timeout seconds, or without limit for 0.", "O(log N) a key")
        .example("zadd due 1700000000 a\nbzpopmin due 5"),
    Command::blocking("bzpopmax", -3, TimeoutArg::LastInSeconds, |db, args, out| blocking_pop(db, args, out, Backward))
        .keys(KeyArgs::AllButLast)
        .reply(ReplyForm::ListOrNil)
        .takes(Taken::Strings)
        .columns(|_| "key member score")
        .syntax("key [key ...] timeout")
        .about("As BZPOPMIN, for the highest score.", "O(log N) a key")
        .example("zadd urgent 9 a\nbzpopmax urgent 5"),
    Command::write("zmpop", -4, |db, args, out| multi_pop(db, out, MultiPop::parse(args, end)?).map(drop))
        .keys(KeyArgs::Counted(0))
        .reply(ReplyForm::ListOrNil)
        .takes(Taken::Strings)
        .columns(|_| "key member score")
        .syntax("numkeys key [key ...] MIN|MAX [COUNT count]")
        .about("Pop from the first sorted set that has members. Returns its key and the members.", "O(M log N)")
        .example("zadd due 1 a 2 b\nzmpop 1 due min count 2"),
    Command::blocking("bzmpop", -5, TimeoutArg::FirstInSeconds, bzmpop)
        .keys(KeyArgs::Counted(1))
        .reply(ReplyForm::ListOrNil)
        .takes(Taken::Strings)
        .columns(|_| "key member score")
        .syntax("timeout numkeys key [key ...] MIN|MAX [COUNT count]")
        .about("As ZMPOP, waiting up to timeout seconds, or without limit for 0.", "O(M log N)")
        .example("zadd due 1 a 2 b\nbzmpop 5 1 due min"),
];

fn end(args: &mut Args) -> Result<Direction> {
    match args.keyword().as_deref() {
        Some("min") => Ok(Forward),
        Some("max") => Ok(Backward),
        _ => Err(Error::SYNTAX),
    }
}

/// Removes up to `count` members and writes each with its score, in a list of its own if `nested`.
fn take(
    db: &mut Writer,
    out: &mut Replies,
    set: &mut SortedSet,
    from: Direction,
    count: u64,
    nested: bool,
) -> Result {
    let positions = from.window(0..set.len(), 0, count);
    let mut members = set.members(positions.clone(), from);
    while let Some(scored) = members.next(db)? {
        if nested {
            out.array(2)?;
        }
        reply_with_member(out, scored, true)?;
    }
    set.remove_range(db, positions)
}

fn pop(db: &mut Writer, args: &mut Args, out: &mut Replies, from: Direction) -> Result {
    let key = args.word()?;
    let count = if args.len() == 1 { Some(args.count()?) } else { None };
    args.end()?;
    let mut set = SortedSet::open_or_empty(db, key)?;
    let taken = count.unwrap_or(1).min(set.len());
    if count.is_some() { out.aggregate(Shape::Pairs, taken) } else { out.array(2 * taken) }?;
    if taken > 0 {
        take(db, out, &mut set, from, taken, false)?;
        set.save(db, key)?;
    }
    Ok(())
}

fn blocking_pop(
    db: &mut Writer,
    args: &mut Args,
    out: &mut Replies,
    from: Direction,
) -> Result<Option<Wait>> {
    let wait = wait(db, args.last()?)?;
    let popped = from_first(db, args.rest(), out, |set, db, out, key| {
        out.array(3)?;
        out.bulk(key)?;
        take(db, out, set, from, 1, false)
    })?;
    Ok((!popped).then_some(wait))
}

fn multi_pop(db: &mut Writer, out: &mut Replies, request: MultiPop<Direction>) -> Result<bool> {
    from_first(db, request.keys, out, |set: &mut SortedSet, db, out, key| {
        out.array(2)?;
        out.bulk(key)?;
        out.array(request.count.min(set.len()))?;
        take(db, out, set, request.end, request.count, true)
    })
}

fn bzmpop(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result<Option<Wait>> {
    let (timeout, request) = (args.word()?, MultiPop::parse(args, end)?);
    let wait = wait(db, timeout)?;
    Ok((!multi_pop(db, out, request)?).then_some(wait))
}
