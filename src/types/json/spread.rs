//! Spreads long values over rows, and adds and removes the rows of those that are spread.

use std::collections::VecDeque;
use std::ops::Range;

use super::item::{Item, PACKED_BYTES, Spread, as_text, malformed};
use super::outline::Outline;
use super::rows::{LABELS_END, Row, Rows, label_in};
use super::scan::{self, Child, Type};
use crate::error::Result;
use crate::store::{Direction, WorkOrder, Writer};
use crate::types::HUGE_BYTES;

/// Labels start in the middle of their range, to leave room at both ends.
const FIRST_LABEL: u64 = LABELS_END / 2;
/// The distance between fresh labels, which leaves room for insertions.
const GAP: u64 = 1 << 26;
/// Four chunks of a string fill a node.
const CHUNK_BYTES: usize = 1000;

/// Values that have been given a number, and whose rows are still to be written.
type Waiting<'t> = VecDeque<(Spread, &'t str)>;

fn row_value(name: &str, item: &Item, into: &mut Vec<u8>) {
    into.clear();
    into.extend_from_slice(name.as_bytes());
    item.encode(into);
}

fn chunks(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let chunk;
        (chunk, text) = text.split_at(text.floor_char_boundary(CHUNK_BYTES));
        Some(chunk).filter(|chunk| !chunk.is_empty())
    })
}

