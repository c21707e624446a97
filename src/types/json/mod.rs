//! JSON documents.
//!
//! A short value is *packed*: it is its canonical text. A long string, array or object is *spread*
//! over rows of the document's tree, one for each child, which is in turn packed or spread. So
//! reading or changing one value touches a few rows, and no command decodes the rest.

mod edit;
mod indent;
mod item;
mod merge;
mod number;
mod outline;
mod path;
mod rows;
pub mod scan;
mod spread;
mod text;

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

pub use edit::{Change, Edit};
pub use indent::Indentation;
pub use item::{Item, Place, Step};
pub use number::{Number, Operation};
pub use path::{FixedSteps, Match, Path, Syntax, TOO_MUCH_WORK, each_scalar, member_step};
pub use scan::Type;
pub use text::{Json, quote};

use self::item::{malformed, packed_child, put_varints, take_varint};
use self::rows::{Row, Rows};
use super::Value;
use crate::error::{Error, Result};
use crate::store::{Kind, Millis, Reader, Record, Tree, Writer};

/// The longest that a document's canonical text may be.
pub const MAX_BYTES: usize = 64 << 20;
/// How many arrays and objects may be inside each other.
pub const MAX_DEPTH: usize = 128;

pub const TOO_LARGE: &str = "a JSON document may be 64 MiB at most";
pub const TOO_DEEP: &str = "recursion limit exceeded: a JSON document may be 128 levels deep at most";

#[derive(Debug)]
pub struct Document {
    pub deadline: Option<Millis>,
    root: Item<'static>,
    rows: Rows,
    /// The length of its canonical text.
    size: u64,
}

impl Value for Document {
    const KIND: Kind = Kind::Json;

    fn from_record(record: &Record<&[u8]>, _: Millis) -> Result<Self> {
        let mut rest = record.bytes;
        let root = Item::decode(&mut rest)?.into_owned();
        let (size, next_number) = match &root {
            Item::Packed(text) => (text.len() as u64, 0),
            Item::Spread(_) => (take_varint(&mut rest)?, take_varint(&mut rest)?),
        };
        if size > MAX_BYTES as u64 {
            return Err(malformed());
        }
        Ok(Self { deadline: record.deadline, root, rows: Rows { tree: record.tree(0), next_number }, size })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        let mut body = Vec::new();
        self.root.encode(&mut body);
        if self.root.spread().is_some() {
            put_varints(&mut body, [self.size, self.rows.next_number]);
        }
        let tree = Some(self.rows.tree).filter(|tree| !tree.is_empty());
        db.put(key, &Record::new(Kind::Json, &body[..]).with_trees(tree).with_deadline(self.deadline))
    }
}

impl Document {
    /// Makes `key` hold `json`, whatever it held before.
    pub fn set(db: &mut Writer, key: &[u8], json: &Json, deadline: Option<Millis>) -> Result {
        let mut rows = Rows::default();
        let root = rows.store(db, json)?.into_owned();
        Self { deadline, root, rows, size: json.len() as u64 }.save(db, key)
    }

    pub fn root(&self) -> &Item<'static> {
        &self.root
    }

    /// The length of its canonical text.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// All of it as canonical text.
    pub fn text(&self, db: &mut Reader) -> Result<Cow<'_, str>> {
        self.text_of(db, &self.root)
    }

    pub fn text_of<'i>(&self, db: &mut Reader, item: &'i Item) -> Result<Cow<'i, str>> {
        match item.packed() {
            Some(text) => Ok(text.into()),
            None => self.rows.text(db, item).map(Cow::Owned),
        }
    }

    /// Hands over an item's canonical text, a part at a time.
    pub fn stream(&self, db: &mut Reader, item: &Item, take: impl FnMut(&str) -> Result) -> Result {
        self.rows.stream(db, item, take).map(drop)
    }

    /// The start of its canonical text: at least `len` bytes, or all of it.
    pub fn start(&self, db: &mut Reader, len: usize) -> Result<String> {
        let mut text = String::new();
        let streamed = self.stream(db, &self.root, |part| {
            text.push_str(part);
            // Only an error ends the walk early. This one never reaches the caller.
            if text.len() < len { Ok(()) } else { Err(Error::PipeClosed) }
        });
        if text.len() < len { streamed.map(|()| text) } else { Ok(text) }
    }

    /// The value at `place`, if there is one.
    pub fn at(&self, db: &mut Reader, place: &[Step<&str>]) -> Result<Option<Item<'static>>> {
        let mut item = self.root.borrowed();
        for &step in place {
            let Some(child) = self.child(db, &item, step)? else {
                return Ok(None);
            };
            item = child;
        }
        Ok(Some(item.into_owned()))
    }

    /// The step must not count from the end.
    pub fn child(&self, db: &mut Reader, item: &Item, step: Step<&str>) -> Result<Option<Item<'static>>> {
        Ok(match item {
            Item::Packed(text) => packed_child(text, step).map(|text| Item::Packed(text.to_owned().into())),
            Item::Spread(spread) => self.rows.child(db, *spread, step)?.map(|row| row.item),
        })
    }

    /// Shows `visit` a container's children at these positions, until it breaks off. It gets each
    /// one's name as canonical text, which is empty for an element.
    pub fn each_child(
        &self,
        db: &mut Reader,
        item: &Item,
        positions: Range<u64>,
        mut visit: impl FnMut(&mut Reader, &str, &Item) -> Result<ControlFlow<()>>,
    ) -> Result {
        match item {
            Item::Packed(text) => {
                for child in scan::children(text).take(positions.end as usize).skip(positions.start as usize)
                {
                    if visit(db, child.name, &Item::Packed(child.value.into()))?.is_break() {
                        break;
                    }
                }
            }
            Item::Spread(spread) => {
                let mut rows = self.rows.cursor(db, *spread, positions)?;
                while let Some(entry) = rows.next(db)? {
                    let Row { name, item, .. } = Row::decode(*spread, entry)?;
                    if visit(db, &name, &item)?.is_break() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// For a spread object, a tree that has its names in byte order as canonical text, each after this prefix.
    pub fn name_index(&self, object: &Item) -> Option<(Tree, Vec<u8>)> {
        object.spread().map(|object| (self.rows.tree, object.name_key("").to_vec()))
    }

    /// Whether its text is canonical and of the stated size, and every row has its place in it.
    pub fn is_sound(&self, db: &mut Reader) -> Result<bool> {
        let text = self.text(db)?;
        Ok(text.len() as u64 == self.size
            && Json::parse(text.as_bytes()).is_ok_and(|json| *json == *text)
            && self.rows.verify(db, &self.root)? == self.rows.tree.len())
    }
}
