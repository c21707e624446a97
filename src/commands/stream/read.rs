//! Reading what is new in several streams, alone or through a group, with or without waiting.

use std::time::Duration;

use super::{arrive, count_or_all, find_group, no_key_or_group, reply_with_entries, reply_with_entry, to_id};
use crate::commands::Wait;
use crate::commands::args::keyword;
use crate::commands::on_server::stream_options;
use crate::commands::prelude::*;
use crate::store::Direction::Forward;
use crate::store::Millis;
use crate::types::stream::{Consumer, Delivery, Group, Id, Stream};

pub const COMMANDS: &[Command] = &[
    Command::blocking_read("xread", -4, TimeoutArg::BlockOption, xread)
        .keys(KeyArgs::Streams)
        .reply(ReplyForm::Streams)
        .columns(|_| "stream id field value")
        .syntax("[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]")
        .about("Return each stream's entries after its id: $ for those added from now on, + for the last one. BLOCK waits for some, without limit for 0.", "O(log N + M) a key")
        .example("xadd orders * item tea\nxread count 10 streams orders 0"),
    Command::blocking("xreadgroup", -7, TimeoutArg::BlockOption, xreadgroup)
        .keys(KeyArgs::Streams)
        .reply(ReplyForm::Streams)
        .takes(Taken::Entries)
        .columns(group_read_columns)
        .syntax("GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] STREAMS key [key ...] id [id ...]")
        .about("With the id >, hand a consumer entries that its group has not delivered, which stay pending until XACK; CLAIM first takes over those pending that many milliseconds. With another id, return the consumer's own pending entries after it.", "O(log N) an entry")
        .example("xgroup create orders billing 0 mkstream\nxadd orders * item tea\nxreadgroup group billing ann count 1 streams orders >"),
];

fn group_read_columns(args: &[&[u8]]) -> &'static str {
    let claims = stream_options(args).any(|at| &keyword(args[at]) == "claim");
    if claims { "stream id field value | idle deliveries" } else { "stream id field value" }
}

#[derive(Default)]
struct Request<'a> {
    /// The names of the group and the consumer.
    reader: Option<(&'a [u8], &'a [u8])>,
    count: u64,
    wait: Option<Wait>,
    claim_after: Option<Millis>,
    no_ack: bool,
    keys: &'a [&'a [u8]],
    ids: &'a [&'a [u8]],
}

impl<'a> Request<'a> {
    fn parse(args: &mut Args<'a>, now: Millis) -> Result<Self> {
        let (command, mut request) = (args.name, Self { count: u64::MAX, ..Self::default() });
        let is_grouped = command == "xreadgroup";
        loop {
            let option = args.keyword().ok_or(Error::SYNTAX)?;
            match (option.as_str(), args.len()) {
                ("group", 2..) | ("claim", 1..) | ("noack", _) if !is_grouped => {
                    return Err(Error::argument_err(format_args!(
                        "The {} option is only supported by XREADGROUP. You called XREAD instead.",
                        option.to_uppercase()
                    )));
                }
                ("group", 2..) => request.reader = Some((args.word()?, args.word()?)),
                ("claim", 1..) => request.claim_after = Some(min_idle_time(args)?),
                ("noack", _) => request.no_ack = true,
                ("count", 1..) => request.count = count_or_all(args.int()?),
                ("block", 1..) => request.wait = Some(block(args, now)?),
                ("streams", 1..) => break,
                _ => return Err(Error::SYNTAX),
            }
        }
        if !args.len().is_multiple_of(2) {
            let id = if is_grouped { "ID or '>'" } else { "ID, '+', or '$'" };
            return Err(Error::argument_err(format_args!(
                "Unbalanced '{command}' list of streams: for each stream key an {id} must be specified."
            )));
        }
        (request.keys, request.ids) = args.rest().split_at(args.len() / 2);
        Ok(request)
    }

    fn sources(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        self.keys.iter().copied().zip(self.ids.iter().copied())
    }
}

