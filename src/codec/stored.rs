//! Takes a stored value apart.

use smallvec::SmallVec;

use super::model::{Part, Take};
use crate::error::Result;
use crate::store::{Direction, Kind, Millis, Reader, Record, Rows};
use crate::types::Value;
use crate::types::bloom::Bloom;
use crate::types::hash::{Field, Hash};
use crate::types::json::Document;
use crate::types::list::List;
use crate::types::sorted_set::SortedSet;
use crate::types::stream::Stream;
use crate::types::string::Str;

/// Hands over the parts in the order that commands show them.
pub fn parts(db: &mut Reader, record: &Record<&[u8]>, take: Take) -> Result {
    let now = db.now();
    match record.kind {
        Kind::String => {
            let string = Str::from_record(record, now)?;
            string.stream(db, 0..string.len(), |bytes| take(Part::Bytes(bytes)))?;
        }
        Kind::List => {
            let list = List::from_record(record, now)?;
            let mut elements = list.elements(0..list.len(), Direction::Forward);
            while let Some(element) = elements.next(db)? {
                take(Part::Element(&element))?;
            }
        }
        Kind::Set => {
            let mut rows = Rows::of(record)?.all();
            while let Some((member, _)) = rows.next(db)? {
                take(Part::Member(member))?;
            }
        }
        Kind::SortedSet => {
            let mut members = SortedSet::from_record(record, now)?.all();
            while let Some((member, score)) = members.next(db)? {
                take(Part::Scored(member, score))?;
            }
        }
        Kind::Hash => {
            let hash = Hash::from_record(record, now)?;
            let mut fields = hash.fields();
            while let Some((name, Field { value, deadline })) = fields.next(db)? {
                take(Part::Field(name, Field { value: &hash.load(db, value)?, deadline }))?;
            }
        }
        Kind::Stream => stream_parts(db, &Stream::from_record(record, now)?, take)?,
        Kind::Json => {
            let document = Document::from_record(record, now)?;
            document.stream(db, document.root(), |text| take(Part::Bytes(text.as_bytes())))?;
        }
        Kind::Bloom => {
            let filter = Bloom::from_record(record, now)?;
            take(Part::Filter(filter.head()))?;
            let mut blocks = filter.blocks();
            while let Some((number, bits)) = blocks.next(db)? {
                take(Part::Block(number, bits))?;
            }
        }
    }
    Ok(())
}

fn stream_parts(db: &mut Reader, stream: &Stream, take: Take) -> Result {
    let mut entries = stream.entries();
    while let Some((id, fields)) = entries.next(db)? {
        take(Part::Entry(id, &fields.collect::<SmallVec<_, 16>>()))?;
    }
    take(Part::Counters(stream.counters))?;
    let mut groups = stream.groups();
    while let Some(group) = groups.next(db)? {
        take(Part::Group { name: group.name(), last_id: group.last_id, entries_read: group.entries_read })?;
        let mut consumers = stream.consumers(db, &group)?;
        while let Some(consumer) = consumers.next(db)? {
            take(Part::Consumer { name: consumer.name(), seen: consumer.seen, active: consumer.active })?;
        }
        // This is the order in which they are claimed, which their times alone do not settle.
        let mut pending = stream.pending_by_age(db, &group, Millis::MAX)?;
        while let Some((id, delivery)) = pending.next(db)? {
            let consumer = delivery.owner.map(|owner| stream.consumer_name(db, owner)).transpose()?;
            take(Part::Pending { id, consumer, delivered: delivery.time, count: delivery.count })?;
        }
    }
    Ok(())
}
