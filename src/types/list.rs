//! Lists: values with empty keys, packed in the record or in a counted tree. A long element is in a
//! second tree, and its row has the reference to it as its key.

use std::borrow::Cow;
use std::ops::Range;

use super::Value;
use super::long_values::{LongValues, Reference, Stored};
use crate::error::Result;
use crate::store::{Cursor, Direction, Entry, Kind, Millis, Reader, Record, Rows, Tree, Writer};
use crate::text::number::parse_int;

/// A packed list is copied by every command, so it moves to a tree well before Redis's would.
const PACKED_BYTES: usize = 512;
/// The size of the largest listpack that Redis keeps a list in.
const LISTPACK_BYTES: usize = 8192;
const EMPTY_LISTPACK_BYTES: usize = 7;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Left,
    Right,
}

impl End {
    /// The way from this end toward the other.
    pub fn inward(self) -> Direction {
        match self {
            Self::Left => Direction::Forward,
            Self::Right => Direction::Backward,
        }
    }
}

#[derive(Debug, Default)]
pub struct List {
    pub deadline: Option<Millis>,
    rows: Rows,
    long_values: LongValues,
}

impl Value for List {
    const KIND: Kind = Kind::List;

    fn from_record(record: &Record<&[u8]>, _: Millis) -> Result<Self> {
        let long_values = LongValues { tree: record.tree(1) };
        Ok(Self { deadline: record.deadline, rows: Rows::of(record)?, long_values })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        let mut record = self.rows.record(Kind::List).with_deadline(self.deadline);
        if !self.long_values.is_empty() {
            record.trees.push(self.long_values.tree);
        }
        db.put_unless_empty(key, &record)
    }
}

impl List {
    pub fn len(&self) -> u64 {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The element at a position below [`Self::len`].
    #[inline]
    pub fn get<'a>(&'a self, db: &'a mut Reader, index: u64) -> Result<Cow<'a, [u8]>> {
        self.long_values.load_at(db, &self.rows, index, stored_element)
    }

    /// Walks the elements at these positions. The list must not change meanwhile.
    pub fn elements(&self, positions: Range<u64>, direction: Direction) -> Elements {
        Elements { rows: self.rows.cursor(positions, direction), long_values: self.long_values }
    }

    pub fn push(&mut self, db: &mut Writer, end: End, element: &[u8]) -> Result {
        self.insert(db, if end == End::Left { 0 } else { self.len() }, element)
    }

    pub fn insert(&mut self, db: &mut Writer, index: u64, element: &[u8]) -> Result {
        self.make_room(db, element)?;
        match &mut self.rows {
            Rows::Packed(entries) => entries.insert(index as usize, &[], element),
            Rows::Tree(tree) => match self.long_values.store(db, element)? {
                Stored::Inline(element) => tree.insert_at(db, index, element)?,
                Stored::Long(reference) => tree.insert_entry_at(db, index, &reference.to_bytes(), &[])?,
            },
        }
        Ok(())
    }

    pub fn replace(&mut self, db: &mut Writer, index: u64, element: &[u8]) -> Result {
        self.make_room(db, element)?;
        self.long_values.free_range(db, &self.rows, index..index + 1, stored_element)?;
        match &mut self.rows {
            Rows::Packed(entries) => entries.replace(index as usize, &[], element),
            Rows::Tree(tree) => match self.long_values.store(db, element)? {
                Stored::Inline(element) => tree.replace_at(db, index, element)?,
                Stored::Long(reference) => tree.replace_entry_at(db, index, &reference.to_bytes(), &[])?,
            },
        }
        Ok(())
    }

    pub fn remove_range(&mut self, db: &mut Writer, positions: Range<u64>) -> Result {
        self.long_values.free_range(db, &self.rows, positions.clone(), stored_element)?;
        self.rows.remove_range(db, positions)
    }

    /// The positions of the `count` elements nearest to `end`.
    pub fn nearest(&self, end: End, count: u64) -> Range<u64> {
        end.inward().window(0..self.len(), 0, count)
    }

    /// Looks at up to `reach` elements from one end, and returns where the first `wanted` copies
    /// of `element` are after passing over `skip` of them.
    pub fn find(&self, db: &mut Reader, element: &[u8], search: Search) -> Result<Vec<u64>> {
        let Search { from, reach, mut skip, wanted } = search;
        let mut positions = self.nearest(from, reach);
        let mut cursor = self.rows.cursor(positions.clone(), from.inward());
        let mut found = Vec::new();
        while (found.len() as u64) < wanted
            && let Some(row) = cursor.next(db)?
        {
            let position = from.inward().take(&mut positions);
            if self.long_values.equals(db, stored_element(row)?, element)? {
                found.extend(position.filter(|_| skip == 0));
                skip = skip.saturating_sub(1);
            }
        }
        Ok(found)
    }

    pub(super) fn encoding(&self, db: &mut Reader) -> Result<&'static str> {
        let (mut size, mut cursor) = (EMPTY_LISTPACK_BYTES, self.rows.all());
        while let Some(row) = cursor.next(db)? {
            size += listpack_size(stored_element(row)?);
            if size > LISTPACK_BYTES {
                return Ok("quicklist");
            }
        }
        Ok("listpack")
    }

    pub(super) fn verify_long_values(&self, db: &mut Reader) -> Result {
        self.long_values.verify(db, self.rows.all(), stored_element)
    }

    fn make_room(&mut self, db: &mut Writer, element: &[u8]) -> Result {
        if let Rows::Packed(entries) = &self.rows
            && entries.as_bytes().len() + element.len() > PACKED_BYTES
        {
            let mut tree = Tree::default();
            entries.iter().try_for_each(|(_, value)| tree.append(db, &[], value))?;
            self.rows = Rows::Tree(tree);
        }
        Ok(())
    }
}

#[inline]
fn stored_element((key, value): Entry<'_>) -> Result<Stored<'_>> {
    if key.is_empty() { Ok(Stored::Inline(value)) } else { Reference::decode(key).map(Stored::Long) }
}

pub struct Elements {
    rows: Cursor,
    long_values: LongValues,
}

impl Elements {
    pub fn remaining(&self) -> u64 {
        self.rows.remaining()
    }

    #[inline]
    pub fn next(&mut self, db: &mut Reader) -> Result<Option<Cow<'_, [u8]>>> {
        self.rows.next(db)?.map(|row| self.long_values.load(db, stored_element(row)?)).transpose()
    }
}

/// The bounds of [`List::find`].
#[derive(Debug, Clone, Copy)]
pub struct Search {
    pub from: End,
    pub reach: u64,
    pub skip: u64,
    pub wanted: u64,
}

impl Search {
    pub fn first(wanted: u64, from: End) -> Self {
        Self { from, reach: u64::MAX, skip: 0, wanted }
    }
}

/// What an element would take in one of Redis's listpacks.
fn listpack_size(element: Stored) -> usize {
    let body = match (element.inline().ok().and_then(parse_int), element.len() as usize) {
        (Some(0..128), _) => 1,
        (Some(-4096..4096), _) => 2,
        (Some(-0x8000..0x8000), _) => 3,
        (Some(-0x80_0000..0x80_0000), _) => 4,
        (Some(-0x8000_0000..0x8000_0000), _) => 5,
        (Some(_), _) => 9,
        (None, len @ ..64) => len + 1,
        (None, len @ ..4096) => len + 2,
        (None, len) => len + 5,
    };
    body + if body < 128 { 1 } else { 2 }
}