fn min_idle_time(args: &mut Args) -> Result<Millis> {
    match args.int_in(.., "min-idle-time is not an integer or out of range")? {
        ..0 => Err(Error::argument("ERR min-idle-time must be a positive integer")),
        millis => Ok(millis),
    }
}

fn block(args: &mut Args, now: Millis) -> Result<Wait> {
    let timeout = match args.int_in(.., "timeout is not an integer or out of range")? {
        ..0 => return Err(Error::argument("ERR timeout is negative")),
        0 => None,
        millis if millis.checked_add(now).is_none() => {
            return Err(Error::argument("ERR timeout is out of range"));
        }
        millis => Some(Duration::from_millis(millis as u64)),
    };
    Ok(Wait { timeout, retry_args: None })
}

/// Replies with each key and what `serve` writes for it, leaving out those for which it returns
/// false. If that is all of them, replies nil and returns false.
fn reply_by_key<T>(
    out: &mut Replies,
    keys: &[&[u8]],
    starts: &[T],
    mut serve: impl FnMut(&mut Replies, &[u8], &T) -> Result<bool>,
) -> Result<bool> {
    let beginning = out.mark();
    let (streams, mut served) = (out.open(Shape::Keyed)?, 0);
    for (key, start) in keys.iter().zip(starts) {
        let mark = out.mark();
        out.bulk(key)?;
        match serve(out, key, start)? {
            true => served += 1,
            false => out.rewind(mark),
        }
    }
    out.close(streams, served)?;
    if served == 0 {
        out.rewind(beginning);
        out.nil_array()?;
    }
    Ok(served > 0)
}

