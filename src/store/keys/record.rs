//! What a key maps to. The store knows which trees a record owns and nothing of what is in them,
//! so deleting, copying and checking a key work alike for every type.

use serde::Serialize;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use super::Millis;
use crate::error::{Error, Result};
use crate::store::btree::tree::Tree;

pub type Trees = SmallVec<Tree, 2>;

/// Declares the types from one list, in the order of their numbers in the file.
macro_rules! kinds {
    ($($kind:ident = $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$kind),*];

            /// As TYPE gives it.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

kinds! {
    String = "string",
    List = "list",
    Set = "set",
    SortedSet = "zset",
    Hash = "hash",
    Stream = "stream",
    Bloom = "MBbloom--",
    Json = "ReJSON-RL",
}

impl Kind {
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().as_bytes().eq_ignore_ascii_case(name))
    }
}

const KIND_MASK: u8 = 0x0f;
const VARIANT: u8 = 0x10;
const HAS_DEADLINE: u8 = 0x20;
const HAS_FIELDS_END: u8 = 0x40;
const HAS_TREES: u8 = 0x80;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record<B = Vec<u8>> {
    pub kind: Kind,
    /// One bit for the type's own use, such as "this set holds only integers".
    pub variant: bool,
    pub deadline: Option<Millis>,
    /// When the last of the value's parts expires, if every part has a deadline of its own.
    pub fields_end: Option<Millis>,
    pub trees: Trees,
    /// A small value itself, or what a large one needs beside its trees.
    pub bytes: B,
}

impl<B: AsRef<[u8]>> Record<B> {
    pub fn new(kind: Kind, bytes: B) -> Self {
        Self { kind, variant: false, deadline: None, fields_end: None, trees: Trees::new(), bytes }
    }

    pub fn with_trees(self, trees: impl IntoIterator<Item = Tree>) -> Self {
        Self { trees: trees.into_iter().collect(), ..self }
    }

    pub fn with_deadline(self, deadline: Option<Millis>) -> Self {
        Self { deadline, ..self }
    }

    pub fn with_bytes<C>(&self, bytes: C) -> Record<C> {
        let Self { kind, variant, deadline, fields_end, .. } = *self;
        Record { kind, variant, deadline, fields_end, trees: self.trees.clone(), bytes }
    }

    pub fn owned(&self) -> Record {
        self.with_bytes(self.bytes.as_ref().to_vec())
    }

    pub fn borrowed(&self) -> Record<&[u8]> {
        self.with_bytes(self.bytes.as_ref())
    }

    /// The tree at `index`; one that the record does not list is empty.
    pub fn tree(&self, index: usize) -> Tree {
        self.trees.get(index).copied().unwrap_or_default()
    }

    /// The last moment at which the key exists.
    pub fn end(&self) -> Option<Millis> {
        match (self.deadline, self.fields_end) {
            (Some(deadline), Some(fields_end)) => Some(deadline.min(fields_end)),
            (deadline, fields_end) => deadline.or(fields_end),
        }
    }

    pub fn is_live(&self, now: Millis) -> bool {
        self.end().is_none_or(|end| now <= end)
    }

    #[inline]
    pub(in crate::store) fn encode(&self, into: &mut Vec<u8>) {
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        into.clear();
        into.push(
            self.kind as u8
                | flag(self.variant, VARIANT)
                | flag(self.deadline.is_some(), HAS_DEADLINE)
                | flag(self.fields_end.is_some(), HAS_FIELDS_END)
                | flag(!self.trees.is_empty(), HAS_TREES),
        );
        if let Some(deadline) = self.deadline {
            into.extend_from_slice(&deadline.to_le_bytes());
        }
        if let Some(fields_end) = self.fields_end {
            into.extend_from_slice(&fields_end.to_le_bytes());
        }
        if !self.trees.is_empty() {
            into.push(self.trees.len() as u8);
            self.trees.iter().for_each(|tree| into.extend_from_slice(&tree.to_bytes()));
        }
        into.extend_from_slice(self.bytes.as_ref());
    }
}

