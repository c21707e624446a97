//! Streams: entries in id order, and the consumer groups that read them.
//!
//! A stream has three trees: its entries, its groups, and the ledger of what those have
//! delivered. docs/file-format.md has the bytes. A stream stays when its last entry goes.
//!
//! To rebuild a stream: start from `Stream::default()`, [`Stream::append`] the entries, set
//! [`Stream::counters`], then [`Stream::add_group`], [`Stream::add_consumer`] and
//! [`Stream::set_pending`] (in the order of [`Stream::pending_by_age`]), and save it.

mod entries;
mod groups;
mod id;
mod ledger;
mod pending;
mod progress;
mod removal;

use arrayvec::ArrayVec;

pub use entries::{EntryWalk, Fields};
pub use groups::{Consumer, ConsumerId, Group};
pub use id::{Id, Ids};
pub use pending::{Delivery, PendingWalk};
pub use progress::History;
pub use removal::{Deletion, References, Threshold};

use super::Value;
use crate::error::{Error, Result};
use crate::store::{Cursor, Entry, Kind, Millis, Reader, Record, Tree, Writer, from_msgpack};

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
    entries: Tree,
    groups: Tree,
    ledger: Tree,
}

impl Value for Stream {
    const KIND: Kind = Kind::Stream;

    fn from_record(record: &Record<&[u8]>, _: Millis) -> Result<Self> {
        if record.trees.len() > 3 {
            return Err(Error::damaged("a stream's consumers are not laid out as this rkv stores them"));
        }
        let (last_id, max_deleted_id, entries_added, last_serial) = from_msgpack(record.bytes)?;
        Ok(Self {
            deadline: record.deadline,
            counters: Counters { last_id, max_deleted_id, entries_added },
            last_serial,
            entries: record.tree(0),
            groups: record.tree(1),
            ledger: record.tree(2),
        })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        let Counters { last_id, max_deleted_id, entries_added } = self.counters;
        // Six numbers of at most nine bytes, and three array marks.
        let mut head = ArrayVec::<u8, 57>::new();
        rmp_serde::encode::write(&mut head, &(last_id, max_deleted_id, entries_added, self.last_serial))
            .map_err(Error::unusable)?;
        let trees = [self.entries, self.groups, self.ledger];
        let used = trees.iter().rposition(|tree| !tree.is_empty()).map_or(0, |last| last + 1);
        let record = Record::new(Kind::Stream, head.as_slice()).with_trees(trees.into_iter().take(used));
        db.put(key, &record.with_deadline(self.deadline))
    }
}

impl Stream {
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

/// Numbers as they are stored in the trees.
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
