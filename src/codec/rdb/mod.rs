//! Redis's serialization: RDB files, and the payloads of DUMP and RESTORE.
//!
//! Every encoding that Redis up to 8.8 or Valkey 9 saves is read. Each value is written in the
//! oldest encoding that holds it, so that as many servers as possible load it.

mod input;
mod json_module;
mod listpack;
mod old_packings;
mod output;
mod payload;
mod read_file;
mod read_stream;
mod read_value;
mod write_file;
mod write_stream;
mod write_value;

use crc::{CRC_64_REDIS, Crc, Table};

pub use payload::{Payload, dump};
pub use read_file::{is_rdb, read};
pub use read_value::{Content, deliver};
pub use write_file::FileWriter;
pub use write_value::Plan;

use crate::error::Error;

static CRC: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_REDIS);

/// A version of the format. Redis and Valkey share those up to 11, and then part ways.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u16);

impl Version {
    pub const REDIS_5: Self = Self(9);
    pub const REDIS_7_0: Self = Self(10);
    pub const REDIS_7_2: Self = Self(11);
    pub const REDIS_7_4: Self = Self(12);
    pub const REDIS_8_8: Self = Self(14);
    pub const VALKEY_9: Self = Self(80);

    fn known(number: u16) -> Option<Self> {
        Some(Self(number)).filter(|&version| version <= Self::REDIS_8_8 || version == Self::VALKEY_9)
    }

    /// Whether a server that saves this version loads `other`.
    fn loads(self, other: Self) -> bool {
        other == self || other <= if self == Self::VALKEY_9 { Self::REDIS_7_2 } else { self }
    }
}

/// The byte before a value, which gives its type and encoding.
mod tag {
    pub const STRING: u8 = 0;
    pub const LIST: u8 = 1;
    pub const SET: u8 = 2;
    pub const ZSET_TEXT: u8 = 3;
    pub const HASH: u8 = 4;
    pub const ZSET: u8 = 5;
    pub const MODULE: u8 = 7;
    pub const HASH_ZIPMAP: u8 = 9;
    pub const LIST_ZIPLIST: u8 = 10;
    pub const SET_INTSET: u8 = 11;
    pub const ZSET_ZIPLIST: u8 = 12;
    pub const HASH_ZIPLIST: u8 = 13;
    pub const LIST_OF_ZIPLISTS: u8 = 14;
    pub const STREAM: u8 = 15;
    pub const HASH_LISTPACK: u8 = 16;
    pub const ZSET_LISTPACK: u8 = 17;
    pub const LIST_OF_LISTPACKS: u8 = 18;
    /// Each later form of a stream adds to the one before.
    pub const STREAM_WITH_COUNTERS: u8 = 19;
    pub const SET_LISTPACK: u8 = 20;
    pub const STREAM_WITH_ACTIVITY: u8 = 21;
    /// Only in Valkey's versions. Redis used the number in a release candidate.
    pub const VALKEY_HASH_TIMED: u8 = 22;
    pub const HASH_TIMED: u8 = 24;
    pub const HASH_LISTPACK_TIMED: u8 = 25;
    pub const STREAM_WITH_PRODUCERS: u8 = 26;
    pub const STREAM_WITH_RELEASES: u8 = 27;
    pub const ARRAY: u8 = 28;
    /// rkv's own, for DUMP alone. It is far from every number that Redis or Valkey uses.
    pub const BLOOM: u8 = 160;
}

/// What else can stand in a file where a value's tag could.
mod opcode {
    /// In Redis's versions, modules' data about the next key. In Valkey's, a slot on the move.
    pub const KEY_METADATA_OR_SLOT_IMPORT: u8 = 243;
    pub const SLOT_SIZES: u8 = 244;
    pub const FUNCTIONS: u8 = 245;
    pub const MODULE_STATE: u8 = 247;
    pub const IDLE_TIME: u8 = 248;
    pub const FREQUENCY: u8 = 249;
    pub const PROPERTY: u8 = 250;
    pub const DATABASE_SIZES: u8 = 251;
    pub const DEADLINE: u8 = 252;
    pub const DEADLINE_SECONDS: u8 = 253;
    pub const SELECT: u8 = 254;
    pub const END: u8 = 255;
}

/// First bytes of a length or string, beyond the lengths that fit in 6 and 14 bits.
mod prefix {
    pub const LENGTH_32: u8 = 0x80;
    pub const LENGTH_64: u8 = 0x81;
    pub const INT_8: u8 = 0xc0;
    pub const INT_16: u8 = 0xc1;
    pub const INT_32: u8 = 0xc2;
    pub const LZF: u8 = 0xc3;
}

/// What comes before each thing that a module saves.
mod module_item {
    pub const END: u64 = 0;
    pub const SIGNED: u64 = 1;
    pub const UNSIGNED: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const DOUBLE: u64 = 4;
    pub const STRING: u64 = 5;
}

/// The flags of an entry in a stream's listpack.
mod entry_flag {
    pub const DELETED: i64 = 1;
    /// It has the fields that its listpack starts with, so only its values follow.
    pub const SAME_FIELDS: i64 = 2;
}

fn malformed(what: &str) -> Error {
    Error::usage(format_args!("{what} is malformed"))
}

/// A little-endian signed integer of one to eight bytes.
fn signed(bytes: &[u8]) -> i64 {
    let mut wide = [0; 8];
    wide[8 - bytes.len()..].copy_from_slice(bytes);
    i64::from_le_bytes(wide) >> (64 - 8 * bytes.len())
}
