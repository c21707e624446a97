//! Describing a stream, its groups and their consumers.

use super::{bad_subcommand, count_or_all, group_of, reply_with_entries, reply_with_entry, reply_with_id};
use crate::commands::args::keyword;
use crate::commands::prelude::*;
use crate::store::Direction::{Backward, Forward};
use crate::types::stream::{Consumer, Group, Id, PendingWalk, Stream, Walk};

pub const COMMANDS: &[Command] = &[Command::read("xinfo", -2, xinfo)
    .keys(KeyArgs::Second)
    .subcommands(&[("stream", -3), ("groups", 3), ("consumers", 4), ("help", 2)])
    .syntax("STREAM key [FULL [COUNT count]]\nGROUPS key\nCONSUMERS key group")
    .about("Describe a stream, its groups or a group's consumers. FULL adds the entries and pending entries, up to count of each: 10 by default, all for 0.", "O(log N) an item returned")
    .example("xadd orders * item tea\nxinfo stream orders")];

const DEFAULT_COUNT: u64 = 10;
/// How many entries Redis puts in a block. The radix-tree fields are estimated from it.
const BLOCK_ENTRIES: u64 = 100;
/// What Redis reports for a stream on which XADD's IDMP options, which rkv lacks, were never used.
const UNUSED_IDMP: [(&str, i64); 6] = [
    ("idmp-duration", 100),
    ("idmp-maxsize", 100),
    ("pids-tracked", 0),
    ("iids-tracked", 0),
    ("iids-added", 0),
    ("iids-duplicates", 0),
];

fn xinfo(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let subcommand = args.word()?;
    let Some(key) = args.optional() else {
        return Command::reply_with_help(args.name, out);
    };
    let stream = Stream::open(db, key)?.ok_or(Error::NO_SUCH_KEY)?;
    let mut report = Report { db, out, stream: &stream, count: DEFAULT_COUNT };
    match (keyword(subcommand).as_str(), args.len()) {
        ("groups", _) => report.list(stream.groups(), Report::group),
        ("consumers", _) => {
            let group = group_of(report.db, &stream, key, args.word()?)?;
            report.consumers(&group, Report::consumer)
        }
        (_, 0) => report.stream(),
        (_, 1) if args.flag("full") => report.full_stream(),
        (_, 3) if args.flag("full") && args.flag("count") => {
            if let count @ 0.. = args.int()? {
                report.count = count_or_all(count);
            }
            report.full_stream()
        }
        _ => Err(bad_subcommand(args.name, subcommand)),
    }
}

struct Report<'r, 't> {
    db: &'r mut Reader<'t>,
    out: &'r mut Replies,
    stream: &'r Stream,
    /// How long FULL's lists of entries may be.
    count: u64,
}

impl Report<'_, '_> {
    /// Writes a field's name. Its value comes next.
    fn field(&mut self, name: &str) -> Result<&mut Replies> {
        self.out.bulk(name)?;
        Ok(self.out)
    }

    fn number_or_nil(&mut self, name: &str, number: Option<i64>) -> Result {
        let out = self.field(name)?;
        match number {
            Some(number) => out.int(number),
            None => out.nil(),
        }
    }

    fn list<T>(&mut self, mut items: Walk<T>, describe: impl Fn(&mut Self, &T) -> Result) -> Result {
        self.out.array(items.remaining())?;
        while let Some(item) = items.next(self.db)? {
            describe(self, &item)?;
        }
        Ok(())
    }

    fn consumers(
        &mut self,
        group: &Group,
        describe: fn(&mut Self, &Consumer, PendingWalk) -> Result,
    ) -> Result {
        let consumers = self.stream.consumers(self.db, group)?;
        self.list(consumers, |this, consumer| {
            let pending = this.stream.pending_of(this.db, group, consumer.id(), Id::ALL)?;
            describe(this, consumer, pending)
        })
    }

