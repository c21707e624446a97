//! A field's value and deadline, their stored form, and walking over stored fields.

use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::store::{Cursor, Millis, Reader};
use crate::types::long_values::{Reference, Stored};

/// The flags in a stored field's first byte.
const HAS_DEADLINE: u8 = 1;
const IS_LONG: u8 = 2;

/// `V` is the value's bytes, or [`Stored`] where a long value has not been read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field<V> {
    pub value: V,
    pub deadline: Option<Millis>,
}

impl<V> Field<V> {
    pub fn lasting(value: V) -> Self {
        Self { value, deadline: None }
    }

    pub fn is_live(&self, now: Millis) -> bool {
        self.deadline.is_none_or(|deadline| now <= deadline)
    }
}

impl<'a> Field<Stored<'a>> {
    #[inline]
    pub fn decode(stored: &'a [u8]) -> Result<Self> {
        let (flags, deadline, rest) = match stored {
            [flags @ (0 | IS_LONG), rest @ ..] => (flags, None, rest),
            [flags, rest @ ..]
                if flags & !IS_LONG == HAS_DEADLINE
                    && let Some((deadline, rest)) = rest.split_first_chunk() =>
            {
                (flags, Some(Millis::from_le_bytes(*deadline)), rest)
            }
            _ => return Err(Error::damaged("a hash field is malformed")),
        };
        let value =
            if flags & IS_LONG == 0 { Stored::Inline(rest) } else { Stored::Long(Reference::decode(rest)?) };
        Ok(Self { value, deadline })
    }

    /// What a large hash keeps of this field in its other trees.
    #[inline]
    pub(super) fn outside_row(self) -> Field<Option<Reference>> {
        Field { value: self.value.reference(), deadline: self.deadline }
    }

    #[inline]
    pub(super) fn encode(self) -> SmallVec<u8, 128> {
        let reference;
        let (flags, value) = match self.value {
            Stored::Inline(bytes) => (0, bytes),
            Stored::Long(long) => {
                reference = long.to_bytes();
                (IS_LONG, &reference[..])
            }
        };
        let mut stored = SmallVec::with_capacity(value.len() + 9);
        stored.push(flags | self.deadline.map_or(0, |_| HAS_DEADLINE));
        if let Some(deadline) = self.deadline {
            stored.extend_from_slice_copy(&deadline.to_le_bytes());
        }
        stored.extend_from_slice_copy(value);
        stored
    }
}

/// A walk over live fields. [`super::Hash::load`] reads their values.
pub struct Fields(pub(super) Cursor);

impl Fields {
    #[inline]
    pub fn next(&mut self, db: &mut Reader) -> Result<Option<(&[u8], Field<Stored<'_>>)>> {
        while self.0.advance(db)? {
            if Field::decode(self.0.current().1)?.is_live(db.now()) {
                let (name, stored) = self.0.current();
                return Ok(Some((name, Field::decode(stored)?)));
            }
        }
        Ok(None)
    }
}
