//! Ranges of a sorted set, by rank, score or member.

use std::ops::{Bound, Range};

use super::{option_columns, reply_with_members};
use crate::commands::args::to_int;
use crate::commands::common::index_range;
use crate::commands::prelude::*;
use crate::store::Direction::{self, Backward, Forward};
use crate::text::number::parse_bound;
use crate::types::sorted_set::{Members, SortedSet};

pub const COMMANDS: &[Command] = &[
    Command::read("zrange", -4, |db, args, out| list(db, args, out, None, None))
        .keys(KeyArgs::First)
        .reply(ReplyForm::Pairs)
        .columns(columns)
        .syntax("key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]")
        .about("Return members by rank, lowest score first; 0 -1 is all of them. BYSCORE and BYLEX take bounds as ZCOUNT and ZLEXCOUNT do. REV reverses the order, and those bounds.", "O(log N + M)")
        .example("zadd ranking 251 tom 40.5 ana\nzrange ranking 0 -1 withscores"),
    Command::read("zrevrange", -4, |db, args, out| list(db, args, out, Some(By::Rank), Some(Backward)))
        .keys(KeyArgs::First)
        .reply(ReplyForm::Pairs)
        .columns(columns)
        .syntax("key start stop [WITHSCORES]")
        .about("Return members by rank, highest score first. Also called ZREVRANGEBYRANK.", "O(log N + M)")
        .example("zadd ranking 251 tom 40.5 ana\nzrevrange ranking 0 9 withscores"),
    Command::read("zrangebyscore", -4, |db, args, out| list(db, args, out, Some(By::Score), Some(Forward)))
        .keys(KeyArgs::First)
        .reply(ReplyForm::Pairs)
        .columns(columns)
        .syntax("key min max [WITHSCORES] [LIMIT offset count]")
        .about("Return the members with scores from min to max, as ZCOUNT counts them.", "O(log N + M)")
        .example("zadd ranking 251 tom 40.5 ana\nzrangebyscore ranking 100 +inf"),
    Command::read("zrevrangebyscore", -4, |db, args, out| list(db, args, out, Some(By::Score), Some(Backward)))
        .keys(KeyArgs::First)
        .reply(ReplyForm::Pairs)
        .columns(columns)
        .syntax("key max min [WITHSCORES] [LIMIT offset count]")
        .about("As ZRANGEBYSCORE, highest first.", "O(log N + M)")
        .example("zadd ranking 251 tom 40.5 ana\nzrevrangebyscore ranking +inf 0"),
    Command::read("zrangebylex", -4, |db, args, out| list(db, args, out, Some(By::Member), Some(Forward)))
        .keys(KeyArgs::First)
        .columns(columns)
        .syntax("key min max [LIMIT offset count]")
        .about("Return the members from min to max, as ZLEXCOUNT counts them.", "O(log N + M)")
        .example("zadd words 0 apple 0 fig 0 pear\nzrangebylex words '[b' +"),
    Command::read("zrevrangebylex", -4, |db, args, out| list(db, args, out, Some(By::Member), Some(Backward)))
        .keys(KeyArgs::First)
        .columns(columns)
        .syntax("key max min [LIMIT offset count]")
        .about("As ZRANGEBYLEX, last first.", "O(log N + M)")
        .example("zadd words 0 apple 0 fig 0 pear\nzrevrangebylex words + '[b'"),
    Command::write("zrangestore", -5, zrangestore)
        .keys(KeyArgs::FirstTwo)
        .syntax("destination source start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]")
        .about("Store what ZRANGE would return, with the scores, and count it.", "O(M log N)")
        .example("zadd ranking 251 tom 40.5 ana\nzrangestore top ranking 0 0 rev"),
    Command::read("zcount", 4, |db, args, out| count(db, args, out, By::Score))
        .keys(KeyArgs::First)
        .syntax("key min max")
        .about("Count the members with scores from min to max. A ( before a bound leaves it out; -inf and +inf are open ends.", "O(log N)")
        .example("zadd ranking 251 tom 40.5 ana\nzcount ranking '(40.5' +inf"),
    Command::read("zlexcount", 4, |db, args, out| count(db, args, out, By::Member))
        .keys(KeyArgs::First)
        .syntax("key min max")
        .about("Count the members from min to max, in a set whose scores are all equal. Start a bound with [ to include it or ( to leave it out; - and + are open ends.", "O(log N)")
        .example("zadd words 0 apple 0 fig 0 pear\nzlexcount words '[b' +"),
    Command::write("zremrangebyrank", 4, |db, args, out| remove(db, args, out, By::Rank))
        .keys(KeyArgs::First)
        .syntax("key start stop")
        .about("Remove the members from one rank to another, and count them.", "O(M log N)")
        .example("zadd ranking 251 tom 40.5 ana\nzremrangebyrank ranking 0 -2"),
    Command::write("zremrangebyscore", 4, |db, args, out| remove(db, args, out, By::Score))
        .keys(KeyArgs::First)
        .syntax("key min max")
        .about("Remove the members that ZCOUNT would count, and count them.", "O(M log N)")
        .example("zadd ranking 251 tom 40.5 ana\nzremrangebyscore ranking -inf 100"),
    Command::write("zremrangebylex", 4, |db, args, out| remove(db, args, out, By::Member))
        .keys(KeyArgs::First)
        .syntax("key min max")
        .about("Remove the members that ZLEXCOUNT would count, and count them.", "O(M log N)")
        .example("zadd words 0 apple 0 fig 0 pear\nzremrangebylex words - '(f'"),
];

fn columns(args: &[&[u8]]) -> &'static str {
    option_columns(&args[3..])
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum By {
    Rank,
    Score,
    Member,
}

