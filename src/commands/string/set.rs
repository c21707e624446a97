//! Storing strings.

use super::compare::Comparison;
use super::get::reply_with_key;
use crate::commands::Verdict;
use crate::commands::common::expiry::{Lifetime, LifetimeOption, Unit};
use crate::commands::prelude::*;
use crate::reply::Token;
use crate::types::string::Str;

pub const COMMANDS: &[Command] = &[
    Command::write("set", -3, set)
        .keys(KeyArgs::First)
        .surely_writes_with(2)
        .takes(Taken::StringsIf(returns_replaced))
        .verdict(Verdict::Custom(set_has_stored))
        .syntax("key value [NX|XX|IFEQ old|IFNE old|IFDEQ digest|IFDNE digest] [GET] [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|KEEPTTL]")
        .about("Store a string, replacing any value and deadline. NX: only if the key is missing; XX: only if it exists; GET: return the old string.", "O(log N)")
        .example("set job:lock owner-a nx ex 30"),
    Command::write("setnx", 3, |db, args, out| out.int(set_all(db, args.pairs()?, Some(Guard::Missing), Lifetime::Forever)?))
        .keys(KeyArgs::First)
        .zero_is_no()
        .syntax("key value")
        .about("Store a string only if the key is missing.", "O(log N)")
        .example("setnx owner Li"),
    Command::write("setex", 4, |db, args, out| set_for(db, args, out, Unit::Seconds))
        .keys(KeyArgs::First)
        .syntax("key seconds value")
        .about("Store a string that expires after some seconds.", "O(log N)")
        .example("setex session 3600 token"),
    Command::write("psetex", 4, |db, args, out| set_for(db, args, out, Unit::Milliseconds))
        .keys(KeyArgs::First)
        .syntax("key milliseconds value")
        .about("As SETEX, in milliseconds.", "O(log N)")
        .example("psetex session 1500 token"),
    Command::write("getset", 3, getset)
        .keys(KeyArgs::First)
        .takes(Taken::Strings)
        .verdict(Verdict::Custom(|_, _| true))
        .syntax("key value")
        .about("Store a string and return the old one.", "O(log N)")
        .example("set owner Li\ngetset owner Ana"),
    Command::write("mset", -3, |db, args, out| set_all(db, args.pairs()?, None, Lifetime::Forever).and_then(|_| out.ok()))
        .keys(KeyArgs::Pairs)
        .spread(Spread::EachKey(Join::Any))
        .syntax("key value [key value ...]")
        .about("Store several strings at once.", "O(log N) a key")
        .example("mset a 1 b 2"),
    Command::write("msetnx", -3, |db, args, out| out.int(set_all(db, args.pairs()?, Some(Guard::Missing), Lifetime::Forever)?))
        .keys(KeyArgs::Pairs)
        .zero_is_no()
        .syntax("key value [key value ...]")
        .about("Store several strings, or none if any of the keys exists.", "O(log N) a key")
        .example("msetnx a 1 b 2"),
    Command::write("msetex", -4, msetex)
        .keys(KeyArgs::CountedPairs)
        .zero_is_no()
        .syntax("numkeys key value [key value ...] [NX|XX] [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|KEEPTTL]")
        .about("Store several strings with one deadline. NX: only if none of the keys exists; XX: only if all do.", "O(log N) a key")
        .example("msetex 2 a 1 b 2 ex 60"),
    Command::write("append", 3, append)
        .keys(KeyArgs::First)
        .syntax("key value")
        .about("Add bytes to the end of a string, and return its new length.", "O(log N + M)")
        .example("set log start\nappend log ,more"),
    Command::write("setrange", 4, setrange)
        .keys(KeyArgs::First)
        .syntax("key offset value")
        .about("Overwrite part of a string, padding with zero bytes as needed, and return its length.", "O(log N + M)")
        .example("set greeting 'hello world'\nsetrange greeting 6 there"),
];

/// NX or XX.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Guard {
    Missing,
    Present,
}

#[derive(Default)]
struct Options<'a> {
    guard: Option<Guard>,
    comparison: Option<(Comparison, &'a [u8])>,
    returns_old: bool,
    lifetime: Option<LifetimeOption<'a>>,
}

impl<'a> Options<'a> {
    /// The options of SET, or the fewer of MSETEX.
    #[inline]
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut options = Self::default();
        let is_set = args.name == "set";
        while let Some(keyword) = args.keyword() {
            match keyword.as_str() {
                "nx" if options.guard != Some(Guard::Present) => options.guard = Some(Guard::Missing),
                "xx" if options.guard != Some(Guard::Missing) => options.guard = Some(Guard::Present),
                "get" if is_set => options.returns_old = true,
                _ if let Some(comparison) = Comparison::from_keyword(&keyword) => {
                    let mixed = options.comparison.is_some_and(|(earlier, _)| earlier != comparison);
                    if !is_set || mixed || options.guard.is_some() {
                        return Err(Error::SYNTAX);
                    }
                    options.comparison = Some((comparison, args.word()?));
                }
                _ => {
                    let allowed = LifetimeOption::parse(&keyword, args)?
                        .filter(|option| *option != Lifetime::Forever && option.may_follow(options.lifetime));
                    options.lifetime = Some(allowed.ok_or(Error::SYNTAX)?);
                }
            }
        }
        Ok(options)
    }

    #[inline]
    fn lifetime(&self, db: &Reader, args: &Args) -> Result<Lifetime> {
        self.lifetime.map_or(Ok(Lifetime::Forever), |option| option.resolve(db.time_of_day(), args.name))
    }
}

