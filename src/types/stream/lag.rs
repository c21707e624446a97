//! How far a group has read. Redis reports this only where it follows from the counters, and so
//! does rkv, in the same cases.

use super::{Counters, Group, Id, Stream};
use crate::error::Result;
use crate::store::Reader;

/// What a stream's counters and ends say about its history.
pub struct History {
    counters: Counters,
    len: u64,
    first: Id,
}

impl Stream {
    pub fn history(&self, db: &mut Reader) -> Result<History> {
        let first = self.first_entry_id(db)?.unwrap_or_default();
        Ok(History { counters: self.counters, len: self.len(), first })
    }
}

impl History {
    /// Moves a group on to the entry `id`, the next that it had not read.
    pub fn advance(&self, group: &mut Group, id: Id) {
        let counted = self.trusted_count(group).filter(|_| group.last_id >= self.first);
        group.entries_read = counted.map(|read| read.saturating_add(1)).or_else(|| self.added_up_to(id));
        group.last_id = id;
    }

    /// How many entries a group has yet to read.
    pub fn lag(&self, group: &Group) -> Option<i64> {
        let Counters { max_deleted_id, entries_added, .. } = self.counters;
        if self.len == 0 || group.last_id.max(max_deleted_id) < self.first {
            return Some(self.len as i64);
        }
        let read = self.trusted_count(group).or_else(|| self.added_up_to(group.last_id))?;
        Some(entries_added.wrapping_sub(read) as i64)
    }

    /// A group's own count holds while nothing ahead of it has been deleted.
    fn trusted_count(&self, group: &Group) -> Option<u64> {
        let deleted = self.counters.max_deleted_id;
        group.entries_read.filter(|_| deleted == Id::MIN || deleted < group.last_id)
    }

    /// How many entries were ever added with ids up to `id`, in a stream that is not empty. That
    /// is known at the stream's end, and at its start if it has no gaps.
    fn added_up_to(&self, id: Id) -> Option<u64> {
        let Counters { last_id, max_deleted_id, entries_added } = self.counters;
        if id != Id::MIN && id < max_deleted_id {
            None
        } else if id == last_id {
            Some(entries_added)
        } else {
            let is_known = id <= self.first && max_deleted_id < self.first;
            is_known.then(|| entries_added.saturating_sub(self.len) + u64::from(id == self.first))
        }
    }
}
