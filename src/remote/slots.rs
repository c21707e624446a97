//! A cluster divides keys among slots, and gives each slot to one master.

use crc::{CRC_16_XMODEM, Crc};

use crate::commands::Command;

pub(super) const SLOTS: usize = 16384;

/// A number below [`SLOTS`].
pub type Slot = usize;

/// If the key has a hash tag, a part in braces that is not empty, only that part counts.
pub fn slot_of(key: &[u8]) -> Slot {
    static CHECKSUM: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);
    let after_brace = memchr::memchr(b'{', key).map(|brace| &key[brace + 1..]);
    let tag = after_brace.and_then(|rest| Some(&rest[..memchr::memchr(b'}', rest)?]));
    usize::from(CHECKSUM.checksum(tag.filter(|tag| !tag.is_empty()).unwrap_or(key))) % SLOTS
}

pub(super) fn parse_slot(digits: &str) -> Option<Slot> {
    digits.parse().ok().filter(|slot| *slot < SLOTS)
}

/// Which of a cluster's slots something needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    Anywhere,
    Slot(Slot),
    Several,
}

impl Reach {
    pub fn of(command: &Command, args: &[&[u8]]) -> Self {
        if command.spread.covers_all_masters() {
            return Self::Several;
        }
        command.keys.positions(args).map(|at| Self::Slot(slot_of(args[at]))).fold(Self::Anywhere, Self::and)
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Anywhere, only) | (only, Self::Anywhere) => only,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The slots are CLUSTER KEYSLOT's.
    #[test]
    fn keys_go_to_the_slots_that_redis_gives_them() {
        assert_eq!(slot_of(b"123456789"), 12739);
        for (key, counted) in [("x{a}{b}", "a"), ("x{{a}}", "{a"), ("}{a}", "a")] {
            assert_eq!(slot_of(key.as_bytes()), slot_of(counted.as_bytes()));
        }
        assert_ne!(slot_of(b"{}{a}"), slot_of(b"a"));
        assert_ne!(slot_of(b"{}{a}"), slot_of(b""));
    }
}
