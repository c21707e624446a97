//! Reading strings.

use std::ops::Range;

use crate::commands::common::expiry::{Lifetime, LifetimeOption, may_end_at_once};
use crate::commands::prelude::*;
use crate::store::Kind;
use crate::types::string::Str;

pub const COMMANDS: &[Command] = &[
    Command::read("get", 2, |db, args, out| reply_with_key(db, out, args.word()?).map(drop))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Return a string, or nil if the key is missing.", "O(log N)")
        .example("set greeting hello\nget greeting"),
    Command::write("getdel", 2, getdel)
        .keys(KeyArgs::First)
        .takes(Taken::Strings)
        .syntax("key")
        .about("Return a string and delete its key.", "O(log N)")
        .example("set code 4711\ngetdel code"),
    Command::write("getex", -2, getex)
        .keys(KeyArgs::First)
        .takes(Taken::StringsIf(may_end_at_once))
        .syntax("key [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|PERSIST]")
        .about("Return a string, and change or remove its deadline.", "O(log N)")
        .example("set session token\ngetex session ex 3600"),
    Command::read("getrange", 4, getrange)
        .keys(KeyArgs::First)
        .syntax("key start end")
        .about(
            "Return the bytes from start to end, both included. Negative offsets count from the end.",
            "O(log N + M)",
        )
        .example("set greeting 'hello world'\ngetrange greeting -5 -1"),
    Command::read("substr", 4, getrange)
        .keys(KeyArgs::First)
        .syntax("key start end")
        .about("An older name for GETRANGE.", "O(log N + M)")
        .example("set greeting 'hello world'\nsubstr greeting 0 4"),
    Command::read("mget", -2, mget)
        .keys(KeyArgs::All)
        .spread(Spread::EachKey(Join::Chain))
        .syntax("key [key ...]")
        .about(
            "Return several strings, with nil for each key that is missing or of another type.",
            "O(log N) a key",
        )
        .example("mset a 1 b 2\nmget a missing b"),
    Command::read("strlen", 2, |db, args, out| out.count(Str::open_or_empty(db, args.word()?)?.len()))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Return a string's length in bytes.", "O(log N)")
        .example("set greeting hello\nstrlen greeting"),
];

fn reply_with_range(db: &mut Reader, out: &mut Replies, string: &Str, range: Range<u64>) -> Result {
    out.bulk_in_pieces(range.end - range.start)?;
    string.stream(db, range, |part| out.piece(part))
}

/// Replies as GET does, and says whether the key exists.
#[inline]
pub(super) fn reply_with_key(db: &mut Reader, out: &mut Replies, key: &[u8]) -> Result<bool> {
    let now = db.now();
    match db.get_as(key, Kind::String)? {
        None => return out.nil().map(|()| false),
        Some(record) if record.trees.is_empty() => out.bulk(record.bytes)?,
        Some(record) => {
            let string = Str::from_record(&record, now)?;
            reply_with_range(db, out, &string, 0..string.len())?;
        }
    }
    Ok(true)
}

fn getdel(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    if reply_with_key(db, out, key)? {
        db.remove(key)?;
    }
    Ok(())
}

fn getex(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let mut lifetime = None;
    while let Some(keyword) = args.keyword() {
        let option = LifetimeOption::parse(&keyword, args)?;
        let allowed = option.filter(|option| *option != Lifetime::Keep && option.may_follow(lifetime));
        lifetime = Some(allowed.ok_or(Error::SYNTAX)?);
    }
    if reply_with_key(db, out, key)?
        && let Some(lifetime) = lifetime
    {
        let deadline = lifetime.resolve(db.time_of_day(), args.name)?.applied_to(None);
        if deadline.is_some() || db.get(key)?.is_some_and(|record| record.deadline.is_some()) {
            db.set_deadline(key, deadline)?;
        }
    }
    Ok(())
}

fn getrange(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, start, end) = (args.word()?, args.int()?, args.int()?);
    let string = Str::open_or_empty(db, key)?;
    let len = string.len() as i64;
    // Unlike a list's range, an end before the first byte still includes that byte.
    let [first, last] = [start, end].map(|at| if at < 0 { (at + len).max(0) } else { at });
    let last = last.min(len - 1);
    if first > last || end < start && start < 0 {
        return out.bulk("");
    }
    reply_with_range(db, out, &string, first as u64..last as u64 + 1)
}

fn mget(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    out.array(args.len() as u64)?;
    args.rest().iter().try_for_each(|key| match reply_with_key(db, out, key) {
        Err(Error::Command(_)) => out.nil(),
        other => other.map(drop),
    })
}
