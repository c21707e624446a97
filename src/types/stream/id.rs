//! Entry ids.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use arrayvec::ArrayString;
use serde::{Deserialize, Serialize};

use super::{SortedRows, unpack};
use crate::error::Result;
use crate::store::{Millis, Reader};

/// A range of ids, which is empty if it ends before it starts.
pub type Ids = RangeInclusive<Id>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id {
    pub ms: u64,
    pub seq: u64,
}

impl Id {
    pub const MIN: Self = Self { ms: 0, seq: 0 };
    pub const MAX: Self = Self { ms: u64::MAX, seq: u64::MAX };
    pub const ALL: Ids = Self::MIN..=Self::MAX;

    /// Reads `MS-SEQ`, or `MS` alone, which stands for the sequence number `default_seq`.
    pub fn parse(text: &[u8], default_seq: u64) -> Option<Self> {
        // Like Redis, this takes leading spaces and a sign, even in `-0`.
        let number = |digits: &str| digits.trim_ascii_start().parse::<i128>().ok()?.try_into().ok();
        let text = str::from_utf8(text).ok().filter(|text| text.len() < 128)?;
        Some(match text.split_once('-') {
            Some((ms, seq)) => Self { ms: number(ms)?, seq: number(seq)? },
            None => Self { ms: number(text)?, seq: default_seq },
        })
    }

    pub fn text(self) -> ArrayString<41> {
        let (mut text, mut digits) = (ArrayString::new(), itoa::Buffer::new());
        text.push_str(digits.format(self.ms));
        text.push('-');
        text.push_str(digits.format(self.seq));
        text
    }

    /// Both numbers, big-endian, which sorts as ids do.
    pub fn to_bytes(self) -> [u8; 16] {
        self.wide().to_be_bytes()
    }

    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self::from_wide(u128::from_be_bytes(bytes))
    }

    pub fn successor(self) -> Option<Self> {
        self.wide().checked_add(1).map(Self::from_wide)
    }

    pub fn predecessor(self) -> Option<Self> {
        self.wide().checked_sub(1).map(Self::from_wide)
    }

    /// Every larger id.
    pub fn onward(self) -> Ids {
        self.successor().map_or(Self::MAX..=Self::MIN, |next| next..=Self::MAX)
    }

    /// The id for an entry added at `now` after this one: larger, whatever the clock says.
    pub fn next_at(self, now: Millis) -> Option<Self> {
        self.successor().map(|next| next.max(Self { ms: now.max(0) as u64, seq: 0 }))
    }

    /// The id that a stored key or value ends with.
    pub(super) fn ending(bytes: &[u8]) -> Result<Self> {
        unpack(bytes).map(|[ms, seq]| Self { ms, seq })
    }

    fn wide(self) -> u128 {
        u128::from(self.ms) << 64 | u128::from(self.seq)
    }

    fn from_wide(wide: u128) -> Self {
        Self { ms: (wide >> 64) as u64, seq: wide as u64 }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

/// Where `ids` are in a table whose keys `key_of` makes.
pub(super) fn positions<K: AsRef<[u8]>>(
    db: &mut Reader,
    table: &SortedRows,
    ids: Ids,
    key_of: impl Fn(Id) -> K,
) -> Result<Range<u64>> {
    let start = table.rank(db, key_of(*ids.start()).as_ref())?;
    Ok(start..table.rank_after(db, key_of(*ids.end()).as_ref())?.max(start))
}
