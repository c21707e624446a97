//! The one redb table, seen through whichever kind of transaction is open.

use std::panic::{AssertUnwindSafe, catch_unwind};

use redb::{AccessGuard, ReadOnlyTable, ReadableTable, Table, TableDefinition};

use crate::error::{Error, Result};

pub(super) const TABLE: TableDefinition<u128, &[u8]> = TableDefinition::new("rkv");

pub(super) enum Disk<'t> {
    /// There is no file yet.
    Absent,
    Snapshot(ReadOnlyTable<u128, &'static [u8]>),
    Open(Table<'t, u128, &'static [u8]>),
}

impl<'t> Disk<'t> {
    pub fn get(&self, row: u128) -> Result<Option<AccessGuard<'_, &'static [u8]>>> {
        Ok(match self {
            Self::Absent => None,
            // The rows on other pages stay readable.
            Self::Snapshot(table) => catching_damage(|| Ok(table.get(row)?))?,
            Self::Open(table) => table.get(row)?,
        })
    }

    /// The bytes of every row, without redb's own and its free space.
    pub fn stored_bytes(&self) -> Result<u64> {
        match self {
            Self::Absent => Ok(0),
            Self::Snapshot(table) => sum_of_rows(table),
            Self::Open(table) => sum_of_rows(table),
        }
    }

    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Open(_))
    }

    pub fn table(&mut self) -> Result<&mut Table<'t, u128, &'static [u8]>> {
        match self {
            Self::Open(table) => Ok(table),
            _ => Err(Error::NeedsWriter),
        }
    }
}

/// redb panics on a page that makes no sense.
pub(super) fn catching_damage<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = IS_CATCHING.replace(true);
    let caught = catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(outer);
    caught.unwrap_or_else(|_| Err(Error::damaged("a page cannot be read")))
}

thread_local! {
    static IS_CATCHING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Whether a panic on this thread would now be reported as damage to the file.
pub fn is_catching_panics() -> bool {
    IS_CATCHING.get()
}

/// redb's own statistics would overflow the stack on a damaged page that points to itself.
fn sum_of_rows(table: &impl ReadableTable<u128, &'static [u8]>) -> Result<u64> {
    let (mut sum, mut previous) = (0, None);
    for row in table.iter()? {
        let (number, bytes) = row?;
        if previous.replace(number.value()) >= Some(number.value()) {
            return Err(Error::damaged("its rows are out of order"));
        }
        sum += (size_of::<u128>() + bytes.value().len()) as u64;
    }
    Ok(sum)
}

impl From<redb::Error> for Error {
    fn from(error: redb::Error) -> Self {
        use std::io::ErrorKind::{InvalidData, UnexpectedEof};

        use redb::Error::*;
        match error {
            Corrupted(detail) => Self::Damaged(detail),
            // rkv's backend reports timeouts and signals this way.
            Backend(inner) => inner.downcast().map_or_else(Self::unusable, |own| *own),
            Io(error) if error.kind() == UnexpectedEof => Self::damaged("the file is cut short"),
            Io(error) if error.kind() == InvalidData => Self::damaged(error),
            Io(error) => Self::unusable(error),
            Unsupported => Self::unusable("its file system does not support locks; use a local disk"),
            DatabaseAlreadyOpen | LockProtocolMismatch => {
                Self::unusable("another program has it open and does not share it")
            }
            TableDoesNotExist(_) | TableTypeMismatch(_) | TableIsMultimap(_) | UpgradeRequired(_) => {
                Self::unusable("not an rkv database: it is another program's redb file, or damaged")
            }
            TypeDefinitionChanged(_) => Self::damaged(error),
            other => Self::unusable(other),
        }
    }
}

macro_rules! through_redb_error {
    ($($specific:ident),*) => {$(
        impl From<redb::$specific> for Error {
            fn from(error: redb::$specific) -> Self {
                redb::Error::from(error).into()
            }
        }
    )*};
}

through_redb_error!(StorageError, TableError, DatabaseError, TransactionError, CommitError, CursorError);