enum Bounds<'a> {
    Ranks(i64, i64),
    Scores(Bound<f64>, Bound<f64>),
    Members(Bound<&'a [u8]>, Bound<&'a [u8]>),
    /// From `+`, or up to `-`.
    Nothing,
}

impl<'a> Bounds<'a> {
    fn parse(by: By, min: &'a [u8], max: &'a [u8]) -> Result<Self> {
        Ok(match by {
            By::Rank => Self::Ranks(to_int(min)?, to_int(max)?),
            By::Score => Self::Scores(score_bound(min)?, score_bound(max)?),
            By::Member => match (member_bound(min)?, member_bound(max)?) {
                _ if min == b"+" || max == b"-" => Self::Nothing,
                (min, max) => Self::Members(min, max),
            },
        })
    }

    /// Ranks count from where `direction` starts.
    fn positions(&self, db: &mut Reader, set: &SortedSet, direction: Direction) -> Result<Range<u64>> {
        match *self {
            Self::Ranks(start, stop) => {
                let ranks = index_range(start, stop, set.len());
                Ok(direction.window(0..set.len(), ranks.start, ranks.end - ranks.start))
            }
            Self::Scores(min, max) => set.score_range(db, min, max),
            Self::Members(min, max) => set.lex_range(db, min, max),
            Self::Nothing => Ok(0..0),
        }
    }
}

fn score_bound(text: &[u8]) -> Result<Bound<f64>> {
    let bound = match text {
        [b'(', score @ ..] => parse_bound(score).map(Bound::Excluded),
        score => parse_bound(score).map(Bound::Included),
    };
    bound.ok_or(Error::argument("ERR min or max is not a float"))
}

fn member_bound(text: &[u8]) -> Result<Bound<&[u8]>> {
    match text {
        b"-" | b"+" => Ok(Bound::Unbounded),
        [b'[', member @ ..] => Ok(Bound::Included(member)),
        [b'(', member @ ..] => Ok(Bound::Excluded(member)),
        _ => Err(Error::argument("ERR min or max not valid string range item")),
    }
}

struct Found {
    members: Members,
    by: By,
    with_scores: bool,
}

/// Runs the query that ZRANGE and its kin share. The older commands fix `by` and `direction`, and
/// then refuse the options for them.
fn query(
    db: &mut Reader,
    args: &mut Args,
    mut by: Option<By>,
    mut direction: Option<Direction>,
) -> Result<Found> {
    let (key, mut min, mut max) = (args.word()?, args.word()?, args.word()?);
    let (mut with_scores, mut offset, mut limit) = (false, 0, -1);
    while let Some(option) = args.keyword() {
        match option.as_str() {
            "withscores" if args.name != "zrangestore" => with_scores = true,
            "limit" if args.len() >= 2 => (offset, limit) = (args.int()?, args.int()?),
            "rev" if direction.is_none() => direction = Some(Backward),
            "byscore" if by.is_none() => by = Some(By::Score),
            "bylex" if by.is_none() => by = Some(By::Member),
            _ => return Err(Error::SYNTAX),
        }
    }
    let (by, direction) = (by.unwrap_or(By::Rank), direction.unwrap_or(Forward));
    match by {
        By::Rank if limit != -1 => {
            return Err(Error::argument(
                "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
            ));
        }
        By::Rank => offset = 0,
        By::Member if with_scores => {
            return Err(Error::argument(
                "ERR syntax error, WITHSCORES not supported in combination with BYLEX",
            ));
        }
        _ if direction == Backward => (min, max) = (max, min),
        _ => {}
    }
    let bounds = Bounds::parse(by, min, max)?;
    let set = SortedSet::open_or_empty(db, key)?;
    // A negative offset skips everything, and a negative count sets no limit.
    let [offset, limit] = [offset, limit].map(|number| number.try_into().unwrap_or(u64::MAX));
    let positions = direction.window(bounds.positions(db, &set, direction)?, offset, limit);
    Ok(Found { members: set.members(positions, direction), by, with_scores })
}

fn list(
    db: &mut Reader,
    args: &mut Args,
    out: &mut Replies,
    by: Option<By>,
    direction: Option<Direction>,
) -> Result {
    let Found { members, with_scores, .. } = query(db, args, by, direction)?;
    reply_with_members(db, out, members, with_scores)
}

fn zrangestore(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (destination, Found { mut members, by, .. }) = (args.word()?, query(db, args, None, None)?);
    let mut result = SortedSet::default();
    // Only here does Redis know the size ahead, and so keep the sign of a zero score.
    if by == By::Rank {
        result.expect(db, members.remaining())?;
    }
    while let Some((member, score)) = members.next(db)? {
        result.set(db, member, score, None)?;
    }
    result.save(db, destination)?;
    out.count(result.len())
}

fn select(db: &mut Reader, key: &[u8], args: &mut Args, by: By) -> Result<(SortedSet, Range<u64>)> {
    let bounds = Bounds::parse(by, args.word()?, args.word()?)?;
    let set = SortedSet::open_or_empty(db, key)?;
    let positions = bounds.positions(db, &set, Forward)?;
    Ok((set, positions))
}

fn count(db: &mut Reader, args: &mut Args, out: &mut Replies, by: By) -> Result {
    let (_, positions) = select(db, args.word()?, args, by)?;
    out.count(positions.end - positions.start)
}

fn remove(db: &mut Writer, args: &mut Args, out: &mut Replies, by: By) -> Result {
    let key = args.word()?;
    let (mut set, positions) = select(db, key, args, by)?;
    if !positions.is_empty() {
        set.remove_range(db, positions.clone())?;
        set.save(db, key)?;
    }
    out.count(positions.end - positions.start)
}
