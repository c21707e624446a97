//! Adding entries, trimming, and setting the counters.

use super::{BAD_ID, count_or_all, references, reply_with_id, to_id};
use crate::commands::args::keyword;
use crate::commands::prelude::*;
use crate::store::Millis;
use crate::types::stream::{Id, References, Stream, Threshold};

pub const COMMANDS: &[Command] = &[
    Command::write("xadd", -5, xadd)
        .keys(KeyArgs::First)
        .syntax("key [NOMKSTREAM] [KEEPREF|DELREF|ACKED] [MAXLEN|MINID [=|~] threshold [LIMIT count]] *|id field value [field value ...]")
        .about("Append an entry and return its id, which * takes from the clock. The options trim as XTRIM does.", "O(log N)")
        .example("xadd orders * item tea qty 2"),
    Command::write("xtrim", -4, xtrim)
        .keys(KeyArgs::First)
        .syntax("key MAXLEN|MINID [=|~] threshold [LIMIT count] [KEEPREF|DELREF|ACKED]")
        .about("Remove the oldest entries, down to a length or an id, and return how many. With ~ it stops after LIMIT entries, 10000 by default. DELREF also drops them from groups' pending entries; ACKED spares those that a group still needs.", "O(log N + M)")
        .example("xadd orders * item tea\nxadd orders * item rice\nxtrim orders maxlen 1"),
    Command::write("xsetid", -3, xsetid)
        .keys(KeyArgs::First)
        .syntax("key last-id [ENTRIESADDED count] [MAXDELETEDID id]")
        .about("Set the id that new entries must exceed, and the stream's counters.", "O(log N)")
        .example("xadd orders 1-1 item tea\nxsetid orders 100-0"),
];

/// How many entries one `~` trim removes at most, as in Redis.
const DEFAULT_LIMIT: u64 = 10_000;

/// The options that XADD and XTRIM share.
#[derive(Default)]
struct Trim {
    to: Option<Threshold>,
    is_approximate: bool,
    limit: Option<i64>,
    references: Option<References>,
}

