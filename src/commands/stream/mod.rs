//! Commands for streams.

mod add;
mod claim;
mod delete;
mod groups;
mod info;
mod pending;
mod range;
mod read;

use super::Group;
use super::prelude::*;
use crate::error::shown;
use crate::store::Kind;
use crate::types::stream::{self, Consumer, EntryWalk, Fields, Id, Ids, References, Stream};

pub static GROUP: Group = Group {
    name: "stream",
    summary: "Append-only logs with consumer groups",
    kind: Some(Kind::Stream),
    parts: &[
        add::COMMANDS,
        range::COMMANDS,
        read::COMMANDS,
        delete::COMMANDS,
        groups::COMMANDS,
        pending::COMMANDS,
        claim::COMMANDS,
        info::COMMANDS,
    ],
};

const BAD_ID: Error = Error::argument("ERR Invalid stream ID specified as stream command argument");

fn to_id(word: &[u8]) -> Result<Id> {
    Id::parse(word, 0).ok_or(BAD_ID)
}

fn to_ids(words: &[&[u8]]) -> Result<Vec<Id>> {
    words.iter().copied().map(to_id).collect()
}

/// An id, or `-` or `+` for the smallest or the largest.
fn to_id_or_extreme(word: &[u8], default_seq: u64) -> Result<Id> {
    match word {
        b"-" => Ok(Id::MIN),
        b"+" => Ok(Id::MAX),
        _ => Id::parse(word, default_seq).ok_or(BAD_ID),
    }
}

/// One end of a range. After `(` the id is left out, and the end is a `step` further in.
fn bound(word: &[u8], default_seq: u64, step: fn(Id) -> Option<Id>, end: &str) -> Result<Id> {
    let Some(excluded) = word.strip_prefix(b"(") else {
        return to_id_or_extreme(word, default_seq);
    };
    step(Id::parse(excluded, default_seq).ok_or(BAD_ID)?)
        .ok_or_else(|| Error::argument_err(format_args!("invalid {end} ID for the interval")))
}

fn range_start(word: &[u8]) -> Result<Id> {
    bound(word, 0, Id::successor, "start")
}

fn id_range(start: &[u8], end: &[u8]) -> Result<Ids> {
    Ok(range_start(start)?..=bound(end, u64::MAX, Id::predecessor, "end")?)
}

fn references(keyword: &str) -> Option<References> {
    match keyword {
        "keepref" => Some(References::Keep),
        "delref" => Some(References::Delete),
        "acked" => Some(References::Respect),
        _ => None,
    }
}

/// A COUNT for which zero or less means no limit.
fn count_or_all(count: i64) -> u64 {
    if count > 0 { count as u64 } else { u64::MAX }
}

/// For a subcommand whose options make no sense.
fn bad_subcommand(command: &str, subcommand: &[u8]) -> Error {
    let (subcommand, command) = (shown(subcommand), command.to_uppercase());
    Error::argument_err(format_args!(
        "unknown subcommand or wrong number of arguments for '{subcommand}'. Try {command} HELP."
    ))
}

fn find_group(db: &mut Reader, key: &[u8], name: &[u8]) -> Result<Option<(Stream, stream::Group)>> {
    let Some(stream) = Stream::open(db, key)? else {
        return Ok(None);
    };
    Ok(stream.group(db, name)?.map(|group| (stream, group)))
}

fn no_key_or_group(key: &[u8], name: &[u8], context: &str) -> Error {
    let (key, name) = (shown(key), shown(name));
    Error::prefixed(format_args!("NOGROUP No such key '{key}' or consumer group '{name}'{context}"))
}

fn open_group(db: &mut Reader, key: &[u8], name: &[u8]) -> Result<(Stream, stream::Group)> {
    find_group(db, key, name)?.ok_or_else(|| no_key_or_group(key, name, ""))
}

/// A group of a stream that is known to exist.
fn group_of(db: &mut Reader, stream: &Stream, key: &[u8], name: &[u8]) -> Result<stream::Group> {
    stream.group(db, name)?.ok_or_else(|| {
        let (key, name) = (shown(key), shown(name));
        Error::prefixed(format_args!("NOGROUP No such consumer group '{name}' for key name '{key}'"))
    })
}

/// The consumer of this name, added if it is new, and marked as seen now. The caller saves it.
fn arrive(db: &mut Writer, stream: &mut Stream, group: &stream::Group, name: &[u8]) -> Result<Consumer> {
    let now = db.time_of_day();
    let mut consumer = match stream.consumer(db, group, name)? {
        Some(consumer) => consumer,
        None => stream.add_consumer(db, group, name, now, None)?,
    };
    consumer.seen = now;
    Ok(consumer)
}

fn reply_with_id(out: &mut Replies, id: Id) -> Result {
    out.bulk(id.text().as_bytes())
}

/// An entry, which has no fields if it has been deleted, followed by `numbers`.
fn reply_with_entry(out: &mut Replies, id: Id, fields: Option<Fields>, numbers: &[i64]) -> Result {
    out.array(2 + numbers.len() as u64)?;
    reply_with_id(out, id)?;
    match fields {
        Some(mut fields) => {
            out.array(fields.len() as u64)?;
            fields.try_for_each(|word| out.bulk(word))?;
        }
        None => out.nil_array()?,
    }
    numbers.iter().try_for_each(|&number| out.int(number))
}

fn reply_with_entries(db: &mut Reader, out: &mut Replies, mut entries: EntryWalk) -> Result {
    out.array(entries.remaining())?;
    while let Some((id, fields)) = entries.next(db)? {
        reply_with_entry(out, id, Some(fields), &[])?;
    }
    Ok(())
}
