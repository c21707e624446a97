//! Sets: members as the keys of entries. Packed ones keep Redis's order, which is numeric while
//! every member is an integer and that of insertion otherwise. Large ones are in byte order.

use std::ops::Range;

use super::{PACKED_ELEMENT_BYTES, Value};
use crate::error::Result;
use crate::store::{Cursor, Entries, Kind, Millis, Reader, Record, Rows, Writer};
use crate::text::number::parse_int;
use crate::text::order::compare;

pub const PACKED_MEMBERS: usize = 128;
pub const PACKED_INTEGERS: usize = 512;
/// Looking a member up costs about as much as walking past this many.
const STEPS_FOR_A_LOOKUP: u64 = 8;

#[derive(Debug)]
pub struct Set {
    pub deadline: Option<Millis>,
    only_integers: bool,
    rows: Rows,
}

impl Default for Set {
    fn default() -> Self {
        Self { deadline: None, only_integers: true, rows: Rows::default() }
    }
}

impl Value for Set {
    const KIND: Kind = Kind::Set;

    fn from_record(record: &Record<&[u8]>, _: Millis) -> Result<Self> {
        Ok(Self { deadline: record.deadline, only_integers: record.variant, rows: Rows::of(record)? })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        let record = self.rows.record(Kind::Set);
        db.put_unless_empty(key, &Record { variant: self.is_numeric(), deadline: self.deadline, ..record })
    }
}

impl Set {
    /// An empty set that keeps the order of insertion from the start, for members that are not all integers.
    pub fn of_text() -> Self {
        Self { only_integers: false, ..Self::default() }
    }

    /// The members, as the keys of entries.
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub fn len(&self) -> u64 {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Whether it is a packed set of integers, kept in numeric order.
    pub fn is_numeric(&self) -> bool {
        self.only_integers && matches!(self.rows, Rows::Packed(_))
    }

    pub fn contains(&self, db: &mut Reader, member: &[u8]) -> Result<bool> {
        match &self.rows {
            Rows::Packed(entries) if self.only_integers => Ok(parse_int(member)
                .map(|number| numeric_rank(entries, number))
                .is_some_and(|at| at < entries.len() && entries.key(at) == member)),
            rows => Ok(rows.get(db, member)?.is_some()),
        }
    }

    /// For asking about each member of `source` in turn.
    pub fn probe_for(&self, source: &Self) -> Probe<'_> {
        match (&self.rows, &source.rows) {
            (Rows::Tree(own), Rows::Tree(theirs)) if own.len() / STEPS_FOR_A_LOOKUP < theirs.len() => {
                Probe::Walk { members: own.all(), is_ahead: false }
            }
            _ => Probe::LookUp(self),
        }
    }

    /// Like Redis, takes the large form at once for more members than the packed one could hold.
    /// Says whether it did, which is a change to save.
    pub fn expect(&mut self, db: &mut Writer, members: &[&[u8]]) -> Result<bool> {
        let stays_numeric = self.only_integers
            && (!self.is_empty() || members.first().is_some_and(|first| parse_int(first).is_some()));
        let limit = if stays_numeric { PACKED_INTEGERS } else { PACKED_MEMBERS };
        let grows = members.len() > limit && matches!(self.rows, Rows::Packed(_));
        if grows {
            self.rows.grow(db)?;
        }
        Ok(grows)
    }

    /// Says whether the member is new.
    pub fn add(&mut self, db: &mut Writer, member: &[u8]) -> Result<bool> {
        if self.contains(db, member)? {
            return Ok(false);
        }
        if let Rows::Packed(entries) = &mut self.rows {
            match parse_int(member).filter(|_| self.only_integers) {
                Some(number) if entries.len() < PACKED_INTEGERS => {
                    entries.insert(numeric_rank(entries, number), member, &[]);
                    return Ok(true);
                }
                None if entries.len() < PACKED_MEMBERS && member.len() <= PACKED_ELEMENT_BYTES => {
                    self.only_integers = false;
                    entries.push(member, &[]);
                    return Ok(true);
                }
                _ => self.rows.grow(db)?,
            }
        }
        self.rows.put(db, member, &[])
    }

    pub fn remove(&mut self, db: &mut Writer, member: &[u8]) -> Result<bool> {
        self.rows.remove(db, member)
    }

    pub fn remove_range(&mut self, db: &mut Writer, positions: Range<u64>) -> Result {
        self.rows.remove_range(db, positions)
    }
}

/// Answers whether a set contains members that come in another set's order.
pub enum Probe<'s> {
    LookUp(&'s Set),
    /// Both sets are in byte order, so one pass will do. It is ahead when its current member is still to be asked for.
    Walk {
        members: Cursor,
        is_ahead: bool,
    },
}

impl Probe<'_> {
    #[inline]
    pub fn contains(&mut self, db: &mut Reader, member: &[u8]) -> Result<bool> {
        match self {
            Self::LookUp(set) => set.contains(db, member),
            Self::Walk { members, is_ahead } => {
                while std::mem::take(is_ahead) || members.advance(db)? {
                    let order = compare(members.current().0, member);
                    if order.is_ge() {
                        *is_ahead = order.is_gt();
                        return Ok(order.is_eq());
                    }
                }
                Ok(false)
            }
        }
    }
}

fn numeric_rank(entries: &Entries, number: i64) -> usize {
    entries.partition_point(|(member, _)| parse_int(member) < Some(number))
}
