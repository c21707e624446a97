//! Hash fields with deadlines, and the other commands that take a FIELDS list.

use crate::commands::args::{keyword, to_int};
use crate::commands::common::expiry::{Condition, Lifetime, Unit, invalid_time, may_end_at_once};
use crate::commands::prelude::*;
use crate::error::shown;
use crate::store::Millis;
use crate::types::hash::{Field, Hash};

/// Redis's commands refuse a field's deadline that needs more than 46 bits.
const LATEST: Millis = (1 << 46) - 1;

const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;

pub const COMMANDS: &[Command] = &[
    Command::write("hexpire", -6, |db, args, out| hexpire(db, args, out, Unit::Seconds))
        .keys(KeyArgs::First)
        .syntax("key seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]")
        .about("Make fields expire after some seconds. For each: 1 if set, 0 if the condition failed, 2 if deleted at once, -2 if missing.", "O(log N) a field")
        .example("hset user:1 code 4711\nhexpire user:1 300 fields 1 code"),
    Command::write("hpexpire", -6, |db, args, out| hexpire(db, args, out, Unit::Milliseconds))
        .keys(KeyArgs::First)
        .syntax("key milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]")
        .about("As HEXPIRE, in milliseconds.", "O(log N) a field")
        .example("hset user:1 code 4711\nhpexpire user:1 1500 fields 1 code"),
    Command::write("hexpireat", -6, |db, args, out| hexpire(db, args, out, Unit::UnixSeconds))
        .keys(KeyArgs::First)
        .syntax("key unix-seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]")
        .about("As HEXPIRE, at a Unix time.", "O(log N) a field")
        .example("hset user:1 code 4711\nhexpireat user:1 4102444800 fields 1 code"),
    Command::write("hpexpireat", -6, |db, args, out| hexpire(db, args, out, Unit::UnixMilliseconds))
        .keys(KeyArgs::First)
        .syntax("key unix-milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]")
        .about("As HEXPIREAT, in milliseconds.", "O(log N) a field")
        .example("hset user:1 code 4711\nhpexpireat user:1 4102444800000 fields 1 code"),
    Command::read("httl", -5, |db, args, out| report(db, args, out, Unit::Seconds))
        .keys(KeyArgs::First)
        .syntax("key FIELDS numfields field [field ...]")
        .about("Return the seconds that each field has left: -1 if it has no deadline, -2 if it is missing.", "O(log N) a field")
        .example("hset user:1 name Li\nhttl user:1 fields 2 name code"),
    Command::read("hpttl", -5, |db, args, out| report(db, args, out, Unit::Milliseconds))
        .keys(KeyArgs::First)
        .syntax("key FIELDS numfields field [field ...]")
        .about("As HTTL, in milliseconds.", "O(log N) a field")
        .example("hset user:1 name Li\nhpttl user:1 fields 1 name"),
    Command::read("hexpiretime", -5, |db, args, out| report(db, args, out, Unit::UnixSeconds))
        .keys(KeyArgs::First)
        .syntax("key FIELDS numfields field [field ...]")
        .about("Return each field's deadline in Unix seconds: -1 if it has none, -2 if it is missing.", "O(log N) a field")
        .example("hsetex user:1 exat 4102444800 fields 1 code 4711\nhexpiretime user:1 fields 1 code"),
    Command::read("hpexpiretime", -5, |db, args, out| report(db, args, out, Unit::UnixMilliseconds))
        .keys(KeyArgs::First)
        .syntax("key FIELDS numfields field [field ...]")
        .about("As HEXPIRETIME, in milliseconds.", "O(log N) a field")
        .example("hsetex user:1 exat 4102444800 fields 1 code 4711\nhpexpiretime user:1 fields 1 code"),
    Command::write("hpersist", -5, hpersist)
        .keys(KeyArgs::First)
        .syntax("key FIELDS numfields field [field ...]")
        .about("Remove fields' deadlines. For each: 1 if removed, -1 if it had none, -2 if missing.", "O(log N) a field")
        .example("hsetex user:1 ex 300 fields 1 code 4711\nhpersist user:1 fields 1 code"),
    Command::write("hgetdel", -5, hgetdel)
        .keys(KeyArgs::First)
        .takes(Taken::Strings)
        .syntax("key FIELDS numfields field [field ...]")
        .about("Return fields' values and delete the fields.", "O(log N) a field")
        .example("hset user:1 code 4711\nhgetdel user:1 fields 1 code"),
    Command::write("hgetex", -5, hgetex)
        .keys(KeyArgs::First)
        .takes(Taken::StringsIf(may_end_at_once))
        .syntax("key [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|PERSIST] FIELDS numfields field [field ...]")
        .about("Return fields' values, and change or remove their deadlines.", "O(log N) a field")
        .example("hset user:1 code 4711\nhgetex user:1 ex 300 fields 1 code"),
    Command::write("hsetex", -6, hsetex)
        .keys(KeyArgs::First)
        .zero_is_no()
        .syntax("key [FNX|FXX] [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|KEEPTTL] FIELDS numfields field value [field value ...]")
        .about("Store fields with a deadline. FNX: only if none of them exists; FXX: only if all do.", "O(log N) a field")
        .example("hsetex user:1 ex 300 fields 1 code 4711"),
];

