//! A key's deadline.

use crate::commands::args::{keyword, to_int};
use crate::commands::common::expiry::{Condition, Unit, invalid_time};
use crate::commands::prelude::*;
use crate::error::shown;

pub const COMMANDS: &[Command] = &[
    Command::write("expire", -3, |db, args, out| expire(db, args, out, Unit::Seconds))
        .keys(KeyArgs::First)
        .syntax("key seconds [NX|XX|GT|LT]")
        .about("Make a key expire after some seconds. NX: only if it has no deadline; XX: only if it has; GT, LT: only if later, or sooner.", "O(log N)")
        .example("set session token\nexpire session 3600"),
    Command::write("pexpire", -3, |db, args, out| expire(db, args, out, Unit::Milliseconds))
        .keys(KeyArgs::First)
        .syntax("key milliseconds [NX|XX|GT|LT]")
        .about("As EXPIRE, in milliseconds.", "O(log N)")
        .example("set session token\npexpire session 1500"),
    Command::write("expireat", -3, |db, args, out| expire(db, args, out, Unit::UnixSeconds))
        .keys(KeyArgs::First)
        .syntax("key unix-seconds [NX|XX|GT|LT]")
        .about("As EXPIRE, at a Unix time. A time that has passed deletes the key.", "O(log N)")
        .example("set offer tea\nexpireat offer 4102444800"),
    Command::write("pexpireat", -3, |db, args, out| expire(db, args, out, Unit::UnixMilliseconds))
        .keys(KeyArgs::First)
        .syntax("key unix-milliseconds [NX|XX|GT|LT]")
        .about("As EXPIREAT, in milliseconds.", "O(log N)")
        .example("set offer tea\npexpireat offer 4102444800000"),
    Command::read("ttl", 2, |db, args, out| report(db, args, out, Unit::Seconds))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Return the seconds that a key has left: -1 if it has no deadline, -2 if it is missing.", "O(log N)")
        .example("set session token\nttl session"),
    Command::read("pttl", 2, |db, args, out| report(db, args, out, Unit::Milliseconds))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("As TTL, in milliseconds.", "O(log N)")
        .example("set session token\npttl session"),
    Command::read("expiretime", 2, |db, args, out| report(db, args, out, Unit::UnixSeconds))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Return a key's deadline in Unix seconds: -1 if it has none, -2 if it is missing.", "O(log N)")
        .example("set offer tea exat 4102444800\nexpiretime offer"),
    Command::read("pexpiretime", 2, |db, args, out| report(db, args, out, Unit::UnixMilliseconds))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("As EXPIRETIME, in milliseconds.", "O(log N)")
        .example("set offer tea exat 4102444800\npexpiretime offer"),
    Command::write("persist", 2, persist)
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Remove a key's deadline. Returns 0 if it had none.", "O(log N)")
        .example("set session token ex 60\npersist session"),
];

fn expire(db: &mut Writer, args: &mut Args, out: &mut Replies, unit: Unit) -> Result {
    let (key, amount) = (args.word()?, args.word()?);
    let conditions = conditions(args.rest())?;
    let deadline = unit.moment(to_int(amount)?, db.time_of_day()).ok_or_else(|| invalid_time(args.name))?;
    let allowed = db
        .get(key)?
        .is_some_and(|record| conditions.iter().all(|condition| condition.allows(record.deadline, deadline)));
    if allowed {
        db.set_deadline(key, Some(deadline))?;
    }
    out.int(allowed)
}

fn conditions(words: &[&[u8]]) -> Result<Vec<Condition>> {
    let parse = |word: &&[u8]| {
        Condition::from_keyword(&keyword(word))
            .ok_or_else(|| Error::argument_err(format_args!("Unsupported option {}", shown(word))))
    };
    let all: Vec<Condition> = words.iter().map(parse).collect::<Result<_>>()?;
    if all.contains(&Condition::HasNone) && all.iter().any(|other| *other != Condition::HasNone) {
        return Err(Error::argument("ERR NX and XX, GT or LT options at the same time are not compatible"));
    }
    if all.contains(&Condition::Later) && all.contains(&Condition::Sooner) {
        return Err(Error::argument("ERR GT and LT options at the same time are not compatible"));
    }
    Ok(all)
}

fn report(db: &mut Reader, args: &mut Args, out: &mut Replies, unit: Unit) -> Result {
    let now = db.now();
    let record = db.get(args.word()?)?;
    out.int(record.map_or(-2, |record| record.deadline.map_or(-1, |deadline| unit.rounded(deadline, now))))
}

fn persist(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let had_deadline = db.get(key)?.is_some_and(|record| record.deadline.is_some());
    if had_deadline {
        db.set_deadline(key, None)?;
    }
    out.int(had_deadline)
}