    /// Starts the stream's map, which has `more` fields after these.
    fn counters(&mut self, more: u64) -> Result {
        let (len, counters) = (self.stream.len(), self.stream.counters);
        let first = self.stream.first_entry_id(self.db)?.unwrap_or_default();
        self.out.map(7 + UNUSED_IDMP.len() as u64 + more)?;
        self.field("length")?.count(len)?;
        self.field("radix-tree-keys")?.count(len.div_ceil(BLOCK_ENTRIES))?;
        self.field("radix-tree-nodes")?.count(len.div_ceil(BLOCK_ENTRIES) + 1)?;
        reply_with_id(self.field("last-generated-id")?, counters.last_id)?;
        reply_with_id(self.field("max-deleted-entry-id")?, counters.max_deleted_id)?;
        self.field("entries-added")?.count(counters.entries_added)?;
        reply_with_id(self.field("recorded-first-entry-id")?, first)?;
        UNUSED_IDMP.into_iter().try_for_each(|(name, value)| self.field(name)?.int(value))
    }

    fn stream(&mut self) -> Result {
        let stream = self.stream;
        self.counters(3)?;
        self.field("groups")?.count(stream.groups().remaining())?;
        for (name, direction) in [("first-entry", Forward), ("last-entry", Backward)] {
            match stream.range(self.db, Id::ALL, direction, 1)?.next(self.db)? {
                Some((id, fields)) => reply_with_entry(self.field(name)?, id, Some(fields), &[])?,
                None => self.field(name)?.nil()?,
            }
        }
        Ok(())
    }

    fn full_stream(&mut self) -> Result {
        self.counters(2)?;
        self.field("entries")?;
        let entries = self.stream.range(self.db, Id::ALL, Forward, self.count)?;
        reply_with_entries(self.db, self.out, entries)?;
        self.field("groups")?;
        self.list(self.stream.groups(), Self::full_group)
    }

    fn progress(&mut self, group: &Group) -> Result {
        let lag = self.stream.history(self.db)?.lag(group);
        reply_with_id(self.field("last-delivered-id")?, group.last_id)?;
        self.number_or_nil("entries-read", group.entries_read.map(|read| read as i64))?;
        self.number_or_nil("lag", lag)
    }

    fn group(&mut self, group: &Group) -> Result {
        let consumers = self.stream.consumers(self.db, group)?.remaining();
        let pending = self.stream.pending(self.db, group, Id::ALL)?.remaining();
        self.out.map(6)?;
        self.field("name")?.bulk(group.name())?;
        self.field("consumers")?.count(consumers)?;
        self.field("pending")?.count(pending)?;
        self.progress(group)
    }

    fn full_group(&mut self, group: &Group) -> Result {
        let pending = self.stream.pending(self.db, group, Id::ALL)?;
        let released = self.stream.released(self.db, group)?.remaining();
        self.out.map(8)?;
        self.field("name")?.bulk(group.name())?;
        self.progress(group)?;
        self.field("pel-count")?.count(pending.remaining())?;
        self.field("nacked-count")?.count(released)?;
        self.pending(pending, true)?;
        self.field("consumers")?;
        self.consumers(group, Self::full_consumer)
    }

    fn consumer(&mut self, consumer: &Consumer, pending: PendingWalk) -> Result {
        let now = self.db.time_of_day();
        let since = |time| now.saturating_sub(time).max(0);
        self.out.map(4)?;
        self.field("name")?.bulk(consumer.name())?;
        self.field("pending")?.count(pending.remaining())?;
        self.field("idle")?.int(since(consumer.seen))?;
        self.field("inactive")?.int(consumer.active.map_or(-1, since))
    }

    fn full_consumer(&mut self, consumer: &Consumer, pending: PendingWalk) -> Result {
        self.out.map(5)?;
        self.field("name")?.bulk(consumer.name())?;
        self.field("seen-time")?.int(consumer.seen)?;
        self.field("active-time")?.int(consumer.active.unwrap_or(-1))?;
        self.field("pel-count")?.count(pending.remaining())?;
        self.pending(pending, false)
    }

    fn pending(&mut self, mut pending: PendingWalk, with_owners: bool) -> Result {
        let len = pending.remaining().min(self.count);
        self.field("pending")?.array(len)?;
        for _ in 0..len {
            let Some((id, delivery)) = pending.next(self.db)? else { break };
            self.out.array(3 + u64::from(with_owners))?;
            reply_with_id(self.out, id)?;
            if with_owners {
                self.out.bulk(self.stream.owner_name(self.db, &delivery)?)?;
            }
            self.out.int(delivery.time)?;
            self.out.count(delivery.count)?;
        }
        Ok(())
    }
}
