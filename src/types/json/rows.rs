//! The rows of a document's spread values: their keys, and reading them.
//!
//! A spread value's rows are neighbours in one tree. Each child, or chunk of a string, is under
//! the value's number and a label. Labels only keep the rows in order, and the tree finds the row
//! at a position. An object also has a row for each name, which holds that member's label.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

use super::item::{Item, Spread, Step, as_text, malformed, position};
use super::scan::{self, Type};
use super::{MAX_BYTES, MAX_DEPTH};
use crate::error::Result;
use crate::store::{Cursor, Direction, Entry, Reader, Tree};

/// Labels are below this, so that rows by label come before rows by name.
pub(super) const LABELS_END: u64 = 1 << 63;
const NAME_MARK: u8 = 0x80;

type Key = SmallVec<u8, 48>;

impl Spread {
    /// Its number without leading zeros, after the count of bytes that are left.
    pub(super) fn prefix(self) -> Key {
        let digits = &self.number.to_be_bytes()[self.number.leading_zeros() as usize / 8..];
        std::iter::once(digits.len() as u8).chain(digits.iter().copied()).collect()
    }

    pub(super) fn label_key(self, label: u64) -> Key {
        let mut key = self.prefix();
        key.extend_from_slice_copy(&label.to_be_bytes());
        key
    }

    pub(super) fn name_key(self, name: &str) -> Key {
        let mut key = self.prefix();
        key.push(NAME_MARK);
        key.extend_from_slice_copy(name.as_bytes());
        key
    }
}

/// The label at the end of a row's key, or in a row by name.
pub(super) fn label_in(bytes: &[u8]) -> Result<u64> {
    let label = bytes.last_chunk().map(|bytes| u64::from_be_bytes(*bytes));
    label.filter(|label| (1..LABELS_END).contains(label)).ok_or_else(malformed)
}

/// One child of a spread container.
pub(super) struct Row<'a> {
    pub label: u64,
    /// As canonical text. An element's is empty.
    pub name: Cow<'a, str>,
    pub item: Item<'a>,
}

impl<'a> Row<'a> {
    pub fn decode(parent: Spread, (key, value): Entry<'a>) -> Result<Self> {
        let (name, mut item) =
            value.split_at(if parent.kind == Type::Object { scan::string_len(value) } else { 0 });
        let item = Item::decode(&mut item)?;
        // A child is spread after its parent, so rows cannot lead back to themselves.
        if item.spread().is_some_and(|child| child.number <= parent.number) {
            return Err(malformed());
        }
        Ok(Self { label: label_in(key)?, name: as_text(name)?.into(), item })
    }

    fn into_owned(self) -> Row<'static> {
        Row { label: self.label, name: self.name.into_owned().into(), item: self.item.into_owned() }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Rows {
    pub tree: Tree,
    /// For the next value that is spread. No number is used twice.
    pub next_number: u64,
}

impl Rows {
    /// The positions in the tree of a container's children or a string's chunks.
    pub fn positions(&self, db: &mut Reader, spread: Spread) -> Result<Range<u64>> {
        if spread.kind == Type::String {
            return self.tree.prefix_range(db, &spread.prefix());
        }
        let start = self.tree.rank(db, &spread.prefix())?;
        if start + spread.len > self.tree.len() { Err(malformed()) } else { Ok(start..start + spread.len) }
    }

    /// Walks a container's children at these positions among them.
    pub fn cursor(&self, db: &mut Reader, spread: Spread, children: Range<u64>) -> Result<Cursor> {
        let all = self.positions(db, spread)?;
        let wanted =
            Direction::Forward.window(all, children.start, children.end.saturating_sub(children.start));
        Ok(self.tree.cursor(wanted, Direction::Forward))
    }

    pub fn child(&self, db: &mut Reader, parent: Spread, step: Step<&str>) -> Result<Option<Row<'static>>> {
        let row = match (parent.kind, step) {
            (Type::Object, Step::Name(name)) => {
                let Some(label) = self.tree.get(db, &parent.name_key(name))? else {
                    return Ok(None);
                };
                let key = parent.label_key(label_in(label)?);
                let value = self.tree.get(db, &key)?.ok_or_else(malformed)?;
                Row::decode(parent, (&key, value))?.into_owned()
            }
            (Type::Array, Step::Index(index)) => {
                let Some(index) = position(index, parent.len) else {
                    return Ok(None);
                };
                let start = self.positions(db, parent)?.start;
                Row::decode(parent, self.tree.at(db, start + index)?)?.into_owned()
            }
            _ => return Ok(None),
        };
        Ok(Some(row))
    }

    /// Hands over an item's text in order, and returns its length.
    pub fn stream(&self, db: &mut Reader, item: &Item, mut take: impl FnMut(&str) -> Result) -> Result<u64> {
        let mut len = 0;
        self.stream_within(db, item, MAX_DEPTH + 1, &mut |part| {
            len += part.len();
            // Damaged rows that share their children could otherwise go on almost for ever.
            if len > MAX_BYTES { Err(malformed()) } else { take(part) }
        })?;
        Ok(len as u64)
    }

    pub fn text(&self, db: &mut Reader, item: &Item) -> Result<String> {
        let mut text = String::new();
        self.stream(db, item, |part| {
            text.push_str(part);
            Ok(())
        })?;
        Ok(text)
    }

    /// The length of an item's text.
    pub fn size(&self, db: &mut Reader, item: &Item) -> Result<u64> {
        self.stream(db, item, |_| Ok(()))
    }

    fn stream_within(
        &self,
        db: &mut Reader,
        item: &Item,
        levels: usize,
        take: &mut impl FnMut(&str) -> Result,
    ) -> Result {
        let spread = match item {
            Item::Packed(text) => return take(text),
            Item::Spread(spread) => *spread,
        };
        let levels = levels.checked_sub(1).ok_or_else(malformed)?;
        let [open, close] = spread.kind.brackets();
        take(open)?;
        let (mut rows, mut comma) = (self.tree.cursor(self.positions(db, spread)?, Direction::Forward), "");
        while let Some(entry) = rows.next(db)? {
            if spread.kind == Type::String {
                take(as_text(entry.1)?)?;
                continue;
            }
            let Row { name, item, .. } = Row::decode(spread, entry)?;
            take(std::mem::replace(&mut comma, ","))?;
            if spread.kind == Type::Object {
                take(&name)?;
                take(":")?;
            }
            self.stream_within(db, &item, levels, take)?;
        }
        take(close)
    }

    /// Checks each name's row against its member, and counts the rows that `item` owns.
    pub fn verify(&self, db: &mut Reader, item: &Item) -> Result<u64> {
        let &Item::Spread(spread) = item else {
            return Ok(0);
        };
        let positions = self.positions(db, spread)?;
        let (mut rows, prefix) = (self.tree.cursor(positions, Direction::Forward), spread.prefix());
        let mut count = rows.remaining();
        if spread.kind == Type::String && scan::len(&self.text(db, item)?) != spread.len {
            return Err(malformed());
        }
        while spread.kind.is_container()
            && let Some(entry) = rows.next(db)?
        {
            let Row { label, name, item } = Row::decode(spread, entry)?;
            if spread.kind == Type::Object {
                count += 1;
                if self.tree.get(db, &spread.name_key(&name))? != Some(&label.to_be_bytes()) {
                    return Err(malformed());
                }
            }
            if !entry.0.starts_with(&prefix) {
                return Err(malformed());
            }
            count += self.verify(db, &item)?;
        }
        if spread.number < self.next_number { Ok(count) } else { Err(malformed()) }
    }
}