fn xread(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result<Option<Wait>> {
    let words = args.rest();
    let request = Request::parse(args, db.time_of_day())?;
    let start = |(key, id): (&[u8], &[u8])| {
        let stream = Stream::open_or_empty(db, key)?;
        match id {
            b"$" => Ok(stream.counters.last_id),
            b"+" => Ok(stream.last_entry_id(db)?.and_then(Id::predecessor).unwrap_or_default()),
            b">" => Err(Error::argument(
                "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.",
            )),
            _ => to_id(id),
        }
    };
    let starts = request.sources().map(start).collect::<Result<Vec<_>>>()?;
    let served = reply_by_key(out, request.keys, &starts, |out, key, after| {
        let entries = Stream::open_or_empty(db, key)?.range(db, after.onward(), Forward, request.count)?;
        let has_news = entries.remaining() > 0;
        reply_with_entries(db, out, entries).map(|()| has_news)
    })?;
    Ok(request.wait.filter(|_| !served).map(|wait| {
        let before_ids = words[..words.len() - starts.len()].iter().map(|word| word.to_vec());
        let ids = starts.iter().map(|id| id.text().as_bytes().to_vec());
        Wait { retry_args: Some(before_ids.chain(ids).collect()), ..wait }
    }))
}

fn xreadgroup(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result<Option<Wait>> {
    let request = Request::parse(args, db.time_of_day())?;
    let (group, consumer) =
        request.reader.ok_or(Error::argument("ERR Missing GROUP option for XREADGROUP"))?;
    let open = |db: &mut Reader, key: &[u8]| {
        find_group(db, key, group)?
            .ok_or_else(|| no_key_or_group(key, group, " in XREADGROUP with GROUP option"))
    };
    let start = |(key, id)| open(db, key).and_then(|_| history_start(id));
    let starts = request.sources().map(start).collect::<Result<Vec<_>>>()?;
    let mut claim_after = request.claim_after;
    let served = reply_by_key(out, request.keys, &starts, |out, key, history_after| {
        let (mut stream, group) = open(db, key)?;
        let is_new = stream.consumer(db, &group, consumer)?.is_none();
        let consumer = arrive(db, &mut stream, &group, consumer)?;
        // As in Redis, CLAIM holds only up to the first key whose history is asked for.
        claim_after.take_if(|_| history_after.is_some());
        let mut read = GroupRead { stream, group, consumer, request: &request, claim_after, given: 0 };
        let entries = out.open(Shape::Array)?;
        match history_after {
            Some(after) => read.history(db, out, *after)?,
            None => read.claims(db, out).and_then(|()| read.news(db, out))?,
        }
        out.close(entries, read.given)?;
        let served = history_after.is_some() || read.given > 0;
        // A waiter's write would wake every other waiter, and theirs would wake it, without end.
        if served || is_new || request.wait.is_none() {
            read.stream.save_consumer(db, &read.consumer)?;
            read.stream.save(db, key)?;
        }
        Ok(served)
    })?;
    Ok(request.wait.filter(|_| !served))
}

/// The id after which a consumer wants its pending entries again; none if it wants new ones.
fn history_start(word: &[u8]) -> Result<Option<Id>> {
    match word {
        b">" => Ok(None),
        [sign @ (b'$' | b'+')] => Err(Error::argument_err(format_args!(
            "The {0} ID is meaningless in the context of XREADGROUP: you want to read the history of this \
             consumer by specifying a proper ID, or use the > ID to get new messages. The {0} ID would just \
             return an empty result set.",
            char::from(*sign)
        ))),
        // Redis keeps the largest id to stand for `>`.
        _ => to_id(word).map(|id| (id != Id::MAX).then_some(id)),
    }
}

/// One consumer's read of one stream.
struct GroupRead<'r> {
    stream: Stream,
    group: Group,
    consumer: Consumer,
    request: &'r Request<'r>,
    claim_after: Option<Millis>,
    given: u64,
}

impl GroupRead<'_> {
    fn history(&mut self, db: &mut Writer, out: &mut Replies, after: Id) -> Result {
        let mut own = self.stream.pending_of(db, &self.group, self.consumer.id(), after.onward())?;
        for id in own.ids(db, self.request.count)? {
            let mut buffer = Vec::new();
            let fields = self.stream.entry(db, id, &mut buffer)?;
            let exists = fields.is_some();
            reply_with_entry(out, id, fields, &[])?;
            self.given += 1;
            if exists && let Some(before) = self.stream.delivery(db, &self.group, id)? {
                self.deliver(db, id, before.next_count())?;
            }
        }
        Ok(())
    }

    fn claims(&mut self, db: &mut Writer, out: &mut Replies) -> Result {
        let now = db.time_of_day();
        let Some(min_idle) = self.claim_after.filter(|&min_idle| min_idle <= now) else {
            return Ok(());
        };
        let (mut idle, mut claimed) =
            (self.stream.pending_by_age(db, &self.group, now - min_idle)?, Vec::new());
        while self.given < self.request.count
            && let Some((id, before)) = idle.next(db)?
        {
            if let fields @ Some(_) = self.stream.entry(db, id, &mut Vec::new())? {
                reply_with_entry(out, id, fields, &[before.idle(now), before.count as i64])?;
                claimed.push((id, before.next_count()));
                self.given += 1;
                self.consumer.active = Some(now);
            }
        }
        claimed.into_iter().try_for_each(|(id, count)| self.deliver(db, id, count))
    }

    fn news(&mut self, db: &mut Writer, out: &mut Replies) -> Result {
        let wanted = self.request.count - self.given;
        let mut entries = self.stream.range(db, self.group.last_id.onward(), Forward, wanted)?;
        if entries.remaining() == 0 {
            return Ok(());
        }
        db.need_writer()?;
        let history = self.stream.history(db)?;
        let idle_and_count: &[i64] = if self.claim_after.is_some() { &[0, 0] } else { &[] };
        while let Some((id, fields)) = entries.next(db)? {
            reply_with_entry(out, id, Some(fields), idle_and_count)?;
            self.given += 1;
            history.advance(&mut self.group, id);
            if !self.request.no_ack {
                self.deliver(db, id, 1)?;
                self.consumer.active = Some(db.time_of_day());
            }
        }
        self.stream.save_group(db, &self.group)
    }

    fn deliver(&mut self, db: &mut Writer, id: Id, count: u64) -> Result {
        let delivery = Delivery { owner: Some(self.consumer.id()), time: db.time_of_day(), count };
        self.stream.set_pending(db, &self.group, id, delivery)
    }
}