impl Trim {
    /// Takes the values of the option `name`, and says whether it is one of these.
    fn accept(&mut self, name: &str, args: &mut Args) -> Result<bool> {
        match name {
            "maxlen" | "minid" if !args.is_empty() => {
                if self.to.is_some() {
                    return Err(Error::argument(
                        "ERR syntax error, MAXLEN and MINID options at the same time are not compatible",
                    ));
                }
                self.is_approximate = args.len() > 1 && !args.flag("=") && args.flag("~");
                self.to = Some(match name {
                    "minid" => Threshold::MinId(to_id(args.word()?)?),
                    _ => Threshold::MaxLen(not_negative(args, "MAXLEN")? as u64),
                });
            }
            "limit" if !args.is_empty() => self.limit = Some(not_negative(args, "LIMIT")?),
            _ if self.references.is_none() => {
                self.references = references(name);
                return Ok(self.references.is_some());
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn check(&self, is_required: bool) -> Result {
        let problem = match (self.to, self.limit) {
            (None, Some(1..)) => "LIMIT cannot be used without specifying a trimming strategy",
            (None, _) if is_required => "XTRIM must be called with a trimming strategy",
            (_, Some(_)) if !self.is_approximate => "LIMIT cannot be used without the special ~ option",
            _ => return Ok(()),
        };
        Err(Error::argument_err(format_args!("syntax error, {problem}")))
    }

    fn apply(&self, db: &mut Writer, stream: &mut Stream) -> Result<u64> {
        let limit =
            if self.is_approximate { self.limit.map_or(DEFAULT_LIMIT, count_or_all) } else { u64::MAX };
        self.to.map_or(Ok(0), |to| stream.trim(db, to, limit, self.references.unwrap_or_default()))
    }
}

fn not_negative(args: &mut Args, option: &str) -> Result<i64> {
    match args.int()? {
        ..0 => Err(Error::argument_err(format_args!("The {option} argument must be >= 0."))),
        number => Ok(number),
    }
}

/// The id that XADD was asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NewId {
    Automatic,
    /// The next in this millisecond.
    Within(u64),
    Exact(Id),
}

impl NewId {
    fn parse(word: &[u8]) -> Result<Self> {
        match word.strip_suffix(b"-*") {
            Some(ms) if ms.contains(&b'-') => Err(BAD_ID),
            Some(ms) => Ok(Self::Within(to_id(ms)?.ms)),
            None => to_id(word).map(Self::Exact),
        }
    }

    fn after(self, last: Id, now: Millis) -> Result<Id> {
        let automatic = last.next_at(now).ok_or(Error::fixed(
            "ERR The stream has exhausted the last possible ID, unable to add more items",
        ))?;
        Ok(match self {
            Self::Automatic => automatic,
            Self::Within(ms) => Id { ms, seq: if ms == last.ms { last.seq.saturating_add(1) } else { 0 } },
            Self::Exact(id) => id,
        })
    }
}

fn xadd(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let (mut trim, mut may_create) = (Trim::default(), true);
    let wanted = loop {
        let word = match args.optional() {
            None | Some(b"*") => break NewId::Automatic,
            Some(word) => word,
        };
        match keyword(word).as_str() {
            "nomkstream" => may_create = false,
            "idmp" | "idmpauto" => return Err(Error::fixed("ERR rkv's XADD has no IDMP or IDMPAUTO option")),
            name if trim.accept(name, args)? => {}
            _ => break NewId::parse(word)?,
        }
    };
    trim.check(false)?;
    let fields = args.pairs()?.as_flattened();
    if fields.is_empty() {
        return Err(Error::arity(args.name));
    }
    if wanted == NewId::Exact(Id::MIN) {
        return Err(Error::argument("ERR The ID specified in XADD must be greater than 0-0"));
    }
    let mut stream = match Stream::open(db, key)? {
        Some(stream) => stream,
        None if may_create => Stream::default(),
        None => return out.nil(),
    };
    let id = wanted.after(stream.counters.last_id, db.time_of_day())?;
    stream.append(db, id, fields)?;
    trim.apply(db, &mut stream)?;
    stream.save(db, key)?;
    reply_with_id(out, id)
}

fn xtrim(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, mut trim) = (args.word()?, Trim::default());
    while let Some(name) = args.keyword() {
        if !trim.accept(&name, args)? {
            return Err(Error::SYNTAX);
        }
    }
    trim.check(true)?;
    let mut stream = Stream::open_or_empty(db, key)?;
    let removed = trim.apply(db, &mut stream)?;
    if removed > 0 {
        stream.save(db, key)?;
    }
    out.count(removed)
}

fn xsetid(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let too_small = |what: &str, than: &str| {
        Err(Error::err(format_args!("The {what} specified in XSETID is smaller than {than}")))
    };
    let (key, last_id) = (args.word()?, to_id(args.word()?)?);
    let (mut entries_added, mut max_deleted_id) = (None, Id::MIN);
    while let Some(option) = args.keyword() {
        match option.as_str() {
            "entriesadded" => match args.int()? {
                ..0 => return Err(Error::argument("ERR entries_added must be positive")),
                count => entries_added = Some(count as u64),
            },
            "maxdeletedid" => max_deleted_id = to_id(args.word()?)?,
            _ => return Err(Error::SYNTAX),
        }
        if last_id < max_deleted_id {
            return too_small("ID", "the provided max_deleted_entry_id");
        }
    }
    let mut stream = Stream::open(db, key)?.ok_or(Error::NO_SUCH_KEY)?;
    if last_id < stream.counters.max_deleted_id {
        return too_small("ID", "current max_deleted_entry_id");
    }
    if Some(last_id) < stream.last_entry_id(db)? {
        return too_small("ID", "the target stream top item");
    }
    if entries_added.is_some_and(|added| added < stream.len()) {
        return too_small("entries_added", "the target stream length");
    }
    let counters = &mut stream.counters;
    counters.last_id = last_id;
    counters.entries_added = entries_added.unwrap_or(counters.entries_added);
    if max_deleted_id != Id::MIN {
        counters.max_deleted_id = max_deleted_id;
    }
    stream.save(db, key)?;
    out.ok()
}
