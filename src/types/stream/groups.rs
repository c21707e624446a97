//! Consumer groups and their consumers.

use super::ledger::Table;
use super::{Id, Stream, Walk, malformed};
use crate::error::Result;
use crate::store::{Direction, Entry, Millis, Reader, Writer, from_msgpack, to_msgpack};

/// A copy of a group's state. [`Stream::save_group`] stores changes to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    name: Vec<u8>,
    pub(super) serial: u64,
    pub last_id: Id,
    /// How many of the entries ever added come up to `last_id`, if that is known.
    pub entries_read: Option<u64>,
}

impl Group {
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    fn decode((name, value): Entry) -> Result<Self> {
        let (serial, last_id, entries_read) = from_msgpack(value)?;
        Ok(Self { name: name.to_vec(), serial, last_id, entries_read })
    }

    fn consumer_key(&self, name: &[u8]) -> Vec<u8> {
        [&Table::Consumers.prefix(self.serial), name].concat()
    }
}

/// Stands for a consumer within its stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ConsumerId(pub(super) u64);

/// A copy of a consumer's state. [`Stream::save_consumer`] stores changes to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Consumer {
    /// Its key in the ledger, which ends with its name.
    key: Vec<u8>,
    id: ConsumerId,
    /// When it last tried to read or claim.
    pub seen: Millis,
    /// When it last got something.
    pub active: Option<Millis>,
}

impl Consumer {
    pub fn name(&self) -> &[u8] {
        self.key.get(size_of::<u64>()..).unwrap_or_default()
    }

    pub fn id(&self) -> ConsumerId {
        self.id
    }

    fn decode((key, value): Entry) -> Result<Self> {
        let (serial, seen, active) = from_msgpack(value)?;
        Ok(Self { key: key.to_vec(), id: ConsumerId(serial), seen, active })
    }
}

impl Stream {
    pub fn groups(&self) -> Walk<Group> {
        Walk { cursor: self.groups.all(), decode: Group::decode }
    }

    pub fn group(&self, db: &mut Reader, name: &[u8]) -> Result<Option<Group>> {
        self.groups.get(db, name)?.map(|value| Group::decode((name, value))).transpose()
    }

    /// Adds a group, unless there is one of that name.
    pub fn add_group(
        &mut self,
        db: &mut Writer,
        name: &[u8],
        last_id: Id,
        entries_read: Option<u64>,
    ) -> Result<Option<Group>> {
        if self.groups.get(db, name)?.is_some() {
            return Ok(None);
        }
        let group = Group { name: name.to_vec(), serial: self.next_serial(), last_id, entries_read };
        self.save_group(db, &group)?;
        Ok(Some(group))
    }

    pub fn save_group(&mut self, db: &mut Writer, group: &Group) -> Result {
        let value = to_msgpack(&(group.serial, group.last_id, group.entries_read))?;
        self.groups.put(db, &group.name, &value)
    }

    /// Removes a group with its consumers and pending entries.
    pub fn remove_group(&mut self, db: &mut Writer, group: &Group) -> Result {
        let (mut walk, mut prefixes) = (self.consumers(db, group)?, Vec::new());
        while let Some(consumer) = walk.next(db)? {
            prefixes.extend([Table::Names, Table::Held].map(|table| table.prefix(consumer.id.0)));
        }
        prefixes
            .extend([Table::Consumers, Table::Pending, Table::Ages].map(|table| table.prefix(group.serial)));
        for prefix in prefixes {
            let positions = self.ledger.prefix_range(db, &prefix)?;
            self.ledger.remove_range(db, positions)?;
        }
        self.groups.remove(db, &group.name).map(drop)
    }

    /// No consumer and no pending entry may change during the walk.
    pub fn consumers(&self, db: &mut Reader, group: &Group) -> Result<Walk<Consumer>> {
        let positions = self.ledger.prefix_range(db, &Table::Consumers.prefix(group.serial))?;
        Ok(Walk { cursor: self.ledger.cursor(positions, Direction::Forward), decode: Consumer::decode })
    }

    pub fn consumer(&self, db: &mut Reader, group: &Group, name: &[u8]) -> Result<Option<Consumer>> {
        let key = group.consumer_key(name);
        self.ledger.get(db, &key)?.map(|value| Consumer::decode((&key, value))).transpose()
    }

    pub fn consumer_name<'d>(&'d self, db: &'d mut Reader, id: ConsumerId) -> Result<&'d [u8]> {
        self.ledger.get(db, &Table::Names.prefix(id.0))?.ok_or_else(malformed)
    }

    /// Adds a consumer, or gives the one of that name these times.
    pub fn add_consumer(
        &mut self,
        db: &mut Writer,
        group: &Group,
        name: &[u8],
        seen: Millis,
        active: Option<Millis>,
    ) -> Result<Consumer> {
        let id = match self.consumer(db, group, name)? {
            Some(existing) => existing.id,
            None => {
                let serial = self.next_serial();
                self.ledger.put(db, &Table::Names.prefix(serial), name)?;
                ConsumerId(serial)
            }
        };
        let consumer = Consumer { key: group.consumer_key(name), id, seen, active };
        self.save_consumer(db, &consumer)?;
        Ok(consumer)
    }

    pub fn save_consumer(&mut self, db: &mut Writer, consumer: &Consumer) -> Result {
        let value = to_msgpack(&(consumer.id.0, consumer.seen, consumer.active))?;
        self.ledger.put(db, &consumer.key, &value)
    }

    /// Removes a consumer with its pending entries, and returns how many those were.
    pub fn remove_consumer(&mut self, db: &mut Writer, group: &Group, consumer: &Consumer) -> Result<u64> {
        let ids = self.pending_of(db, group, consumer.id, Id::ALL)?.ids(db, u64::MAX)?;
        ids.iter().try_for_each(|&id| self.acknowledge(db, group, id).map(drop))?;
        self.ledger.remove(db, &Table::Names.prefix(consumer.id.0))?;
        self.ledger.remove(db, &consumer.key)?;
        Ok(ids.len() as u64)
    }
}
