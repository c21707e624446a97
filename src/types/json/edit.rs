//! Changes to a document. Each rewrites one packed value or a few rows, whatever the document's size.

use std::borrow::Cow;
use std::ops::Range;

use super::item::{Item, Place, Spread, Step, malformed, packed_child};
use super::scan::{self, Child, Type};
use super::{Document, Json, MAX_BYTES, MAX_DEPTH, TOO_DEEP, TOO_LARGE};
use crate::error::{Error, Result};
use crate::store::{Reader, Writer};

/// What to do to one value. Names and values are canonical text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Edit<'a> {
    Replace(Cow<'a, str>),
    /// Takes it out of its parent.
    Remove,
    /// Gives an object a member that it lacks.
    Add(&'a str, Cow<'a, str>),
    /// Gives an array elements before this position.
    Insert(u64, &'a [Json]),
    /// Drops an array's elements outside these positions.
    Keep(Range<u64>),
    /// Adds this string to the end of a string.
    Append(&'a str),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change<'a> {
    pub place: Place<'a>,
    pub edit: Edit<'a>,
}

impl Edit<'_> {
    /// The children that it adds.
    fn children(&self) -> Vec<Child<'_>> {
        match self {
            Self::Add(name, value) => vec![Child { name, value }],
            Self::Insert(_, values) => values.iter().map(|value| Child::element(value)).collect(),
            _ => Vec::new(),
        }
    }

    /// The length of the text that it adds, with a comma for each child.
    fn added_bytes(&self) -> u64 {
        let with_punctuation =
            |Child { name, value }: &Child| name.len() + usize::from(!name.is_empty()) + value.len() + 1;
        (match self {
            Self::Replace(value) => value.len(),
            Self::Append(string) => scan::inside(string).len(),
            _ => self.children().iter().map(with_punctuation).sum(),
        }) as u64
    }

    /// Whether it stays within `levels` levels, counted from the value that it changes.
    fn fits_in(&self, levels: usize) -> bool {
        // A level takes two brackets, so short text need not be read.
        let fits =
            |text: &str, below| below + text.len() / 2 <= levels || below + scan::depth(text) <= levels;
        match self {
            Self::Replace(value) => fits(value, 0),
            _ => self.children().iter().all(|child| fits(child.value, 1)),
        }
    }

    /// The text of the value `old` after this edit.
    fn applied_to<'t>(&'t self, old: &'t str) -> Cow<'t, str> {
        let (kind, mut children) = (Type::of(old), scan::children(old));
        Cow::Owned(match self {
            Self::Replace(value) => return Cow::Borrowed(value),
            Self::Remove => String::new(),
            Self::Add(..) => scan::join(kind, children.chain(self.children())),
            Self::Insert(index, _) => {
                let before: Vec<_> = children.by_ref().take(*index as usize).collect();
                scan::join(kind, before.into_iter().chain(self.children()).chain(children))
            }
            Self::Keep(range) => {
                scan::join(kind, children.take(range.end as usize).skip(range.start as usize))
            }
            Self::Append(string) => format!("\"{}{}\"", scan::inside(old), scan::inside(string)),
        })
    }

    /// The text of a packed value, after this edit to what `steps` lead to inside it.
    fn applied_within(&self, text: &str, steps: &[Step<&str>]) -> Result<String> {
        let (mut name_len, mut old) = (0, text);
        for &step in steps {
            old = packed_child(old, step).ok_or_else(malformed)?;
            name_len = if let Step::Name(name) = step { name.len() + ":".len() } else { 0 };
        }
        let range = scan::range_of(text, old);
        let (mut before, mut after) = (&text[..range.start], &text[range.end..]);
        if *self == Self::Remove {
            before = before.get(..before.len().wrapping_sub(name_len)).ok_or_else(malformed)?;
            match before.strip_suffix(',') {
                Some(shorter) => before = shorter,
                None => after = after.strip_prefix(',').unwrap_or(after),
            }
        }
        Ok([before, &self.applied_to(old), after].concat())
    }
}

impl Document {
    /// A command error if these changes would take the document past a limit.
    pub fn check(&self, db: &mut Reader, changes: &[Change]) -> Result {
        let mut size = self.size;
        for change in changes {
            size += change.edit.added_bytes();
            // No more than the whole document can be replaced, so there is no need to look further.
            if size > self.size + MAX_BYTES as u64 + changes.len() as u64 {
                return Err(Error::err(TOO_LARGE));
            }
            if !change.edit.fits_in(MAX_DEPTH.saturating_sub(change.place.len())) {
                return Err(Error::err(TOO_DEEP));
            }
        }
        if size <= MAX_BYTES as u64 {
            return Ok(());
        }
        // What goes is measured only near the limit, since that means reading it.
        for Change { place, edit } in changes {
            let old = self.at(db, place)?.ok_or_else(malformed)?;
            size = size.saturating_sub(match edit {
                Edit::Replace(_) | Edit::Remove => self.rows.size(db, &old)?,
                Edit::Add(..) | Edit::Insert(..) => u64::from(old.length() == 0),
                Edit::Keep(_) | Edit::Append(_) => 0,
            });
        }
        if size <= MAX_BYTES as u64 { Ok(()) } else { Err(Error::err(TOO_LARGE)) }
    }

    /// Makes all of the changes or, if they fail [`Self::check`], none. Their places are as the
    /// document is now, and a change that is listed twice is made once.
    pub fn change(&mut self, db: &mut Writer, mut changes: Vec<Change>) -> Result {
        // Going from the end of an array and from the inside out moves no place that is still to come.
        changes.sort_by(|a, b| b.place.cmp(&a.place));
        changes.dedup();
        self.check(db, &changes)?;
        for Change { place, edit } in &changes {
            if place.is_empty() && matches!(edit, Edit::Replace(_)) {
                // This spares reading what is replaced.
                self.rows.tree.clear(db)?;
                (self.root, self.size) = (Item::Packed("".into()), 0);
            }
            let root = std::mem::replace(&mut self.root, Item::Packed("".into()));
            self.root = self.edited(db, &root, place, edit)?;
        }
        Ok(())
    }

    /// Edits what `steps` lead to from `item`, and returns what its parent must hold from now on.
    fn edited(
        &mut self,
        db: &mut Writer,
        item: &Item,
        steps: &[Step<&str>],
        edit: &Edit,
    ) -> Result<Item<'static>> {
        if let ([], Edit::Replace(value)) = (steps, edit) {
            let removed = self.rows.free(db, item)?;
            self.resize(value.len() as u64, removed);
            return self.rows.store(db, value).map(Item::into_owned);
        }
        let mut spread = match item {
            Item::Spread(spread) => *spread,
            Item::Packed(old) => {
                let new = edit.applied_within(old, steps)?;
                self.resize(new.len() as u64, old.len() as u64);
                return Ok(self
                    .rows
                    .store(db, &new)?
                    .spread()
                    .map_or(Item::Packed(new.into()), Item::Spread));
            }
        };
        let Some((&step, further)) = steps.split_first() else {
            self.edit_rows(db, &mut spread, edit)?;
            return Ok(Item::Spread(spread));
        };
        let row = self.rows.child(db, spread, step)?.ok_or_else(malformed)?;
        if further.is_empty() && *edit == Edit::Remove {
            let removed = self.rows.remove(db, &mut spread, &row)?;
            let (colon, comma) = (spread.kind == Type::Object, spread.len > 0);
            self.resize(0, removed + u64::from(colon) + u64::from(comma));
        } else {
            let child = self.edited(db, &row.item, further, edit)?;
            if child != row.item {
                self.rows.put(db, spread, row.label, &row.name, &child)?;
            }
        }
        Ok(Item::Spread(spread))
    }

    fn edit_rows(&mut self, db: &mut Writer, spread: &mut Spread, edit: &Edit) -> Result {
        let commas = |spread: &Spread| spread.len.saturating_sub(1);
        let (old_len, old_commas) = (spread.len, commas(spread));
        // The added bytes count a comma for each child, but a container's first child has none.
        let spare_comma = u64::from(old_len == 0);
        let removed = match edit {
            Edit::Add(..) => self.rows.insert(db, spread, old_len, &edit.children()).map(|()| spare_comma),
            Edit::Insert(at, _) => self.rows.insert(db, spread, *at, &edit.children()).map(|()| spare_comma),
            Edit::Append(string) => self.rows.append(db, spread, string).map(|()| 0),
            Edit::Keep(range) => {
                let tail = self.rows.remove_elements(db, spread, range.end..old_len)?;
                let head = self.rows.remove_elements(db, spread, 0..range.start)?;
                Ok(tail + head + old_commas - commas(spread))
            }
            Edit::Replace(_) | Edit::Remove => Err(malformed()),
        }?;
        self.resize(edit.added_bytes(), removed);
        Ok(())
    }

    fn resize(&mut self, added: u64, removed: u64) {
        self.size = (self.size + added).saturating_sub(removed);
    }
}
