//! Hashes: fields as keys, each value behind its optional deadline.
//!
//! A packed hash keeps Redis's order: fields with deadlines first, soonest first, then the others
//! as they were added. A large one is in byte order, with a second tree of its deadlines and a
//! third of its long values.

mod field;

use std::borrow::Cow;

pub use field::{Field, Fields};

use super::long_values::{LongValues, Reference, Stored};
use super::{PACKED_ELEMENT_BYTES, Value};
use crate::error::Result;
use crate::store::{
    Entry, Kind, Millis, Reader, Record, Rows, Tree, Writer, deadline_key, split_deadline_key,
};

pub const PACKED_FIELDS: usize = 512;
/// How many expired fields each write to a large hash removes.
const SWEEP: u64 = 16;

#[derive(Debug, Default)]
pub struct Hash {
    pub deadline: Option<Millis>,
    has_had_deadlines: bool,
    rows: Rows,
    /// A large hash's fields that have deadlines, soonest first.
    by_deadline: Tree,
    long_values: LongValues,
}

impl Value for Hash {
    const KIND: Kind = Kind::Hash;

    fn from_record(record: &Record<&[u8]>, now: Millis) -> Result<Self> {
        let mut rows = Rows::of(record)?;
        if let Rows::Packed(entries) = &mut rows {
            let is_due = |stored| Field::decode(stored).is_ok_and(|field| !field.is_live(now));
            let due = entries.iter().take_while(|(_, stored)| is_due(stored)).count();
            entries.remove(0..due);
        }
        Ok(Self {
            deadline: record.deadline,
            has_had_deadlines: record.variant,
            rows,
            by_deadline: record.tree(1),
            long_values: LongValues { tree: record.tree(2) },
        })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        self.sweep(db, SWEEP)?;
        let fields_end = self.fields_end(db)?;
        let mut record = self.rows.record(Kind::Hash);
        if !self.long_values.is_empty() {
            record.trees.extend([self.by_deadline, self.long_values.tree]);
        } else if !self.by_deadline.is_empty() {
            record.trees.push(self.by_deadline);
        }
        db.put_unless_empty(
            key,
            &Record { variant: self.has_had_deadlines, deadline: self.deadline, fields_end, ..record },
        )
    }
}

impl Hash {
    /// The stored fields, which in a large hash include expired ones.
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub fn len(&self, db: &mut Reader) -> Result<u64> {
        Ok(self.rows.len().saturating_sub(self.expired_count(db)?))
    }

    /// A live field, with a long value left unread.
    #[inline]
    pub fn peek<'a>(&'a self, db: &'a mut Reader, name: &[u8]) -> Result<Option<Field<Stored<'a>>>> {
        let now = db.now();
        Ok(self.rows.get(db, name)?.map(Field::decode).transpose()?.filter(|field| field.is_live(now)))
    }

    #[inline]
    pub fn get<'a>(&'a self, db: &'a mut Reader, name: &[u8]) -> Result<Option<Field<Cow<'a, [u8]>>>> {
        if !self.long_values.is_empty()
            && let Some(Field { value: Stored::Long(reference), deadline }) = self.peek(db, name)?
        {
            return Ok(Some(Field { value: self.long_values.read(db, reference)?.into(), deadline }));
        }
        let Some(Field { value, deadline }) = self.peek(db, name)? else {
            return Ok(None);
        };
        Ok(Some(Field { value: value.inline()?.into(), deadline }))
    }

