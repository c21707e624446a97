//! Entries that a group has delivered and that nobody has acknowledged.

use std::ops::Range;

use super::id::positions;
use super::ledger::Table;
use super::{ConsumerId, Group, Id, Ids, SortedRows, Stream, malformed, pack, unpack};
use crate::error::Result;
use crate::store::{Cursor, Direction, Millis, Reader, Writer};

/// The state of a pending entry. The entry itself may have been deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delivery {
    /// Nobody, once XNACK has released it.
    pub owner: Option<ConsumerId>,
    /// When it was last delivered; 0 if released.
    pub time: Millis,
    pub count: u64,
}

impl Delivery {
    /// The count of an entry that XNACK has given up on.
    pub const MAX_COUNT: u64 = i64::MAX as u64;

    /// The count after one more delivery.
    pub fn next_count(&self) -> u64 {
        self.count.saturating_add(1).min(Self::MAX_COUNT)
    }

    /// A released entry counts as idle for any time.
    pub fn is_idle_for(&self, min_idle: Millis, now: Millis) -> bool {
        self.owner.is_none() || self.idle(now) >= min_idle
    }

    pub fn idle(&self, now: Millis) -> Millis {
        now.saturating_sub(self.time).max(0)
    }

    /// The delivery and its serial.
    fn decode(value: &[u8]) -> Result<(Self, u64)> {
        let [owner, time, count, serial] = unpack(value)?;
        Ok((Self { owner: (owner != 0).then_some(ConsumerId(owner)), time: time as Millis, count }, serial))
    }

    fn age_key(&self, group: &Group, serial: u64) -> [[u8; 8]; 3] {
        pack([Table::Ages.under(group.serial), self.owner.map_or(0, |_| age_rank(self.time)), serial])
    }
}

/// Released entries rank 0, before all that were delivered.
fn age_rank(time: Millis) -> u64 {
    time.max(0) as u64 + 1
}

/// An id under a group's or a consumer's serial.
fn key(table: Table, serial: u64, id: Id) -> [u8; 24] {
    let mut key = [0; 24];
    key.copy_from_slice(pack([table.under(serial), id.ms, id.seq]).as_flattened());
    key
}

fn look_up(db: &mut Reader, ledger: &SortedRows, group: u64, id: Id) -> Result<Option<(Delivery, u64)>> {
    ledger.get(db, &key(Table::Pending, group, id))?.map(Delivery::decode).transpose()
}

#[derive(Clone, Copy)]
enum Order {
    Id,
    Consumer,
    Age,
}

/// A walk over pending entries. Neither they nor the stream's consumers may change while it lasts.
pub struct PendingWalk {
    cursor: Cursor,
    order: Order,
    /// Where the deliveries are, unless the walk is by id and so passes over them.
    ledger: Option<SortedRows>,
    group: u64,
}

impl PendingWalk {
    pub fn remaining(&self) -> u64 {
        self.cursor.remaining()
    }

    pub fn next(&mut self, db: &mut Reader) -> Result<Option<(Id, Delivery)>> {
        let Some(id) = self.next_id(db)? else {
            return Ok(None);
        };
        let (delivery, _) = match &self.ledger {
            None => Delivery::decode(self.cursor.current().1)?,
            Some(ledger) => look_up(db, ledger, self.group, id)?.ok_or_else(malformed)?,
        };
        Ok(Some((id, delivery)))
    }

    /// The next `count` ids, for a caller that will change their entries.
    pub fn ids(&mut self, db: &mut Reader, count: u64) -> Result<Vec<Id>> {
        (0..count).map_while(|_| self.next_id(db).transpose()).collect()
    }

    fn next_id(&mut self, db: &mut Reader) -> Result<Option<Id>> {
        let is_in_value = matches!(self.order, Order::Age);
        self.cursor
            .next(db)?
            .map(|(key, value)| Id::ending(if is_in_value { value } else { key }))
            .transpose()
    }
}

impl Stream {
    /// Goes down whenever an entry stops being pending.
    pub fn ledger_len(&self) -> u64 {
        self.ledger.len()
    }

    /// Empty for a released entry.
    pub fn owner_name<'d>(&'d self, db: &'d mut Reader, delivery: &Delivery) -> Result<&'d [u8]> {
        delivery.owner.map_or(Ok(&[]), |owner| self.consumer_name(db, owner))
    }

