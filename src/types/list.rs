//! Lists: values with empty keys, packed in the record or in a counted tree.

use std::ops::Range;

use super::Value;
use crate::error::Result;
use crate::store::{Direction, Kind, Millis, Reader, Record, Rows, Tree, Writer};
use crate::text::number::parse_int;

/// A packed list is copied by every command, so it moves to a tree well before Redis's would.
const PACKED_BYTES: usize = 512;
/// The size of the largest listpack that Redis keeps a list in.
const LISTPACK_BYTES: usize = 8192;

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
}

impl Value for List {
    const KIND: Kind = Kind::List;

    fn from_record(record: &Record<&[u8]>, _: Millis) -> Result<Self> {
        Ok(Self { deadline: record.deadline, rows: Rows::of(record)? })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        db.put_unless_empty(key, &self.rows.record(Kind::List).with_deadline(self.deadline))
    }
}

impl List {
    /// The elements, as the values of entries.
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub fn len(&self) -> u64 {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn push(&mut self, db: &mut Writer, end: End, element: &[u8]) -> Result {
        self.insert(db, if end == End::Left { 0 } else { self.len() }, element)
    }

    pub fn insert(&mut self, db: &mut Writer, index: u64, element: &[u8]) -> Result {
        self.make_room(db, element)?;
        match &mut self.rows {
            Rows::Packed(entries) => entries.insert(index as usize, &[], element),
            Rows::Tree(tree) => tree.insert_at(db, index, element)?,
        }
        Ok(())
    }

    pub fn replace(&mut self, db: &mut Writer, index: u64, element: &[u8]) -> Result {
        self.make_room(db, element)?;
        match &mut self.rows {
            Rows::Packed(entries) => entries.replace(index as usize, &[], element),
            Rows::Tree(tree) => tree.replace_at(db, index, element)?,
        }
        Ok(())
    }

    pub fn remove_range(&mut self, db: &mut Writer, positions: Range<u64>) -> Result {
        self.rows.remove_range(db, positions)
    }

    /// The positions of the `count` elements nearest to `end`.
    pub fn nearest(&self, end: End, count: u64) -> Range<u64> {
        end.inward().window(0..self.len(), 0, count)
    }

    /// Looks at up to `reach` elements from `end`, and returns where the first `wanted` copies
    /// of `element` are after passing over `skip` of them.
    pub fn find(&self, db: &mut Reader, element: &[u8], search: Search) -> Result<Vec<u64>> {
        let Search { from, reach, mut skip, wanted } = search;
        let mut positions = self.nearest(from, reach);
        let mut cursor = self.rows.cursor(positions.clone(), from.inward());
        let mut found = Vec::new();
        while (found.len() as u64) < wanted
            && let Some((_, value)) = cursor.next(db)?
        {
            let position = from.inward().take(&mut positions);
            if value == element {
                found.extend(position.filter(|_| skip == 0));
                skip = skip.saturating_sub(1);
            }
        }
        Ok(found)
    }

    pub(super) fn encoding(&self, db: &mut Reader) -> Result<&'static str> {
        let (mut size, mut cursor) = (7, self.rows.all());
        while let Some((_, element)) = cursor.next(db)? {
            size += listpack_size(element);
            if size > LISTPACK_BYTES {
                return Ok("quicklist");
            }
        }
        Ok("listpack")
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
fn listpack_size(element: &[u8]) -> usize {
    let body = match (parse_int(element), element.len()) {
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
