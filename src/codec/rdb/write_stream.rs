//! Encodes a stream: its listpacks of entries, its counters, then its groups.

use super::listpack::{Listpack, is_disputed};
use super::output::Output;
use super::{entry_flag, tag};
use crate::error::Result;
use crate::store::Reader;
use crate::types::stream::{Fields, Group, Id, PendingWalk, Stream};

/// Redis's defaults for the size of one listpack.
const NODE_ENTRIES: i64 = 100;
const NODE_BYTES: usize = 4096;
/// The state of a stream that XADD's IDMP options were never used on: Redis's default duration
/// and size, no producers, and nothing added or refused.
const NO_PRODUCERS: [u64; 5] = [100, 100, 0, 0, 0];

pub fn has_releases(db: &mut Reader, stream: &Stream) -> Result<bool> {
    let mut groups = stream.groups();
    while let Some(group) = groups.next(db)? {
        if stream.released(db, &group)?.remaining() > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn has_disputed_word(db: &mut Reader, stream: &Stream) -> Result<bool> {
    let mut entries = stream.entries();
    while let Some((_, mut words)) = entries.next(db)? {
        if words.any(is_disputed) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn write(db: &mut Reader, stream: &Stream, tag: u8, out: &mut Output) -> Result {
    entries(db, stream, out)?;
    out.length(stream.len())?;
    let counters = stream.counters;
    for each in [counters.last_id, stream.first_entry_id(db)?.unwrap_or_default(), counters.max_deleted_id] {
        id(each, out)?;
    }
    out.length(counters.entries_added)?;
    let mut groups = stream.groups();
    out.length(groups.remaining())?;
    while let Some(each) = groups.next(db)? {
        group(db, stream, &each, out)?;
        if tag >= tag::STREAM_WITH_RELEASES {
            ids(stream.released(db, &each)?, db, out)?;
        }
    }
    if tag >= tag::STREAM_WITH_PRODUCERS {
        NO_PRODUCERS.into_iter().try_for_each(|number| out.length(number))?;
    }
    Ok(())
}

fn id(id: Id, out: &mut Output) -> Result {
    out.length(id.ms).and_then(|()| out.length(id.seq))
}

fn ids(mut pending: PendingWalk, db: &mut Reader, out: &mut Output) -> Result {
    out.length(pending.remaining())?;
    while let Some((id, _)) = pending.next(db)? {
        out.raw(&id.to_bytes())?;
    }
    Ok(())
}

fn group(db: &mut Reader, stream: &Stream, group: &Group, out: &mut Output) -> Result {
    out.string(group.name())?;
    id(group.last_id, out)?;
    out.length(group.entries_read.unwrap_or(u64::MAX))?;
    let mut pending = stream.pending(db, group, Id::ALL)?;
    out.length(pending.remaining())?;
    while let Some((id, delivery)) = pending.next(db)? {
        out.raw(&id.to_bytes())?;
        out.millis(delivery.time)?;
        out.length(delivery.count)?;
    }
    let mut consumers = stream.consumers(db, group)?;
    out.length(consumers.remaining())?;
    while let Some(consumer) = consumers.next(db)? {
        out.string(consumer.name())?;
        out.millis(consumer.seen)?;
        out.millis(consumer.active.unwrap_or(-1))?;
        ids(stream.pending_of(db, group, consumer.id(), Id::ALL)?, db, out)?;
    }
    Ok(())
}

fn entries(db: &mut Reader, stream: &Stream, out: &mut Output) -> Result {
    let (blank, mut nodes) = (out.blank_length()?, 0);
    let (mut walk, mut open) = (stream.entries(), None::<Node>);
    while let Some((id, words)) = walk.next(db)? {
        open.get_or_insert_with(|| Node::starting_with(id, words.clone())).add(id, words);
        if let Some(node) = open.take_if(|node| node.is_full() || walk.remaining() == 0) {
            node.write(out)?;
            nodes += 1;
        }
    }
    out.fill(blank, nodes)
}

/// Entries that share a listpack. Their ids are relative to the first, and those with its fields leave them out.
struct Node {
    base: Id,
    fields: Vec<Vec<u8>>,
    len: i64,
    items: Listpack,
}

impl Node {
    fn starting_with(base: Id, words: Fields) -> Self {
        Self {
            base,
            fields: words.step_by(2).map(<[u8]>::to_vec).collect(),
            len: 0,
            items: Listpack::default(),
        }
    }

    fn is_full(&self) -> bool {
        self.len >= NODE_ENTRIES || self.items.bytes() >= NODE_BYTES
    }

    fn add(&mut self, id: Id, words: Fields) {
        let (items, pairs) = (&mut self.items, words.len() as i64 / 2);
        let has_same_fields = words.clone().step_by(2).eq(self.fields.iter().map(Vec::as_slice));
        items.int(if has_same_fields { entry_flag::SAME_FIELDS } else { 0 });
        items.int(id.ms.wrapping_sub(self.base.ms) as i64);
        items.int(id.seq.wrapping_sub(self.base.seq) as i64);
        // An entry ends with the number of its items, for walking backward.
        if has_same_fields {
            words.skip(1).step_by(2).for_each(|value| items.text(value));
            items.int(3 + pairs);
        } else {
            items.int(pairs);
            words.for_each(|word| items.text(word));
            items.int(4 + 2 * pairs);
        }
        self.len += 1;
    }

    fn write(self, out: &mut Output) -> Result {
        let (mut header, deleted) = (Listpack::default(), 0);
        [self.len, deleted, self.fields.len() as i64].into_iter().for_each(|number| header.int(number));
        self.fields.iter().for_each(|field| header.text(field));
        header.int(0);
        out.string(&self.base.to_bytes())?;
        out.string(&Listpack::join(&[&header, &self.items]))
    }
}
