//! Listing, acknowledging and releasing pending entries.

use super::{find_group, id_range, open_group, reply_with_id, to_ids};
use crate::commands::args::{keyword, to_int};
use crate::commands::prelude::*;
use crate::error::shown;
use crate::types::stream::{Delivery, Group, Id, Stream};

pub const COMMANDS: &[Command] = &[
    Command::write("xack", -4, xack)
        .keys(KeyArgs::First)
        .syntax("key group id [id ...]")
        .about("Mark pending entries as done, and return how many were pending.", "O(log N) an id")
        .example("xadd orders 1-1 item tea\nxgroup create orders billing 0\nxreadgroup group billing ann streams orders >\nxack orders billing 1-1"),
    Command::write("xnack", -7, xnack)
        .keys(KeyArgs::First)
        .syntax("key group SILENT|FAIL|FATAL IDS numids id [id ...] [RETRYCOUNT count] [FORCE]")
        .about("Give pending entries back, for any consumer to claim at once, and return how many. SILENT takes the delivery off their count, FAIL leaves it, and FATAL sets the count to its maximum.", "O(log N) an id")
        .example("xadd orders 1-1 item tea\nxgroup create orders billing 0\nxreadgroup group billing ann streams orders >\nxnack orders billing fail ids 1 1-1"),
    Command::read("xpending", -3, xpending)
        .keys(KeyArgs::First)
        .reply(ReplyForm::EndsWithListOrNil)
        .columns(|args| if args.len() > 2 { "id consumer idle deliveries" } else { "pending first last consumer count" })
        .syntax("key group [[IDLE min-idle-time] start end count [consumer]]")
        .about("Sum up the entries that a group has delivered and nobody has acknowledged, or list those in a range of ids.", "O(log N) a consumer or an entry looked at")
        .example("xadd orders * item tea\nxgroup create orders billing 0\nxreadgroup group billing ann streams orders >\nxpending orders billing - + 10"),
];

fn xack(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, name, mut acknowledged) = (args.word()?, args.word()?, 0);
    if let Some((mut stream, group)) = find_group(db, key, name)? {
        for id in to_ids(args.rest())? {
            acknowledged += u64::from(stream.acknowledge(db, &group, id)?);
        }
        if acknowledged > 0 {
            stream.save(db, key)?;
        }
    }
    out.count(acknowledged)
}

fn xnack(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, name) = (args.word()?, args.word()?);
    let (mut stream, group) = open_group(db, key, name)?;
    let recount: fn(u64) -> u64 = match keyword(args.word()?).as_str() {
        "silent" => |count| count.saturating_sub(1),
        "fail" => |count| count,
        "fatal" => |_| Delivery::MAX_COUNT,
        _ => return Err(Error::argument("ERR mode must be SILENT, FAIL, or FATAL")),
    };
    let (mut ids, mut retry_count, mut force) = (None, None, false);
    while let Some(word) = args.optional() {
        match keyword(word).as_str() {
            "ids" if !args.is_empty() => {
                let count = args.int_in(1.., "numids must be a positive integer")? as usize;
                ids = Some(
                    args.words(count)
                        .map_err(|_| Error::argument_err("number of IDs doesn't match numids"))?,
                );
            }
            "force" => force = true,
            "retrycount" if !args.is_empty() => match args.int()? {
                ..0 => return Err(Error::argument("ERR Invalid RETRYCOUNT value, must be >= 0")),
                count => retry_count = Some(count as u64),
            },
            _ => {
                return Err(Error::argument_err(format_args!("Unrecognized XNACK option '{}'", shown(word))));
            }
        }
    }
    let mut released = 0;
    for id in to_ids(ids.ok_or(Error::argument("ERR syntax error, expected IDS keyword"))?)? {
        let before = match stream.delivery(db, &group, id)? {
            Some(delivery) => delivery.count,
            None if force && stream.contains(db, id)? => 0,
            None => continue,
        };
        let count = retry_count.unwrap_or(recount(before));
        stream.set_pending(db, &group, id, Delivery { owner: None, time: 0, count })?;
        released += 1;
    }
    if released > 0 {
        stream.save(db, key)?;
    }
    out.count(released)
}

fn xpending(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, name) = (args.word()?, args.word()?);
    match args.len() {
        0 => return open_group(db, key, name).and_then(|(stream, group)| summary(db, out, &stream, &group)),
        3..=6 => {}
        _ => return Err(Error::SYNTAX),
    }
    let min_idle = if args.flag("idle") { args.int()? } else { 0 };
    let (start, end, count) = (args.word()?, args.word()?, to_int(args.word()?)?);
    let ids = id_range(start, end)?;
    let (stream, group) = open_group(db, key, name)?;
    let mut pending = match args.optional().map(|name| stream.consumer(db, &group, name)).transpose()? {
        None => stream.pending(db, &group, ids)?,
        Some(Some(consumer)) => stream.pending_of(db, &group, consumer.id(), ids)?,
        Some(None) => return out.array(0),
    };
    let (list, mut listed, now) = (out.open(Shape::Array)?, 0, db.time_of_day());
    while listed < count
        && let Some((id, delivery)) = pending.next(db)?
    {
        if delivery.is_idle_for(min_idle, now) {
            out.array(4)?;
            reply_with_id(out, id)?;
            out.bulk(stream.owner_name(db, &delivery)?)?;
            out.int(delivery.owner.map_or(-1, |_| delivery.idle(now)))?;
            out.count(delivery.count)?;
            listed += 1;
        }
    }
    out.close(list, listed as u64)
}

fn summary(db: &mut Reader, out: &mut Replies, stream: &Stream, group: &Group) -> Result {
    out.array(4)?;
    out.count(stream.pending(db, group, Id::ALL)?.remaining())?;
    let Some(bounds) = stream.pending_bounds(db, group)? else {
        return out.nil().and_then(|()| out.nil()).and_then(|()| out.nil_array());
    };
    bounds.into_iter().try_for_each(|id| reply_with_id(out, id))?;
    let (list, mut listed, mut consumers) = (out.open(Shape::Array)?, 0, stream.consumers(db, group)?);
    while let Some(consumer) = consumers.next(db)? {
        if let held @ 1.. = stream.pending_of(db, group, consumer.id(), Id::ALL)?.remaining() {
            out.array(2)?;
            out.bulk(consumer.name())?;
            out.bulk(itoa::Buffer::new().format(held))?;
            listed += 1;
        }
    }
    out.close(list, listed)
}
