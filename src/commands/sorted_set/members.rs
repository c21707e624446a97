//! Single members of a sorted set.

use smallvec::SmallVec;

use super::reply_with_member;
use crate::commands::args::to_double;
use crate::commands::common::random::Request;
use crate::commands::common::remove_each;
use crate::commands::common::scan::Scan;
use crate::commands::prelude::*;
use crate::store::Direction;
use crate::text::number::{format_double, format_double_in_full};
use crate::types::sorted_set::{SortedSet, stored_score};

pub const COMMANDS: &[Command] = &[
    Command::write("zadd", -4, |db, args, out| zadd(db, args, out, AddOptions::default()))
        .keys(KeyArgs::First)
        .element(ElementArg::AfterScore)
        .syntax("key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]")
        .about("Add members or change their scores, and count the new ones. NX: only add; XX: only change; GT, LT: only raise, or lower; CH: count changes too; INCR: as ZINCRBY.", "O(log N) a member")
        .example("zadd ranking 251 tom 40.5 ana"),
    Command::write("zincrby", 4, |db, args, out| zadd(db, args, out, AddOptions { increments: true, ..AddOptions::default() }))
        .keys(KeyArgs::First)
        .element(ElementArg::AfterScore)
        .syntax("key increment member")
        .about("Add to a member's score, which starts at 0, and return it.", "O(log N)")
        .example("zincrby ranking 5 ana"),
    Command::write("zrem", -3, |db, args, out| remove_each(db, args, out, SortedSet::remove))
        .keys(KeyArgs::First)
        .syntax("key member [member ...]")
        .about("Remove members, and count those that were there.", "O(log N) a member")
        .example("zadd ranking 251 tom\nzrem ranking tom"),
    Command::read("zcard", 2, |db, args, out| out.count(SortedSet::open_or_empty(db, args.word()?)?.len()))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Count a sorted set's members.", "O(log N)")
        .example("zadd ranking 251 tom 40.5 ana\nzcard ranking"),
    Command::read("zscore", 3, scores)
        .keys(KeyArgs::First)
        .element(ElementArg::Alone)
        .syntax("key member")
        .about("Return a member's score, or nil.", "O(log N)")
        .example("zadd ranking 40.5 ana\nzscore ranking ana"),
    Command::read("zmscore", -3, |db, args, out| out.array(args.len() as u64 - 1).and_then(|()| scores(db, args, out)))
        .keys(KeyArgs::First)
        .syntax("key member [member ...]")
        .about("As ZSCORE, for several.", "O(log N) a member")
        .example("zadd ranking 40.5 ana\nzmscore ranking ana tom"),
    Command::read("zrank", -3, |db, args, out| rank(db, args, out, Direction::Forward))
        .keys(KeyArgs::First)
        .reply(ReplyForm::ListOrNilWith(3))
        .columns(rank_columns)
        .element(ElementArg::Alone)
        .syntax("key member [WITHSCORE]")
        .about("Return a member's position from the lowest score, starting at 0.", "O(log N)")
        .example("zadd ranking 251 tom 40.5 ana\nzrank ranking tom"),
    Command::read("zrevrank", -3, |db, args, out| rank(db, args, out, Direction::Backward))
        .keys(KeyArgs::First)
        .reply(ReplyForm::ListOrNilWith(3))
        .columns(rank_columns)
        .element(ElementArg::Alone)
        .syntax("key member [WITHSCORE]")
        .about("Return a member's position from the highest score, starting at 0.", "O(log N)")
        .example("zadd ranking 251 tom 40.5 ana\nzrevrank ranking tom"),
    Command::read("zrandmember", -2, zrandmember)
        .keys(KeyArgs::First)
        .reply(ReplyForm::Pairs)
        .columns(|args| if args.len() > 2 { "member score" } else { "member" })
        .syntax("key [count [WITHSCORES]]")
        .about("Return random members: different ones or, for a negative count, with repeats.", "O(log N) a member")
        .example("zadd ranking 40.5 ana\nzrandmember ranking"),
    Command::read("zscan", -3, zscan)
        .keys(KeyArgs::First)
        .columns(|_| "cursor member score")
        .syntax("key cursor [MATCH pattern] [COUNT count]")
        .about("List members and scores a few at a time, as SCAN lists keys.", "O(log N + count)")
        .example("zadd ranking 251 tom 40.5 ana\nzscan ranking 0"),
];

/// The options of ZADD, which GEOADD shares.
#[derive(Debug, Default, Clone, Copy)]
pub struct AddOptions {
    pub only_new: bool,
    pub only_existing: bool,
    pub only_greater: bool,
    pub only_less: bool,
    pub counts_changes: bool,
    pub increments: bool,
}

