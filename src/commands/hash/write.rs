//! Changing the fields of hashes.

use crate::commands::args::to_extended;
use crate::commands::common::remove_each;
use crate::commands::prelude::*;
use crate::text::number::{Extended, parse_int};
use crate::types::hash::{Field, Hash};

pub const COMMANDS: &[Command] = &[
    Command::write("hset", -4, |db, args, out| out.count(set_fields(db, args)?))
        .keys(KeyArgs::First)
        .element(ElementArg::BeforeValue)
        .syntax("key field value [field value ...]")
        .about(
            "Store fields, dropping any deadlines that they had, and count the new ones.",
            "O(log N) a field",
        )
        .example("hset user:1 name Li age 18"),
    Command::write("hmset", -4, |db, args, out| set_fields(db, args).and_then(|_| out.ok()))
        .keys(KeyArgs::First)
        .syntax("key field value [field value ...]")
        .about("As HSET, but returns OK.", "O(log N) a field")
        .example("hmset user:1 name Li age 18"),
    Command::write("hsetnx", 4, hsetnx)
        .keys(KeyArgs::First)
        .zero_is_no()
        .element(ElementArg::BeforeValue)
        .syntax("key field value")
        .about("Store a field only if it is missing.", "O(log N)")
        .example("hsetnx user:1 name Li"),
    Command::write("hdel", -3, |db, args, out| remove_each(db, args, out, Hash::remove))
        .keys(KeyArgs::First)
        .syntax("key field [field ...]")
        .about("Delete fields, and count those that existed.", "O(log N) a field")
        .example("hset user:1 name Li age 18\nhdel user:1 age"),
    Command::write("hincrby", 4, hincrby)
        .keys(KeyArgs::First)
        .element(ElementArg::BeforeInteger)
        .syntax("key field increment")
        .about("Add to an integer field, which starts at 0, and return it.", "O(log N)")
        .example("hincrby cart tea 2"),
    Command::write("hincrbyfloat", 4, hincrbyfloat)
        .keys(KeyArgs::First)
        .syntax("key field increment")
        .about("Add to a decimal field, and return it.", "O(log N)")
        .example("hincrbyfloat user:1 balance 2.50"),
];

/// Returns how many of the fields are new.
fn set_fields(db: &mut Writer, args: &mut Args) -> Result<u64> {
    let (key, pairs) = (args.word()?, args.pairs()?);
    let mut hash = Hash::open_or_empty(db, key)?;
    hash.expect(db, pairs.len())?;
    let mut added = 0;
    for [name, value] in pairs {
        added += u64::from(hash.set(db, name, Field::lasting(value))?);
    }
    hash.save(db, key)?;
    Ok(added)
}

fn hsetnx(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, name) = (args.word()?, args.word()?);
    let mut hash = Hash::open_or_empty(db, key)?;
    let is_new = hash.peek(db, name)?.is_none();
    if is_new {
        hash.set(db, name, Field::lasting(args.word()?))?;
        hash.save(db, key)?;
    }
    out.int(is_new)
}

/// Replaces a field's number with what `change` makes of its text, keeping its deadline.
fn update<T: ToString>(
    db: &mut Writer,
    key: &[u8],
    name: &[u8],
    change: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let mut hash = Hash::open_or_empty(db, key)?;
    let old = hash.get(db, name)?.unwrap_or(Field::lasting(b"0".into()));
    let (new, deadline) = (change(&old.value)?, old.deadline);
    hash.set(db, name, Field { value: new.to_string().as_bytes(), deadline })?;
    hash.save(db, key)?;
    Ok(new)
}

fn hincrby(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, name, increment) = (args.word()?, args.word()?, args.int()?);
    out.int(update(db, key, name, |old| {
        let old = parse_int(old).ok_or(Error::fixed("ERR hash value is not an integer"))?;
        old.checked_add(increment).ok_or(Error::OVERFLOW)
    })?)
}

fn hincrbyfloat(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, name) = (args.word()?, args.word()?);
    let increment = to_extended(args.word()?)?;
    if !increment.is_finite() {
        return Err(Error::argument("ERR value is NaN or Infinity"));
    }
    out.bulk(update(db, key, name, |old| {
        let old = Extended::parse(old).ok_or(Error::fixed("ERR hash value is not a float"))?;
        Ok(old.finite_sum(increment)?.to_string())
    })?)
}