impl Rows {
    /// Stores `text` here if it is long, and returns what its parent must hold.
    pub fn store<'t>(&mut self, db: &mut Writer, text: &'t str) -> Result<Item<'t>> {
        if text.len() <= PACKED_BYTES {
            return Ok(Item::Packed(text.into()));
        }
        if text.len() > HUGE_BYTES {
            db.expect(WorkOrder::ByKey);
        }
        // Values are written in the order of their numbers, so each row goes at the tree's end.
        let (outline, mut waiting, mut value) = (Outline::of(text), Waiting::new(), Vec::new());
        let item = self.item_for(text, &outline, &mut waiting);
        while let Some((spread, text)) = waiting.pop_front() {
            let labels = (0..).map(|index| FIRST_LABEL + index * GAP);
            if spread.kind == Type::String {
                for (label, chunk) in labels.zip(chunks(scan::inside(text))) {
                    self.tree.append(db, &spread.label_key(label), chunk.as_bytes())?;
                }
                continue;
            }
            let mut names = Vec::new();
            for (label, child) in labels.zip(outline.children(text)) {
                row_value(child.name, &self.item_for(child.value, &outline, &mut waiting), &mut value);
                self.tree.append(db, &spread.label_key(label), &value)?;
                if spread.kind == Type::Object {
                    names.push((child.name, label));
                }
            }
            names.sort_unstable();
            for (name, label) in names {
                self.tree.append(db, &spread.name_key(name), &label.to_be_bytes())?;
            }
        }
        Ok(item)
    }

    fn item_for<'t>(&mut self, text: &'t str, outline: &Outline, waiting: &mut Waiting<'t>) -> Item<'t> {
        if text.len() <= PACKED_BYTES {
            return Item::Packed(text.into());
        }
        let spread = Spread { kind: Type::of(text), number: self.next_number, len: outline.len(text) };
        self.next_number += 1;
        waiting.push_back((spread, text));
        Item::Spread(spread)
    }

    pub fn put(&mut self, db: &mut Writer, parent: Spread, label: u64, name: &str, item: &Item) -> Result {
        let mut value = Vec::new();
        row_value(name, item, &mut value);
        self.tree.put(db, &parent.label_key(label), &value).map(drop)
    }

    /// Adds children before position `index`.
    pub fn insert(&mut self, db: &mut Writer, parent: &mut Spread, index: u64, children: &[Child]) -> Result {
        let rows = self.positions(db, *parent)?;
        let labels = self.free_labels(db, *parent, rows.start + index, rows, children.len() as u64)?;
        for (label, Child { name, value }) in labels.zip(children) {
            let item = self.store(db, value)?;
            self.put(db, *parent, label, name, &item)?;
            if parent.kind == Type::Object {
                self.tree.put(db, &parent.name_key(name), &label.to_be_bytes())?;
            }
            parent.len += 1;
        }
        Ok(())
    }

    /// Adds the string `text` to the end of a spread one.
    pub fn append(&mut self, db: &mut Writer, string: &mut Spread, text: &str) -> Result {
        let last = self.positions(db, *string)?.next_back().ok_or_else(malformed)?;
        let (key, chunk) = self.tree.at(db, last)?;
        let (label, tail) = (label_in(key)?, [as_text(chunk)?, scan::inside(text)].concat());
        for (index, chunk) in (0..).zip(chunks(&tail)) {
            self.tree.put(db, &string.label_key(label + index * GAP), chunk.as_bytes())?;
        }
        string.len += scan::len(text);
        Ok(())
    }

    /// Removes one child's rows, and returns the length of its name and value.
    pub fn remove(&mut self, db: &mut Writer, parent: &mut Spread, row: &Row) -> Result<u64> {
        self.tree.remove(db, &parent.label_key(row.label))?;
        if parent.kind == Type::Object {
            self.tree.remove(db, &parent.name_key(&row.name))?;
        }
        parent.len = parent.len.checked_sub(1).ok_or_else(malformed)?;
        Ok(row.name.len() as u64 + self.free(db, &row.item)?)
    }

    /// Removes an array's elements at these positions, and returns the sum of their lengths.
    pub fn remove_elements(&mut self, db: &mut Writer, array: &mut Spread, range: Range<u64>) -> Result<u64> {
        let (mut size, mut nested) = (0, Vec::new());
        let mut elements = self.cursor(db, *array, range.clone())?;
        let count = elements.remaining();
        while let Some(entry) = elements.next(db)? {
            match Row::decode(*array, entry)?.item {
                Item::Packed(text) => size += text.len() as u64,
                Item::Spread(spread) => nested.push(spread),
            }
        }
        if count > 0 {
            let start = self.positions(db, *array)?.start + range.start;
            self.tree.remove_range(db, start..start + count)?;
            array.len -= count;
        }
        nested.into_iter().try_fold(size, |size, spread| Ok(size + self.free(db, &Item::Spread(spread))?))
    }

    /// Removes every row that `item` owns, and returns the length of its text.
    pub fn free(&mut self, db: &mut Writer, item: &Item) -> Result<u64> {
        let size = self.size(db, item)?;
        let mut doomed = Vec::from_iter(item.spread());
        while let Some(spread) = doomed.pop() {
            if spread.kind.is_container() {
                let mut children = self.cursor(db, spread, 0..spread.len)?;
                while let Some(entry) = children.next(db)? {
                    doomed.extend(Row::decode(spread, entry)?.item.spread());
                }
            }
            let rows = self.tree.prefix_range(db, &spread.prefix())?;
            self.tree.remove_range(db, rows)?;
        }
        Ok(size)
    }

    /// Finds `count` unused labels for the position `at` among a container's `rows`.
    ///
    /// Where labels have run out, the nearest rows are given new ones, evenly spaced. Taking enough
    /// rows that the spacing is at least their number keeps this to O(log N) rows an insertion, on
    /// average.
    fn free_labels(
        &mut self,
        db: &mut Writer,
        parent: Spread,
        at: u64,
        rows: Range<u64>,
        count: u64,
    ) -> Result<impl Iterator<Item = u64> + use<>> {
        let mut reach = 0;
        let (moved, first, spacing) = loop {
            let moved = at.saturating_sub(reach).max(rows.start)..(at + reach).min(rows.end);
            let mut label_at = |position| label_in(self.tree.at(db, position)?.0);
            let below = if moved.start > rows.start { label_at(moved.start - 1)? } else { 0 };
            let above = if moved.end < rows.end { label_at(moved.end)? } else { LABELS_END };
            let total = moved.end.saturating_sub(moved.start) + count;
            let spacing = above.saturating_sub(below) / (total + 1);
            // At an end, labels go on from the last, so that a queue uses them up slowly.
            match (moved.is_empty() && spacing > GAP, below, above) {
                (true, 1.., LABELS_END) => break (moved, below + GAP, GAP),
                (true, 0, ..LABELS_END) => break (moved, above - count * GAP, GAP),
                _ if spacing >= total => break (moved, below + spacing, spacing),
                _ if moved == rows => return Err(malformed()),
                _ => reach = (reach * 2).max(1),
            }
        };
        let label = move |index: u64| first + index * spacing;
        let before = at - moved.start;
        if !moved.is_empty() {
            let (mut old, mut values) = (self.tree.cursor(moved.clone(), Direction::Forward), Vec::new());
            while let Some((_, value)) = old.next(db)? {
                values.push(value.to_vec());
            }
            self.tree.remove_range(db, moved)?;
            for (index, value) in (0..before).chain(before + count..).zip(values) {
                let key = parent.label_key(label(index));
                self.tree.put(db, &key, &value)?;
                if parent.kind == Type::Object {
                    let name = Row::decode(parent, (&key, &value))?.name;
                    self.tree.put(db, &parent.name_key(&name), &label(index).to_be_bytes())?;
                }
            }
        }
        Ok((before..before + count).map(label))
    }
}
