//! Streams: entries in id order, and the consumer groups that read them.
//!
//! A stream has three tables: its entries, its groups, and the ledger of what those have
//! delivered. They are all in its record while it is tiny. After that each is a tree, and a fourth
//! tree holds long entries. docs/file-format.md has the bytes. A stream stays when its last entry goes.
//!
//! To rebuild a stream: start from `Stream::default()`, [`Stream::append`] the entries, set
//! [`Stream::counters`], then [`Stream::add_group`], [`Stream::add_consumer`] and
//! [`Stream::set_pending`] (in the order of [`Stream::pending_by_age`]), and save it.

mod entries;
mod groups;
mod id;
mod lag;
mod ledger;
mod pending;
mod removal;
mod sorted_rows;

use std::io::Write;

use arrayvec::ArrayVec;

pub use entries::{EntryWalk, Fields};
pub use groups::{Consumer, ConsumerId, Group};
pub use id::{Id, Ids};
pub use lag::History;
pub use pending::{Delivery, PendingWalk};
pub use removal::{Deletion, References, Threshold};

use self::sorted_rows::{PACKED_BYTES, SortedRows};
use super::Value;
use super::long_values::LongValues;
use crate::error::{Error, Result};
use crate::store::{Cursor, Entry, Kind, Millis, Reader, Record, Writer, from_msgpack};

/// The counters and the last serial are six numbers of at most nine bytes, and three array marks.
const HEAD_BYTES: usize = 57;

/// What a stream remembers of entries that may be gone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counters {
    /// New ids must be larger. It is never smaller than the last entry's.
    pub last_id: Id,
    /// The largest id deleted by name, as opposed to trimmed.
    pub max_deleted_id: Id,
    pub entries_added: u64,
}

#[derive(Debug, Default)]
pub struct Stream {
    pub deadline: Option<Millis>,
    pub counters: Counters,
    last_serial: u64,
    entries: SortedRows,
    groups: SortedRows,
    ledger: SortedRows,
    long_values: LongValues,
}

impl Value for Stream {
    const KIND: Kind = Kind::Stream;

    fn from_record(record: &Record<&[u8]>, _: Millis) -> Result<Self> {
        if record.trees.len() > 4 {
            return Err(Error::damaged("a stream's consumers are not laid out as this rkv stores them"));
        }
        let mut head = record.bytes;
        let mut table = |index| match record.trees.is_empty() {
            false => Ok(SortedRows::in_tree(record.tree(index))),
            true if record.variant => SortedRows::unpack(take_table(&mut head).ok_or_else(malformed)?),
            true => Ok(SortedRows::default()),
        };
        let (entries, groups, ledger) = (table(0)?, table(1)?, table(2)?);
        let (last_id, max_deleted_id, entries_added, last_serial) = from_msgpack(head)?;
        Ok(Self {
            deadline: record.deadline,
            counters: Counters { last_id, max_deleted_id, entries_added },
            last_serial,
            entries,
            groups,
            ledger,
            long_values: LongValues { tree: record.tree(3) },
        })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        let Counters { last_id, max_deleted_id, entries_added } = self.counters;
        let mut head = ArrayVec::<u8, HEAD_BYTES>::new();
        rmp_serde::encode::write(&mut head, &(last_id, max_deleted_id, entries_added, self.last_serial))
            .map_err(Error::unusable)?;
        if let Some(tables) = self.packed_tables() {
            let mut body = ArrayVec::<u8, { 3 * size_of::<u16>() + PACKED_BYTES + HEAD_BYTES }>::new();
            for table in tables {
                body.write_all(&(table.len() as u16).to_le_bytes())
                    .and_then(|()| body.write_all(table))
                    .map_err(Error::unusable)?;
            }
            body.write_all(&head).map_err(Error::unusable)?;
            let record = Record::new(Kind::Stream, body.as_slice()).with_deadline(self.deadline);
            return db.put(key, &Record { variant: true, ..record });
        }
        let trees =
            [self.entries.grown(db)?, self.groups.grown(db)?, self.ledger.grown(db)?, self.long_values.tree];
        let used = trees.iter().rposition(|tree| !tree.is_empty()).map_or(0, |last| last + 1);
        let record = Record::new(Kind::Stream, head.as_slice()).with_trees(trees.into_iter().take(used));
        db.put(key, &record.with_deadline(self.deadline))
    }
}

/// Takes a packed table, which starts with its length.
fn take_table<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (len, after) = rest.split_first_chunk()?;
    *rest = after;
    rest.split_off(..usize::from(u16::from_le_bytes(*len)))
}

impl Stream {
    /// The bytes of its tables, if it is tiny enough to keep them in its record.
    #[inline]
    fn packed_tables(&self) -> Option<[&[u8]; 3]> {
        let tables = [self.entries.packed()?, self.groups.packed()?, self.ledger.packed()?];
        let bytes: usize = tables.iter().map(|table| table.len()).sum();
        (bytes <= PACKED_BYTES && self.long_values.is_empty()).then_some(tables)
    }

    fn next_serial(&mut self) -> u64 {
        self.last_serial = self.last_serial.wrapping_add(1);
        self.last_serial
    }
}

/// A walk over groups or consumers, in the byte order of their names.
pub struct Walk<T> {
    cursor: Cursor,
    decode: fn(Entry) -> Result<T>,
}

impl<T> Walk<T> {
    pub fn remaining(&self) -> u64 {
        self.cursor.remaining()
    }

    pub fn next(&mut self, db: &mut Reader) -> Result<Option<T>> {
        self.cursor.next(db)?.map(self.decode).transpose()
    }
}

/// Numbers as they are stored in the tables.
fn pack<const N: usize>(numbers: [u64; N]) -> [[u8; 8]; N] {
    numbers.map(u64::to_be_bytes)
}

/// The last `N` numbers of a key or value.
fn unpack<const N: usize>(bytes: &[u8]) -> Result<[u64; N]> {
    let numbers = bytes.as_chunks().0.last_chunk().ok_or_else(malformed)?;
    Ok(numbers.map(u64::from_be_bytes))
}

fn malformed() -> Error {
    Error::damaged("a stream is malformed")
}
