//! Decodes one value, in whichever encoding its tag names.

use super::input::Input;
use super::listpack::Items;
use super::old_packings::{intset, ziplist, zipmap};
use super::{Version, json_module, malformed, module_item, read_stream, tag};
use crate::codec::model::{Head, KeyName, Part, Sink, Take};
use crate::codec::omissions::Omissions;
use crate::error::{Error, Result};
use crate::store::{Kind, Millis};
use crate::text::number::parse_bound;
use crate::types::bloom;
use crate::types::hash::Field;

/// What follows a tag.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    /// A value for [`parts`] to read.
    Value(Kind),
    /// A type that rkv lacks, and why it cannot be stored. It has been passed over.
    Foreign(String),
}

pub fn content(input: &mut Input, tag: u8, version: Version) -> Result<Content> {
    use tag::*;
    Ok(Content::Value(match tag {
        VALKEY_HASH_TIMED if version == Version::VALKEY_9 => Kind::Hash,
        VALKEY_HASH_TIMED.. if version == Version::VALKEY_9 => return Err(unknown(tag)),
        STRING => Kind::String,
        LIST | LIST_ZIPLIST | LIST_OF_ZIPLISTS | LIST_OF_LISTPACKS => Kind::List,
        SET | SET_INTSET | SET_LISTPACK => Kind::Set,
        ZSET_TEXT | ZSET | ZSET_ZIPLIST | ZSET_LISTPACK => Kind::SortedSet,
        HASH | HASH_ZIPMAP | HASH_ZIPLIST | HASH_LISTPACK | HASH_TIMED | HASH_LISTPACK_TIMED => Kind::Hash,
        STREAM
        | STREAM_WITH_COUNTERS
        | STREAM_WITH_ACTIVITY
        | STREAM_WITH_PRODUCERS
        | STREAM_WITH_RELEASES => Kind::Stream,
        BLOOM => Kind::Bloom,
        MODULE => {
            input.module = input.length()?;
            if !json_module::is_readable(input.module) {
                skip_module_data(input)?;
                let name = module_name(input.module);
                return Ok(Content::Foreign(format!("rkv cannot hold the module type {name}")));
            }
            Kind::Json
        }
        ARRAY => return skip_array(input).map(|()| Content::Foreign("rkv cannot hold an array".to_owned())),
        _ => return Err(unknown(tag)),
    }))
}

fn unknown(tag: u8) -> Error {
    Error::usage(format_args!("type {tag} is unknown"))
}

/// What a value held that rkv has no place for, though it keeps the value.
pub type Remark = Option<&'static str>;

/// Gives `sink` a whole key, whose parts `supply` reads.
pub fn deliver(
    head: Head,
    sink: &mut dyn Sink,
    omissions: &mut Omissions,
    supply: impl FnOnce(Take) -> Result<Remark>,
) -> Result {
    let name = KeyName::of(head.db, head.key);
    // A document is read whole before its one part comes, so one that is past a limit can be left out.
    let mut waiting = (head.kind == Kind::Json).then_some(head);
    if waiting.is_none() {
        sink.begin(head)?;
    }
    let supplied = supply(&mut |part| {
        waiting.take().map_or(Ok(()), |head| sink.begin(head))?;
        sink.part(part)
    });
    let remark = match supplied {
        Err(Error::Usage(why)) if why == json_module::PAST_LIMITS => {
            return omissions.unsupported_key(name, why);
        }
        other => other.map_err(|error| name.blame(error))?,
    };
    sink.end().map_err(|error| name.blame(error))?;
    remark.map_or(Ok(()), |remark| omissions.note(format_args!("{name}: {remark}")))
}

pub fn parts(input: &mut Input, tag: u8, take: Take) -> Result<Remark> {
    use tag::*;
    let buffer = &mut Vec::new();
    match tag {
        STRING => input.string_in_pieces(|piece| take(Part::Bytes(piece)))?,
        LIST | SET | ZSET | ZSET_TEXT | LIST_OF_ZIPLISTS | LIST_OF_LISTPACKS => {
            (0..input.length()?).try_for_each(|_| row(input, tag, buffer, take))?;
        }
        HASH | HASH_TIMED | VALKEY_HASH_TIMED => fields(input, tag, take)?,
        SET_INTSET => {
            let mut digits = itoa::Buffer::new();
            intset(input.string(buffer)?)?
                .try_for_each(|n| take(Part::Member(digits.format(n).as_bytes())))?;
        }
        HASH_ZIPMAP => {
            zipmap(input.string(buffer)?, |name, value| take(Part::Field(name, Field::lasting(value))))?
        }
        LIST_ZIPLIST | ZSET_ZIPLIST | HASH_ZIPLIST => packed(ziplist(input.string(buffer)?)?, tag, take)?,
        SET_LISTPACK | ZSET_LISTPACK | HASH_LISTPACK | HASH_LISTPACK_TIMED => {
            if tag == HASH_LISTPACK_TIMED {
                let _soonest = input.millis()?;
            }
            packed(Items::listpack(input.string(buffer)?)?, tag, take)?;
        }
        BLOOM => filter(input, buffer, take)?,
        MODULE => {
            if input.length()? != module_item::STRING {
                return Err(malformed("a JSON document"));
            }
            input.string(buffer)?;
            skip_module_data(input)?;
            take(Part::Bytes(json_module::decode(input.module, buffer)?.as_bytes()))?;
        }
        _ => return read_stream::parts(input, tag, take),
    }
    Ok(None)
}

