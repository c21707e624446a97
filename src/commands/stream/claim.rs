//! Taking over entries that another consumer has left pending.

use super::{arrive, open_group, range_start, reply_with_entry, reply_with_id, to_id};
use crate::commands::args::{keyword, mentions};
use crate::commands::prelude::*;
use crate::error::shown;
use crate::store::Millis;
use crate::types::stream::{Consumer, Delivery, Group, Id, Stream};

pub const COMMANDS: &[Command] = &[
    Command::write("xclaim", -6, xclaim)
        .keys(KeyArgs::First)
        .takes(Taken::Strings)
        .columns(|args| if mentions(&args[5..], "justid") { "id" } else { "id field value" })
        .syntax("key group consumer min-idle-time id [id ...] [IDLE milliseconds] [TIME unix-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]")
        .about("Hand a consumer those of these entries that have been pending at least min-idle-time milliseconds, and return them.", "O(log N) an id")
        .example("xadd orders 1-1 item tea\nxgroup create orders billing 0\nxreadgroup group billing ann streams orders >\nxclaim orders billing bob 0 1-1"),
    Command::write("xautoclaim", -6, xautoclaim)
        .keys(KeyArgs::First)
        .takes(Taken::Entries)
        .columns(|args| if mentions(&args[5..], "justid") { "cursor id | deleted" } else { "cursor id field value | deleted" })
        .syntax("key group consumer min-idle-time start [COUNT count] [JUSTID]")
        .about("As XCLAIM, for up to count pending entries from start on, 100 by default. Returns where to go on from, the entries, and the ids of those that had been deleted.", "O(log N) an entry")
        .example("xadd orders * item tea\nxgroup create orders billing 0\nxreadgroup group billing ann streams orders >\nxautoclaim orders billing bob 0 0"),
];

/// XAUTOCLAIM looks at this many pending entries for each that it may claim.
const LOOKS_PER_CLAIM: u64 = 10;

#[derive(Default)]
struct Terms {
    min_idle: Millis,
    /// The delivery time to record, if not now.
    time: Option<Millis>,
    retry_count: Option<u64>,
    force: bool,
    just_id: bool,
}

enum Attempt {
    Claimed,
    /// The entry has been deleted, and is pending no more.
    Gone,
    Passed,
}

struct Claims {
    stream: Stream,
    group: Group,
    consumer: Consumer,
    terms: Terms,
    claimed: u64,
}

impl Claims {
    fn begin(
        db: &mut Writer,
        (mut stream, group): (Stream, Group),
        name: &[u8],
        terms: Terms,
    ) -> Result<Self> {
        let consumer = arrive(db, &mut stream, &group, name)?;
        Ok(Self { stream, group, consumer, terms, claimed: 0 })
    }

    /// Claims an entry if the terms allow it, and then replies with it.
    fn attempt(&mut self, db: &mut Writer, out: &mut Replies, id: Id) -> Result<Attempt> {
        let (Self { stream, group, consumer, terms, .. }, now) = (&mut *self, db.time_of_day());
        if !stream.contains(db, id)? {
            return stream.acknowledge(db, group, id).map(|_| Attempt::Gone);
        }
        let forced = terms.force.then_some(Delivery { owner: None, time: now, count: 1 });
        let Some(before) =
            stream.delivery(db, group, id)?.or(forced).filter(|it| it.is_idle_for(terms.min_idle, now))
        else {
            return Ok(Attempt::Passed);
        };
        let count =
            terms.retry_count.unwrap_or(if terms.just_id { before.count } else { before.next_count() });
        let time = terms.time.filter(|time| (0..=now).contains(time)).unwrap_or(now);
        stream.set_pending(db, group, id, Delivery { owner: Some(consumer.id()), time, count })?;
        match terms.just_id {
            true => reply_with_id(out, id)?,
            false => reply_with_entry(out, id, stream.entry(db, id, &mut Vec::new())?, &[])?,
        }
        consumer.active = Some(now);
        self.claimed += 1;
        Ok(Attempt::Claimed)
    }

    fn save(mut self, db: &mut Writer, key: &[u8]) -> Result {
        self.stream.save_consumer(db, &self.consumer)?;
        self.stream.save(db, key)
    }
}

fn xclaim(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, name, consumer) = (args.word()?, args.word()?, args.word()?);
    let opened = open_group(db, key, name)?;
    let min_idle = args.int_in(.., "Invalid min-idle-time argument for XCLAIM")?;
    let ids: Vec<_> = args.rest().iter().map_while(|word| Id::parse(word, 0)).collect();
    args.words(ids.len())?;
    let (mut terms, mut last_id) = (Terms { min_idle, ..Terms::default() }, Id::MIN);
    while let Some(word) = args.optional() {
        let (option, has_value) = (keyword(word), !args.is_empty());
        let mut number =
            || args.int_in(.., &format!("Invalid {} option argument for XCLAIM", option.to_uppercase()));
        match option.as_str() {
            "force" => terms.force = true,
            "justid" => terms.just_id = true,
            "idle" if has_value => terms.time = db.time_of_day().checked_sub(number()?),
            "time" if has_value => terms.time = Some(number()?),
            "retrycount" if has_value => terms.retry_count = number()?.try_into().ok(),
            "lastid" if has_value => last_id = to_id(args.word()?)?,
            _ => {
                return Err(Error::argument_err(format_args!(
                    "Unrecognized XCLAIM option '{}'",
                    shown(word)
                )));
            }
        }
    }
    let mut claims = Claims::begin(db, opened, consumer, terms)?;
    if last_id > claims.group.last_id {
        claims.group.last_id = last_id;
        claims.stream.save_group(db, &claims.group)?;
    }
    let list = out.open(Shape::Array)?;
    ids.into_iter().try_for_each(|id| claims.attempt(db, out, id).map(drop))?;
    out.close(list, claims.claimed)?;
    claims.save(db, key)
}

fn xautoclaim(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, name, consumer) = (args.word()?, args.word()?, args.word()?);
    let min_idle = args.int_in(.., "Invalid min-idle-time argument for XAUTOCLAIM")?;
    let (start, mut count, mut terms) =
        (range_start(args.word()?)?, 100, Terms { min_idle, ..Terms::default() });
    while let Some(option) = args.keyword() {
        match option.as_str() {
            "count" => count = args.int_in(1..=i64::MAX / 16, "COUNT must be > 0")? as u64,
            "justid" => terms.just_id = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    let (stream, group) = open_group(db, key, name)?;
    // The reply starts with the cursor, so choose the entries before claiming any.
    let (mut pending, mut chosen) = (stream.pending(db, &group, start..=Id::MAX)?, Vec::new());
    for _ in 0..count * LOOKS_PER_CLAIM {
        let Some((id, delivery)) = pending.next(db)? else { break };
        if delivery.is_idle_for(min_idle, db.time_of_day()) || !stream.contains(db, id)? {
            chosen.push(id);
        }
        if chosen.len() as u64 == count {
            break;
        }
    }
    out.array(3)?;
    reply_with_id(out, pending.next(db)?.map_or(Id::MIN, |(id, _)| id))?;
    let mut claims = Claims::begin(db, (stream, group), consumer, terms)?;
    let (list, mut gone) = (out.open(Shape::Array)?, Vec::new());
    for id in chosen {
        if let Attempt::Gone = claims.attempt(db, out, id)? {
            gone.push(id);
        }
    }
    out.close(list, claims.claimed)?;
    out.array(gone.len() as u64)?;
    gone.into_iter().try_for_each(|id| reply_with_id(out, id))?;
    claims.save(db, key)
}