    pub fn delivery(&self, db: &mut Reader, group: &Group, id: Id) -> Result<Option<Delivery>> {
        Ok(look_up(db, &self.ledger, group.serial, id)?.map(|(delivery, _)| delivery))
    }

    /// A group's pending entries among `ids`, in id order.
    pub fn pending(&self, db: &mut Reader, group: &Group, ids: Ids) -> Result<PendingWalk> {
        let within = positions(db, &self.ledger, ids, |id| key(Table::Pending, group.serial, id))?;
        Ok(self.walk(group, Order::Id, within))
    }

    /// One consumer's pending entries among `ids`, in id order.
    pub fn pending_of(
        &self,
        db: &mut Reader,
        group: &Group,
        owner: ConsumerId,
        ids: Ids,
    ) -> Result<PendingWalk> {
        let within = positions(db, &self.ledger, ids, |id| key(Table::Held, owner.0, id))?;
        Ok(self.walk(group, Order::Consumer, within))
    }

    /// A group's released entries in the order of their release, then those last delivered no
    /// later than `until`, oldest first.
    pub fn pending_by_age(&self, db: &mut Reader, group: &Group, until: Millis) -> Result<PendingWalk> {
        self.aged(db, group, age_rank(until))
    }

    /// A group's released entries, in the order of their release.
    pub fn released(&self, db: &mut Reader, group: &Group) -> Result<PendingWalk> {
        self.aged(db, group, 0)
    }

    /// The smallest and the largest id that a group has pending.
    pub fn pending_bounds(&self, db: &mut Reader, group: &Group) -> Result<Option<[Id; 2]>> {
        let within = self.ledger.prefix_range(db, &Table::Pending.prefix(group.serial))?;
        let mut id_at = |position| Id::ending(self.ledger.at(db, position)?.0);
        (!within.is_empty()).then(|| Ok([id_at(within.start)?, id_at(within.end - 1)?])).transpose()
    }

    /// Makes an entry pending, or replaces its state. Among equals in age it comes last.
    pub fn set_pending(&mut self, db: &mut Writer, group: &Group, id: Id, delivery: Delivery) -> Result {
        self.unindex(db, group, id)?;
        let serial = self.next_serial();
        let owner = delivery.owner.map_or(0, |owner| owner.0);
        let value = pack([owner, delivery.time as u64, delivery.count, serial]);
        self.ledger.put(db, &key(Table::Pending, group.serial, id), value.as_flattened())?;
        if delivery.owner.is_some() {
            self.ledger.put(db, &key(Table::Held, owner, id), &[])?;
        }
        self.ledger.put(db, delivery.age_key(group, serial).as_flattened(), &id.to_bytes())
    }

    /// Ends an entry's time as pending, and says whether it was.
    pub fn acknowledge(&mut self, db: &mut Writer, group: &Group, id: Id) -> Result<bool> {
        Ok(self.unindex(db, group, id)? && self.ledger.remove(db, &key(Table::Pending, group.serial, id))?)
    }

    /// Takes an entry out of the orders by consumer and by age, and says whether it is pending.
    fn unindex(&mut self, db: &mut Writer, group: &Group, id: Id) -> Result<bool> {
        let Some((old, serial)) = look_up(db, &self.ledger, group.serial, id)? else {
            return Ok(false);
        };
        if let Some(owner) = old.owner {
            self.ledger.remove(db, &key(Table::Held, owner.0, id))?;
        }
        self.ledger.remove(db, old.age_key(group, serial).as_flattened())?;
        Ok(true)
    }

    fn aged(&self, db: &mut Reader, group: &Group, last_rank: u64) -> Result<PendingWalk> {
        let start = self.ledger.rank(db, &Table::Ages.prefix(group.serial))?;
        let end =
            self.ledger.rank(db, pack([Table::Ages.under(group.serial), last_rank + 1]).as_flattened())?;
        Ok(self.walk(group, Order::Age, start..end))
    }

    fn walk(&self, group: &Group, order: Order, positions: Range<u64>) -> PendingWalk {
        let cursor = self.ledger.cursor(positions, Direction::Forward);
        let ledger = (!matches!(order, Order::Id)).then(|| self.ledger.clone());
        PendingWalk { cursor, order, ledger, group: group.serial }
    }
}