/// One of the things that a collection counts: an element, or a list's block of them.
fn row(input: &mut Input, tag: u8, buffer: &mut Vec<u8>, take: Take) -> Result {
    const LONE_ELEMENT: u64 = 1;
    const LISTPACK: u64 = 2;
    let container = if tag == tag::LIST_OF_LISTPACKS { input.length()? } else { LONE_ELEMENT };
    let bytes = input.string(buffer)?;
    match (tag, container) {
        (tag::SET, _) => take(Part::Member(bytes)),
        (tag::ZSET, _) => take(Part::Scored(bytes, f64::from_le_bytes(input.array()?))),
        (tag::ZSET_TEXT, _) => take(Part::Scored(bytes, text_score(input)?)),
        (tag::LIST_OF_ZIPLISTS, _) => packed(ziplist(bytes)?, tag, take),
        (_, LONE_ELEMENT) => take(Part::Element(bytes)),
        (_, LISTPACK) => packed(Items::listpack(bytes)?, tag, take),
        _ => Err(malformed("a list")),
    }
}

fn packed(mut items: Items, tag: u8, take: Take) -> Result {
    while items.has_more() {
        let first = items.text()?;
        match tag {
            tag::SET_LISTPACK => take(Part::Member(&first))?,
            tag::ZSET_ZIPLIST | tag::ZSET_LISTPACK => take(Part::Scored(&first, score(&items.text()?)?))?,
            tag::HASH_ZIPLIST | tag::HASH_LISTPACK | tag::HASH_LISTPACK_TIMED => {
                let value = items.text()?;
                let deadline = if tag == tag::HASH_LISTPACK_TIMED { items.int()? } else { 0 };
                take(Part::Field(
                    &first,
                    Field { value: &value, deadline: (deadline != 0).then_some(deadline) },
                ))?;
            }
            _ => take(Part::Element(&first))?,
        }
    }
    Ok(())
}

fn fields(input: &mut Input, tag: u8, take: Take) -> Result {
    let soonest = if tag == tag::HASH_TIMED { input.millis()? } else { 0 };
    let (mut name, mut value) = (Vec::new(), Vec::new());
    for _ in 0..input.length()? {
        let mut deadline = None;
        // Redis counts from one before the soonest deadline, which leaves 0 to mean none.
        if tag == tag::HASH_TIMED
            && let Some(later) = input.length()?.checked_sub(1)
        {
            deadline =
                Some(Millis::checked_add_unsigned(soonest, later).ok_or_else(|| malformed("a deadline"))?);
        }
        let (name, value) = (input.string(&mut name)?, input.string(&mut value)?);
        if tag == tag::VALKEY_HASH_TIMED {
            deadline = Some(input.millis()?).filter(|&deadline| deadline != -1);
        }
        let part = if tag == tag::HASH_TIMED { Part::LooseField } else { Part::Field };
        take(part(name, Field { value, deadline }))?;
    }
    Ok(())
}

fn filter(input: &mut Input, buffer: &mut Vec<u8>, take: Take) -> Result {
    let narrow = |number: u64| u32::try_from(number).map_err(|_| malformed("a Bloom filter"));
    let (capacity, hashes, expansion, items) =
        (input.length()?, input.length()?, input.length()?, input.length()?);
    take(Part::Filter(bloom::Head { capacity, hashes: narrow(hashes)?, expansion, items }))?;
    (0..input.length()?).try_for_each(|_| take(Part::Block(narrow(input.length()?)?, input.string(buffer)?)))
}

fn score(text: &[u8]) -> Result<f64> {
    parse_bound(text).ok_or_else(|| malformed("a score"))
}

fn text_score(input: &mut Input) -> Result<f64> {
    match input.byte()? {
        253 => Ok(f64::NAN),
        254 => Ok(f64::INFINITY),
        255 => Ok(f64::NEG_INFINITY),
        len => score(&input.bytes(len.into())?),
    }
}

/// Passes over a module's id and data, and returns the name of its type.
pub fn skip_module(input: &mut Input) -> Result<String> {
    let id = input.length()?;
    skip_module_data(input).map(|()| module_name(id))
}

/// An id has nine characters of six bits, then ten bits of version.
fn module_name(id: u64) -> String {
    const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    (1..=9).map(|place| char::from(ALPHABET[(id >> (64 - 6 * place)) as usize & 63])).collect()
}

fn skip_module_data(input: &mut Input) -> Result {
    loop {
        match input.length()? {
            module_item::END => return Ok(()),
            module_item::SIGNED | module_item::UNSIGNED => input.skip_lengths(1)?,
            module_item::FLOAT => input.skip(4)?,
            module_item::DOUBLE => input.skip(8)?,
            module_item::STRING => input.skip_string()?,
            _ => return Err(malformed("a module's data")),
        }
    }
}

/// Passes over what modules have attached to the next key.
pub fn skip_key_metadata(input: &mut Input) -> Result {
    (0..input.length()?).try_for_each(|_| input.skip(4).and_then(|()| skip_module_data(input)))
}

fn skip_array(input: &mut Input) -> Result {
    let (len, has_cursor) = (input.length()?, input.length()? != 0);
    input.skip_lengths(has_cursor.into())?;
    (0..len).try_for_each(|_| {
        let _index = input.length()?;
        match input.length()? {
            0 | 3 => input.skip_string(),
            1 | 2 => input.skip(8),
            _ => Err(malformed("an array")),
        }
    })
}