impl<'a> Record<&'a [u8]> {
    #[inline(always)]
    pub fn decode(mut rest: &'a [u8]) -> Result<Self> {
        let [tag] = take(&mut rest)?;
        let kind = *Kind::ALL.get(usize::from(tag & KIND_MASK)).ok_or_else(unknown_kind)?;
        let deadline =
            if tag & HAS_DEADLINE == 0 { None } else { Some(Millis::from_le_bytes(take(&mut rest)?)) };
        let fields_end =
            if tag & HAS_FIELDS_END == 0 { None } else { Some(Millis::from_le_bytes(take(&mut rest)?)) };
        let next_tree = |rest: &mut &[u8]| take(rest).map(Tree::from_bytes);
        let trees = match if tag & HAS_TREES == 0 { [0] } else { take(&mut rest)? } {
            [0] => Trees::new(),
            [1] => Trees::inline([next_tree(&mut rest)?]),
            [count] => (0..count).map(|_| next_tree(&mut rest)).collect::<Result<_>>()?,
        };
        Ok(Self { kind, variant: tag & VARIANT != 0, deadline, fields_end, trees, bytes: rest })
    }
}

/// Whether two encoded records have the same deadlines and trees, so that one can replace the
/// other with nothing to clean up.
#[inline]
pub(super) fn same_ties(a: &[u8], b: &[u8]) -> bool {
    const TIES: u8 = HAS_DEADLINE | HAS_FIELDS_END | HAS_TREES;
    let ([tag, a @ ..], [other_tag, b @ ..]) = (a, b) else {
        return false;
    };
    if (tag | other_tag) & TIES == 0 {
        return true;
    }
    let moments = 8 * (tag & (HAS_DEADLINE | HAS_FIELDS_END)).count_ones() as usize;
    let same_at = |at: usize| {
        a.get(at..).and_then(<[u8]>::first_chunk::<8>) == b.get(at..).and_then(<[u8]>::first_chunk)
    };
    let trees = if tag & HAS_TREES == 0 {
        Some(&0)
    } else {
        a.get(moments).filter(|&count| b.get(moments) == Some(count))
    };
    (tag ^ other_tag) & TIES == 0
        && (0..moments).step_by(8).all(same_at)
        && trees.is_some_and(|&count| {
            (0..usize::from(count)).all(|tree| same_at(moments + 1 + tree * Tree::BYTES))
        })
}

#[inline(always)]
fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N]> {
    let (taken, after) = rest.split_first_chunk().ok_or_else(malformed)?;
    *rest = after;
    Ok(*taken)
}

/// The record has passed its checksum, so this is no damage.
#[cold]
fn unknown_kind() -> Error {
    Error::TooNew("a key has a type that".to_owned())
}

#[cold]
fn malformed() -> Error {
    Error::damaged("a key's record is malformed")
}

/// A key for an index by deadline: it sorts by `moment`, then by `name`.
pub fn deadline_key(moment: Millis, name: &[u8]) -> Vec<u8> {
    [&(moment ^ Millis::MIN).to_be_bytes(), name].concat()
}

pub fn split_deadline_key(key: &[u8]) -> Result<(Millis, &[u8])> {
    let (moment, name) = key.split_first_chunk().ok_or_else(|| Error::damaged("a deadline is cut short"))?;
    Ok((Millis::from_be_bytes(*moment) ^ Millis::MIN, name))
}

/// The stored form of a structured part of a value.
pub fn to_msgpack(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec(value).map_err(Error::unusable)
}

pub fn from_msgpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(Error::damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_type_is_not_taken_for_damage() {
        let refusal = Record::decode(&[KIND_MASK, 1, 2]).unwrap_err().to_string();
        assert_eq!(refusal, "a key has a type that was made by a newer rkv; upgrade rkv");
    }
}