type Words<'a> = &'a [&'a [u8]];

fn field_deadline(db: &Reader, unit: Unit, amount: &[u8], command: &str) -> Result<Millis> {
    let amount = to_int(amount)?;
    if amount < 0 {
        return Err(Error::argument("ERR invalid expire time, must be >= 0"));
    }
    unit.moment(amount, db.time_of_day())
        .filter(|&deadline| deadline <= LATEST)
        .ok_or_else(|| invalid_time(command))
}

/// A FIELDS list that is all there is after the key.
fn only_fields<'a>(args: &mut Args<'a>) -> Result<Words<'a>> {
    if !args.flag("fields") {
        return Err(Error::argument("ERR Mandatory argument FIELDS is missing or not at the right position"));
    }
    if args.int_in(1.., "Number of fields must be a positive integer")? != args.len() as i64 {
        return Err(Error::argument("ERR The `numfields` parameter must match the number of arguments"));
    }
    Ok(args.rest())
}

/// A FIELDS list with options on either side. `option` says whether it knows a keyword.
fn fields_among_options<'a>(
    args: &mut Args<'a>,
    mut option: impl FnMut(&str, &mut Args<'a>) -> Result<bool>,
) -> Result<Words<'a>> {
    let (words_each, least_after_keyword, bad_count) = match args.name {
        "hsetex" => (2, 1, "invalid number of fields"),
        "hgetex" => (1, 1, "invalid number of fields"),
        _ => (1, 2, "Parameter `numFields` should be greater than 0"),
    };
    let mut fields = None;
    while let Some(word) = args.optional() {
        match keyword(word).as_str() {
            "fields" if fields.is_some() => {
                return Err(Error::argument("ERR FIELDS keyword specified multiple times"));
            }
            "fields" if args.len() < least_after_keyword => {
                return Err(match args.name {
                    "hgetex" | "hsetex" => Error::arity(args.name),
                    _ => Error::argument("ERR FIELDS requires at least numfields and one field argument"),
                });
            }
            "fields" => {
                let count = args.int_in(1..=i32::MAX.into(), bad_count)? as usize;
                fields = Some(
                    args.words(count * words_each)
                        .or(Err(Error::argument("ERR wrong number of arguments")))?,
                );
            }
            other if option(other, args)? => {}
            _ => return Err(Error::argument_err(format_args!("unknown argument: {}", shown(word)))),
        }
    }
    fields.ok_or(Error::argument("ERR missing FIELDS argument"))
}

/// EX and its kin, or the one other keyword that the command has for the deadline.
fn lifetime_option(
    db: &Reader,
    args: &mut Args,
    keyword: &str,
    (other_keyword, other): (&str, Lifetime),
    chosen: &mut Option<Lifetime>,
) -> Result<bool> {
    let unit = Unit::from_keyword(keyword);
    if unit.is_none() && keyword != other_keyword {
        return Ok(false);
    }
    if chosen.is_some() {
        let last = other_keyword.to_uppercase();
        return Err(Error::argument_err(format_args!(
            "Only one of EX, PX, EXAT, PXAT or {last} arguments can be specified"
        )));
    }
    *chosen = Some(match unit {
        Some(unit) => {
            let amount = args.optional().ok_or(Error::argument("ERR missing expire time"))?;
            Lifetime::Until(field_deadline(db, unit, amount, args.name)?)
        }
        None => other,
    });
    Ok(true)
}

/// Replies with an item for each field from `handle`, which says whether it changed the hash.
fn for_each_field(
    db: &mut Writer,
    out: &mut Replies,
    (key, mut hash): (&[u8], Hash),
    names: Words,
    mut handle: impl FnMut(&mut Writer, &mut Replies, &mut Hash, &[u8]) -> Result<bool>,
) -> Result {
    out.array(names.len() as u64)?;
    let mut changed = false;
    for name in names {
        changed |= handle(db, out, &mut hash, name)?;
    }
    if changed { hash.save(db, key) } else { Ok(()) }
}

fn open<'a>(db: &mut Reader, args: &mut Args<'a>) -> Result<(&'a [u8], Hash)> {
    let key = args.word()?;
    Ok((key, Hash::open_or_empty(db, key)?))
}

