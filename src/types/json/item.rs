//! A value inside a document, and the steps that lead to one.

use std::borrow::Cow;

use integer_encoding::VarInt;

use super::scan::{self, Type};
use crate::error::{Error, Result};

/// A value whose text is any longer is spread over rows. Two this long fit in a node.
pub(super) const PACKED_BYTES: usize = 2000;

/// In the order of their numbers in the file.
const SPREAD_TYPES: [Type; 3] = [Type::String, Type::Array, Type::Object];

/// From a container to one of its children.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step<N> {
    /// As canonical text, quotes and all.
    Name(N),
    /// A negative one counts from the end.
    Index(i64),
}

impl Step<String> {
    pub fn borrowed(&self) -> Step<&str> {
        match self {
            Self::Name(name) => Step::Name(name),
            Self::Index(index) => Step::Index(*index),
        }
    }
}

/// The steps from the root to a value. None of them counts from the end.
pub type Place<'a> = Vec<Step<&'a str>>;

/// The position that `index` means among `len` elements.
pub(super) fn position(index: i64, len: u64) -> Option<u64> {
    if index < 0 { len.checked_add_signed(index) } else { Some(index as u64).filter(|&index| index < len) }
}

/// The child of a packed value that `step` leads to.
pub(super) fn packed_child<'t>(text: &'t str, step: Step<&str>) -> Option<&'t str> {
    let mut children = scan::children(text);
    let child = match (Type::of(text), step) {
        (Type::Object, Step::Name(name)) => children.find(|child| child.name == name),
        (Type::Array, Step::Index(index)) => children.nth(index.try_into().ok()?),
        _ => None,
    };
    child.map(|child| child.value)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Item<'a> {
    /// All of it, as canonical text.
    Packed(Cow<'a, str>),
    Spread(Spread),
}

/// A string or a container whose contents are rows of the document's tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spread {
    pub(super) kind: Type,
    /// What its rows' keys start with.
    pub(super) number: u64,
    /// A string's bytes or a container's children.
    pub(super) len: u64,
}

impl<'a> Item<'a> {
    pub fn kind(&self) -> Type {
        match self {
            Self::Packed(text) => Type::of(text),
            Self::Spread(spread) => spread.kind,
        }
    }

    /// A string's bytes or a container's children.
    pub fn length(&self) -> u64 {
        match self {
            Self::Packed(text) => scan::len(text),
            Self::Spread(spread) => spread.len,
        }
    }

    /// Its text, if it is packed, as every number and boolean is.
    pub fn packed(&self) -> Option<&str> {
        match self {
            Self::Packed(text) => Some(text),
            Self::Spread(_) => None,
        }
    }

    pub(super) fn spread(&self) -> Option<Spread> {
        match self {
            Self::Packed(_) => None,
            Self::Spread(spread) => Some(*spread),
        }
    }

    pub(super) fn borrowed(&self) -> Item<'_> {
        match self {
            Self::Packed(text) => Item::Packed(Cow::Borrowed(text)),
            Self::Spread(spread) => Item::Spread(*spread),
        }
    }

    pub(super) fn into_owned(self) -> Item<'static> {
        match self {
            Self::Packed(text) => Item::Packed(text.into_owned().into()),
            Self::Spread(spread) => Item::Spread(spread),
        }
    }

    pub(super) fn encode(&self, into: &mut Vec<u8>) {
        match self {
            Self::Packed(text) => into.extend_from_slice(text.as_bytes()),
            Self::Spread(Spread { kind, number, len }) => {
                into.push(SPREAD_TYPES.iter().take_while(|other| *other != kind).count() as u8);
                put_varints(into, [*number, *len]);
            }
        }
    }

    /// Takes an item off the front. A packed one is all that there is.
    pub(super) fn decode(rest: &mut &'a [u8]) -> Result<Self> {
        let first = *rest.first().ok_or_else(malformed)?;
        if let Some(&kind) = SPREAD_TYPES.get(usize::from(first)) {
            *rest = &rest[1..];
            return Ok(Self::Spread(Spread { kind, number: take_varint(rest)?, len: take_varint(rest)? }));
        }
        if rest.len() > PACKED_BYTES {
            return Err(malformed());
        }
        as_text(std::mem::take(rest)).map(|text| Self::Packed(text.into()))
    }
}

pub(super) fn put_varints(into: &mut Vec<u8>, numbers: [u64; 2]) {
    for number in numbers {
        let mut bytes = [0; 10];
        let len = number.encode_var(&mut bytes);
        into.extend_from_slice(&bytes[..len]);
    }
}

/// Sizes and counts stay far below this bound, so sums of those that pass it cannot overflow.
pub(super) fn take_varint(rest: &mut &[u8]) -> Result<u64> {
    let (number, len) =
        u64::decode_var(rest).filter(|(number, _)| *number < 1 << 56).ok_or_else(malformed)?;
    *rest = &rest[len..];
    Ok(number)
}

pub(super) fn as_text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| malformed())
}

#[cold]
pub(super) fn malformed() -> Error {
    Error::damaged("a JSON document is malformed")
}