    /// The bytes of a value that a walk over this hash has come to.
    #[inline]
    pub fn load<'v>(&self, db: &mut Reader, value: Stored<'v>) -> Result<Cow<'v, [u8]>> {
        self.long_values.load(db, value)
    }

    /// The value at a position among [`Self::rows`].
    pub fn value_at<'a>(&'a self, db: &'a mut Reader, position: u64) -> Result<Cow<'a, [u8]>> {
        self.long_values.load_at(db, &self.rows, position, stored_value)
    }

    /// Walks the live fields.
    pub fn fields(&self) -> Fields {
        Fields(self.rows.all())
    }

    /// Where among [`Self::rows`] the expired fields are, in order.
    pub fn expired_positions(&self, db: &mut Reader) -> Result<Vec<u64>> {
        let mut positions = Vec::new();
        for index in 0..self.expired_count(db)? {
            let name = self.name_by_deadline(db, index)?;
            positions.push(self.rows.rank(db, &name)?);
        }
        positions.sort_unstable();
        Ok(positions)
    }

    /// Like Redis, takes the large form at once for more fields than the packed one could hold.
    pub fn expect(&mut self, db: &mut Writer, fields: usize) -> Result {
        if fields > PACKED_FIELDS { self.grow(db) } else { Ok(()) }
    }

    /// Says whether the field is new.
    pub fn set(&mut self, db: &mut Writer, name: &[u8], field: Field<&[u8]>) -> Result<bool> {
        self.has_had_deadlines |= field.deadline.is_some();
        if name.len().max(field.value.len()) > PACKED_ELEMENT_BYTES {
            self.grow(db)?;
        }
        let field = Field { value: self.long_values.store(db, field.value)?, deadline: field.deadline };
        let Rows::Packed(entries) = &mut self.rows else {
            return self.set_in_tree(db, name, field);
        };
        let found = entries.position(name);
        match found {
            Some(at) if Field::decode(entries.get(at).1)?.deadline == field.deadline => {
                entries.replace(at, name, &field.encode());
            }
            _ => {
                if let Some(at) = found {
                    entries.remove(at..at + 1);
                }
                let is_sooner = |stored: &[u8]| {
                    Field::decode(stored)
                        .is_ok_and(|other| other.deadline.is_some() && other.deadline < field.deadline)
                };
                let at = match field.deadline {
                    Some(_) => entries.partition_point(|(_, stored)| is_sooner(stored)),
                    None => entries.len(),
                };
                entries.insert(at, name, &field.encode());
            }
        }
        if entries.len() > PACKED_FIELDS {
            self.grow(db)?;
        }
        Ok(found.is_none())
    }

    /// Says whether the field was there. If not, nothing has changed.
    pub fn remove(&mut self, db: &mut Writer, name: &[u8]) -> Result<bool> {
        if self.has_side_trees() {
            let Some(old) = self.peek(db, name)?.map(Field::outside_row) else {
                return Ok(false);
            };
            self.release(db, name, old)?;
        }
        self.rows.remove(db, name)
    }

    /// Gives a live field a new deadline, or none. One that is not in the future removes it.
    pub fn set_deadline(&mut self, db: &mut Writer, name: &[u8], deadline: Option<Millis>) -> Result {
        self.has_had_deadlines |= deadline.is_some();
        if deadline.is_some_and(|deadline| deadline <= db.now()) {
            self.remove(db, name)?;
            return Ok(());
        }
        match self.peek(db, name)?.map(|field| field.value) {
            None => Ok(()),
            Some(Stored::Long(reference)) => {
                self.set_in_tree(db, name, Field { value: Stored::Long(reference), deadline }).map(drop)
            }
            Some(Stored::Inline(value)) => {
                let value = value.to_vec();
                self.set_anew(db, name, Field { value: &value, deadline })
            }
        }
    }

    /// As [`Self::set`], for a deadline that is given again even if the field has it. Redis then
    /// moves a packed field ahead of the others with that deadline.
    pub fn set_anew(&mut self, db: &mut Writer, name: &[u8], field: Field<&[u8]>) -> Result {
        if field.deadline.is_some() && matches!(self.rows, Rows::Packed(_)) {
            self.rows.remove(db, name)?;
        }
        self.set(db, name, field).map(drop)
    }

    /// Removes up to `limit` expired fields for good.
    pub fn sweep(&mut self, db: &mut Writer, limit: u64) -> Result {
        let count = self.expired_count(db)?.min(limit);
        for index in 0..count {
            let name = self.name_by_deadline(db, index)?;
            if !self.long_values.is_empty()
                && let Some(stored) = self.rows.get(db, &name)?
                && let Stored::Long(reference) = Field::decode(stored)?.value
            {
                self.long_values.free(db, reference)?;
            }
            self.rows.remove(db, &name)?;
        }
        self.by_deadline.remove_range(db, 0..count)
    }

    pub(super) fn verify_long_values(&self, db: &mut Reader) -> Result {
        self.long_values.verify(db, self.rows.all(), stored_value)
    }

    /// Whether a field may have something outside its row.
    #[inline]
    fn has_side_trees(&self) -> bool {
        !(self.by_deadline.is_empty() && self.long_values.is_empty())
    }

    /// Drops what a field has in the other trees.
    fn release(&mut self, db: &mut Writer, name: &[u8], old: Field<Option<Reference>>) -> Result {
        if let Some(deadline) = old.deadline {
            self.by_deadline.remove(db, &deadline_key(deadline, name))?;
        }
        old.value.map_or(Ok(()), |reference| self.long_values.free(db, reference))
    }

    fn set_in_tree(&mut self, db: &mut Writer, name: &[u8], field: Field<Stored>) -> Result<bool> {
        let mut had_expired = false;
        if self.has_side_trees()
            && let Some(stored) = self.rows.get(db, name)?
        {
            let mut old = Field::decode(stored)?.outside_row();
            had_expired = !old.is_live(db.now());
            // A long value stays where it is when only its deadline changes.
            old.value.take_if(|reference| field.value == Stored::Long(*reference));
            self.release(db, name, old)?;
        }
        if let Some(deadline) = field.deadline {
            self.by_deadline.put(db, &deadline_key(deadline, name), &[])?;
        }
        Ok(self.rows.put(db, name, &field.encode())? || had_expired)
    }

    fn grow(&mut self, db: &mut Writer) -> Result {
        if let Rows::Packed(entries) = &self.rows {
            for (name, stored) in entries.iter() {
                if let Some(deadline) = Field::decode(stored)?.deadline {
                    self.by_deadline.put(db, &deadline_key(deadline, name), &[])?;
                }
            }
        }
        self.rows.grow(db)
    }

    #[inline]
    fn expired_count(&self, db: &mut Reader) -> Result<u64> {
        if self.by_deadline.is_empty() {
            Ok(0)
        } else {
            self.by_deadline.rank(db, &deadline_key(db.now(), &[]))
        }
    }

    fn name_by_deadline(&self, db: &mut Reader, index: u64) -> Result<Vec<u8>> {
        Ok(split_deadline_key(self.by_deadline.at(db, index)?.0)?.1.to_vec())
    }

    /// When the last field expires, if they all do.
    fn fields_end(&self, db: &mut Reader) -> Result<Option<Millis>> {
        let Some(last) = self.rows.len().checked_sub(1).filter(|_| self.has_had_deadlines) else {
            return Ok(None);
        };
        Ok(match &self.rows {
            Rows::Packed(entries) => Field::decode(entries.get(last as usize).1)?.deadline,
            Rows::Tree(_) if self.by_deadline.len() <= last => None,
            Rows::Tree(_) => Some(split_deadline_key(self.by_deadline.at(db, last)?.0)?.0),
        })
    }
}

fn stored_value<'a>((_, stored): Entry<'a>) -> Result<Stored<'a>> {
    Ok(Field::decode(stored)?.value)
}