fn hexpire(db: &mut Writer, args: &mut Args, out: &mut Replies, unit: Unit) -> Result {
    let opened = open(db, args)?;
    let deadline = field_deadline(db, unit, args.word()?, args.name)?;
    let mut conditions = Vec::new();
    let names = fields_among_options(args, |keyword, _| {
        Ok(Condition::from_keyword(keyword).map(|condition| conditions.push(condition)).is_some())
    })?;
    conditions.dedup();
    if conditions.len() > 1 {
        return Err(Error::argument("ERR Multiple condition flags specified"));
    }
    for_each_field(db, out, opened, names, |db, out, hash, name| {
        let outcome = match hash.peek(db, name)?.map(|field| field.deadline) {
            None => NO_FIELD,
            Some(old) if !conditions.iter().all(|condition| condition.allows(old, deadline)) => 0,
            Some(_) => {
                hash.set_deadline(db, name, Some(deadline))?;
                if deadline <= db.now() { 2 } else { 1 }
            }
        };
        out.int(outcome).map(|()| outcome > 0)
    })
}

fn report(db: &mut Reader, args: &mut Args, out: &mut Replies, unit: Unit) -> Result {
    let ((_, hash), names, now) = (open(db, args)?, only_fields(args)?, db.now());
    out.array(names.len() as u64)?;
    names.iter().try_for_each(|name| {
        out.int(match hash.peek(db, name)? {
            None => NO_FIELD,
            Some(field) => field.deadline.map_or(NO_DEADLINE, |deadline| unit.rounded_up(deadline, now)),
        })
    })
}

fn hpersist(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (opened, names) = (open(db, args)?, only_fields(args)?);
    for_each_field(db, out, opened, names, |db, out, hash, name| {
        let outcome = match hash.peek(db, name)?.map(|field| field.deadline) {
            None => NO_FIELD,
            Some(None) => NO_DEADLINE,
            Some(Some(_)) => hash.set_deadline(db, name, None).map(|()| 1)?,
        };
        out.int(outcome).map(|()| outcome > 0)
    })
}

fn hgetdel(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (opened, names) = (open(db, args)?, only_fields(args)?);
    for_each_field(db, out, opened, names, |db, out, hash, name| {
        out.bulk_or_nil(hash.get(db, name)?.map(|field| field.value))?;
        hash.remove(db, name)
    })
}

fn hgetex(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (opened, mut lifetime) = (open(db, args)?, None);
    let names = fields_among_options(args, |keyword, args| {
        lifetime_option(db, args, keyword, ("persist", Lifetime::Forever), &mut lifetime)
    })?;
    let lifetime = lifetime.unwrap_or(Lifetime::Keep);
    for_each_field(db, out, opened, names, |db, out, hash, name| {
        let field = hash.get(db, name)?;
        out.bulk_or_nil(field.as_ref().map(|field| &field.value))?;
        let changes = field.is_some_and(|field| match lifetime {
            Lifetime::Keep => false,
            Lifetime::Forever => field.deadline.is_some(),
            Lifetime::Until(_) => true,
        });
        if changes {
            hash.set_deadline(db, name, lifetime.applied_to(None))?;
        }
        Ok(changes)
    })
}

fn hsetex(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, mut lifetime, mut must_exist) = (args.word()?, None, None);
    let words = fields_among_options(args, |keyword, args| match keyword {
        "fnx" | "fxx" => match must_exist.replace(keyword == "fxx") {
            Some(_) => Err(Error::argument("ERR Only one of FXX or FNX arguments can be specified")),
            None => Ok(true),
        },
        _ => lifetime_option(db, args, keyword, ("keepttl", Lifetime::Keep), &mut lifetime),
    })?;
    let (pairs, lifetime) = (words.as_chunks().0, lifetime.unwrap_or(Lifetime::Forever));
    let mut hash = Hash::open_or_empty(db, key)?;
    for [name, _] in pairs {
        if must_exist == Some(hash.peek(db, name)?.is_none()) {
            return out.int(0);
        }
    }
    hash.expect(db, pairs.len())?;
    for [name, value] in pairs {
        match lifetime {
            Lifetime::Until(deadline) if deadline > db.now() => {
                hash.set_anew(db, name, Field { value, deadline: Some(deadline) })?
            }
            Lifetime::Forever => _ = hash.set(db, name, Field::lasting(value))?,
            Lifetime::Keep | Lifetime::Until(_) => {
                let deadline = hash.peek(db, name)?.and_then(|field| field.deadline);
                hash.set(db, name, Field { value, deadline })?;
            }
        }
        // Storing it first leaves the hash in the form that Redis's would have.
        if lifetime.is_over(db.now()) {
            hash.set_deadline(db, name, lifetime.applied_to(None))?;
        }
    }
    hash.save(db, key)?;
    out.int(1)
}