fn zadd(db: &mut Writer, args: &mut Args, out: &mut Replies, mut options: AddOptions) -> Result {
    let key = args.word()?;
    // No option starts as a number does, which spares most commands the comparisons.
    while args.rest().first().and_then(|word| word.first()).is_some_and(u8::is_ascii_alphabetic) {
        let flags = [
            ("nx", &mut options.only_new),
            ("xx", &mut options.only_existing),
            ("gt", &mut options.only_greater),
            ("lt", &mut options.only_less),
            ("ch", &mut options.counts_changes),
            ("incr", &mut options.increments),
        ];
        let Some((_, flag)) = flags.into_iter().find(|(keyword, _)| args.flag(keyword)) else { break };
        *flag = true;
    }
    let pairs = args.pairs().ok().filter(|pairs| !pairs.is_empty()).ok_or(Error::SYNTAX)?;
    if options.only_new && options.only_existing {
        return Err(Error::argument("ERR XX and NX options at the same time are not compatible"));
    }
    if u8::from(options.only_new) + u8::from(options.only_greater) + u8::from(options.only_less) > 1 {
        return Err(Error::argument("ERR GT, LT, and/or NX options at the same time are not compatible"));
    }
    if options.increments && pairs.len() > 1 {
        return Err(Error::argument("ERR INCR option supports a single increment-element pair"));
    }
    let mut scored: SmallVec<_, 4> = SmallVec::new();
    for [score, member] in pairs {
        scored.push((to_double(score)?, *member));
    }
    add(db, out, key, &scored, options)
}

/// Adds scored members and replies as ZADD does.
pub fn add(
    db: &mut Writer,
    out: &mut Replies,
    key: &[u8],
    scored: &[(f64, &[u8])],
    options: AddOptions,
) -> Result {
    let mut set = SortedSet::open_or_empty(db, key)?;
    let grew = !(set.is_empty() && options.only_existing) && set.expect(db, scored.len() as u64)?;
    let (mut added, mut changed, mut last_score) = (0, 0, None);
    for &(mut score, member) in scored {
        let old = set.score(db, member)?;
        if options.only_new && old.is_some() || options.only_existing && old.is_none() {
            continue;
        }
        if let Some(old) = old {
            if options.increments {
                score += old;
            }
            if score.is_nan() {
                return Err(Error::fixed("ERR resulting score is not a number (NaN)"));
            }
            if options.only_greater && score <= old || options.only_less && score >= old {
                continue;
            }
        }
        last_score = Some(score);
        if old != Some(score) {
            set.set(db, member, score, old)?;
            added += u64::from(old.is_none());
            changed += 1;
        }
    }
    if changed > 0 || grew {
        set.save(db, key)?;
    }
    match last_score {
        Some(score) if options.increments => out.double(score),
        None if options.increments => out.nil(),
        _ => out.count(if options.counts_changes { changed } else { added }),
    }
}

fn scores(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let set = SortedSet::open_or_empty(db, args.word()?)?;
    args.rest().iter().try_for_each(|member| match set.score(db, member)? {
        Some(score) => out.double(score),
        None => out.nil(),
    })
}

fn rank_columns(args: &[&[u8]]) -> &'static str {
    if args.len() > 2 { "rank score" } else { "" }
}

fn rank(db: &mut Reader, args: &mut Args, out: &mut Replies, direction: Direction) -> Result {
    if args.len() > 3 {
        return Err(Error::arity(args.name));
    }
    let (key, member, with_score) = (args.word()?, args.word()?, args.flag("withscore"));
    args.end()?;
    let set = SortedSet::open_or_empty(db, key)?;
    let Some((rank, score)) = set.rank(db, member)? else {
        return if with_score { out.nil_array() } else { out.nil() };
    };
    let rank = if direction == Direction::Forward { rank } else { set.len() - 1 - rank };
    if !with_score {
        return out.count(rank);
    }
    out.array(2)?;
    out.count(rank)?;
    out.double(score)
}

fn zrandmember(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, request) = (args.word()?, Request::parse(args, Some("withscores"))?);
    let set = SortedSet::open_or_empty(db, key)?;
    request.reply(db, out, set.len(), |db, out, pick| {
        reply_with_member(out, set.at(db, pick)?, request.with_values)
    })
}

fn zscan(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (scan, set) = Scan::open::<SortedSet>(db, args)?;
    let positions = match set.by_member() {
        Some(tree) => scan.step(db, out, tree)?,
        None => Scan::last_step(out).map(|()| 0..set.len())?,
    };
    let (list, mut len) = (out.open(Shape::Array)?, 0);
    for position in positions {
        let (member, score) = match set.by_member() {
            Some(tree) => {
                tree.at(db, position).and_then(|(member, score)| Ok((member, stored_score(score)?)))?
            }
            None => set.at(db, position)?,
        };
        if scan.matches(member) {
            out.bulk(member)?;
            match set.by_member() {
                Some(_) => out.bulk(format_double_in_full(score))?,
                None => out.bulk(format_double(score).as_str())?,
            }
            len += 2;
        }
    }
    out.close(list, len)
}
