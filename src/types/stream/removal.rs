//! Deleting and trimming entries, and what that does to the groups that refer to them.

use super::{Group, Id, Stream};
use crate::error::Result;
use crate::store::{Reader, Writer};

/// What to do about groups that still need an entry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum References {
    /// The entry goes, and stays pending wherever it is.
    #[default]
    Keep,
    /// The entry goes, and is pending no more.
    Delete,
    /// The entry stays until every group has read and acknowledged it.
    Respect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deletion {
    Deleted,
    Missing,
    StillNeeded,
}

/// How far to trim.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Threshold {
    MaxLen(u64),
    MinId(Id),
}

impl Stream {
    pub fn delete(&mut self, db: &mut Writer, id: Id, references: References) -> Result<Deletion> {
        let mut groups = self.groups();
        while references != References::Keep
            && let Some(group) = groups.next(db)?
        {
            if references == References::Delete {
                self.acknowledge(db, &group, id)?;
            } else if self.is_needed_by(db, &group, id)? {
                return Ok(Deletion::StillNeeded);
            }
        }
        let Ok(position) = self.entries.search(db, &id.to_bytes())? else {
            return Ok(Deletion::Missing);
        };
        self.remove_entries(db, position..position + 1)?;
        self.counters.max_deleted_id = self.counters.max_deleted_id.max(id);
        Ok(Deletion::Deleted)
    }

    /// Removes the oldest entries, `limit` at most, and returns how many.
    pub fn trim(
        &mut self,
        db: &mut Writer,
        to: Threshold,
        limit: u64,
        references: References,
    ) -> Result<u64> {
        let (excess, reach) = match to {
            Threshold::MaxLen(len) => (self.len().saturating_sub(len), self.len()),
            Threshold::MinId(id) => self.entries.rank(db, &id.to_bytes()).map(|older| (older, older))?,
        };
        let count = excess.min(limit);
        if count == 0 {
            return Ok(0);
        }
        match references {
            References::Respect if !self.groups.is_empty() => return self.trim_unneeded(db, count, reach),
            References::Delete => self.forget_oldest(db, count)?,
            _ => {}
        }
        self.remove_entries(db, 0..count)?;
        Ok(count)
    }

    fn is_needed_by(&self, db: &mut Reader, group: &Group, id: Id) -> Result<bool> {
        Ok(group.last_id < id || self.delivery(db, group, id)?.is_some())
    }

    /// Acknowledges the `count` oldest entries in every group.
    fn forget_oldest(&mut self, db: &mut Writer, count: u64) -> Result {
        let ids = self.id_at(db, 0)?..=self.id_at(db, count - 1)?;
        let mut groups = self.groups();
        while let Some(group) = groups.next(db)? {
            for id in self.pending(db, &group, ids.clone())?.ids(db, u64::MAX)? {
                if self.contains(db, id)? {
                    self.acknowledge(db, &group, id)?;
                }
            }
        }
        Ok(())
    }

    /// Removes up to `count` of the `reach` oldest entries, passing over those that a group needs.
    fn trim_unneeded(&mut self, db: &mut Writer, count: u64, mut reach: u64) -> Result<u64> {
        let (mut groups, mut walk) = (Vec::new(), self.groups());
        while let Some(group) = walk.next(db)? {
            reach = reach.min(self.entries.rank_after(db, &group.last_id.to_bytes())?);
            groups.push(group);
        }
        let (mut kept, mut removed) = (0, 0);
        'entries: while removed < count && kept + removed < reach {
            let id = self.id_at(db, kept)?;
            for group in &groups {
                if self.is_needed_by(db, group, id)? {
                    kept += 1;
                    continue 'entries;
                }
            }
            self.remove_entries(db, kept..kept + 1)?;
            removed += 1;
        }
        Ok(removed)
    }
}