#[inline]
fn store(db: &mut Writer, key: &[u8], value: &[u8], lifetime: Lifetime) -> Result {
    if lifetime.is_over(db.now()) {
        return db.remove(key).map(drop);
    }
    let old = if lifetime == Lifetime::Keep { db.get(key)?.and_then(|record| record.deadline) } else { None };
    Str::set(db, key, value, lifetime.applied_to(old))
}

#[inline]
fn passes(db: &mut Reader, key: &[u8], guard: Option<Guard>) -> Result<bool> {
    guard.map_or(Ok(true), |guard| Ok(db.exists(key)? == (guard == Guard::Present)))
}

fn set(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, value) = (args.word()?, args.word()?);
    let options = Options::parse(args)?;
    let lifetime = options.lifetime(db, args)?;
    if options.returns_old {
        reply_with_key(db, out, key)?;
    }
    let mut allowed = passes(db, key, options.guard)?;
    if let Some((comparison, given)) = options.comparison.filter(|_| allowed) {
        allowed = match Str::open(db, key)? {
            Some(old) => comparison.holds(db, &old, given)?,
            None => !comparison.wants_match,
        };
    }
    if allowed {
        store(db, key, value, lifetime)?;
    }
    match (options.returns_old, allowed) {
        (true, _) => Ok(()),
        (false, true) => out.ok(),
        (false, false) => out.nil(),
    }
}

/// The options among all of SET's arguments, or none if they are malformed.
fn options_of_set<'a>(args: &'a [&'a [u8]]) -> Options<'a> {
    Options::parse(&mut Args::new("set", args.get(2..).unwrap_or_default())).unwrap_or_default()
}

/// With GET the reply is the old value, which NX alone never replaces.
fn returns_replaced(args: &[&[u8]]) -> bool {
    let options = options_of_set(args);
    options.returns_old && options.guard != Some(Guard::Missing)
}

/// With GET the reply is the old value, from which the conditions' outcome follows.
fn set_has_stored(args: &[&[u8]], reply: Token) -> bool {
    let options = options_of_set(args);
    let old = if let Token::Bulk(old) = reply { Some(old) } else { None };
    if !options.returns_old {
        return reply != Token::Nil;
    }
    options.guard.is_none_or(|guard| old.is_some() == (guard == Guard::Present))
        && options.comparison.is_none_or(|(comparison, given)| {
            old.map_or(!comparison.wants_match, |old| comparison.held_for(old, given))
        })
}

fn set_for(db: &mut Writer, args: &mut Args, out: &mut Replies, unit: Unit) -> Result {
    let key = args.word()?;
    let deadline = unit.positive_moment(args.word()?, db.time_of_day(), args.name)?;
    Str::set(db, key, args.word()?, Some(deadline))?;
    out.ok()
}

fn getset(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    reply_with_key(db, out, key)?;
    Str::set(db, key, args.word()?, None)
}

/// Stores all the pairs, or none if a key fails the guard. Says which.
fn set_all(db: &mut Writer, pairs: &[[&[u8]; 2]], guard: Option<Guard>, lifetime: Lifetime) -> Result<bool> {
    for [key, _] in pairs {
        if !passes(db, key, guard)? {
            return Ok(false);
        }
    }
    pairs.iter().try_for_each(|[key, value]| store(db, key, value, lifetime))?;
    Ok(true)
}

fn msetex(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let count = args.int_in(1..=i32::MAX.into(), "invalid numkeys value")? as usize;
    let pairs = args.words(count * 2).or(Err(Error::argument("ERR wrong number of key-value pairs")))?;
    let options = Options::parse(args)?;
    let lifetime = options.lifetime(db, args)?;
    out.int(set_all(db, pairs.as_chunks().0, options.guard, lifetime)?)
}

fn append(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, tail) = (args.word()?, args.word()?);
    let Some(mut string) = Str::open(db, key)? else {
        Str::set(db, key, tail, None)?;
        return out.count(tail.len() as u64);
    };
    string.write(db, string.len(), tail)?;
    string.save(db, key)?;
    out.count(string.len())
}

fn setrange(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let offset = u64::try_from(args.int()?).or(Err(Error::argument("ERR offset is out of range")))?;
    let (bytes, mut string) = (args.word()?, Str::open_or_empty(db, key)?);
    if !bytes.is_empty() {
        string.write(db, offset, bytes)?;
        string.save(db, key)?;
    }
    out.count(string.len())
}
