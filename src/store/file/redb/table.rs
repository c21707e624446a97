//! The one redb table, seen through whichever kind of transaction is open.

use std::ops::{Bound, RangeInclusive};

use redb::{AccessGuard, ReadOnlyTable, ReadableTable, TableDefinition};

use super::errors::{Guarded, closed};
use super::snapshot::OpenDatabase;
use crate::error::{Error, Result};

type Bytes = &'static [u8];

pub const DEFINITION: TableDefinition<u128, Bytes> = TableDefinition::new("rkv");

pub enum Table<'t> {
    /// There is no file yet.
    Absent,
    Snapshot {
        table: Guarded<ReadOnlyTable<u128, Bytes>>,
        _database: OpenDatabase,
    },
    Open(Guarded<redb::Table<'t, u128, Bytes>>),
    /// The snapshot was given up for a write transaction, which then failed to begin.
    Closed,
}

/// A row inside one of redb's pages.
pub struct StoredRow<'r>(AccessGuard<'r, Bytes>);

impl StoredRow<'_> {
    pub fn bytes(&self) -> &[u8] {
        self.0.value()
    }
}

fn get(table: &impl ReadableTable<u128, Bytes>, row: u128) -> Result<Option<StoredRow<'_>>> {
    // Taking the value is what panics if its bounds are damaged, so that is first done here.
    Ok(table.get(row)?.inspect(|found| _ = found.value()).map(StoredRow))
}

impl<'t> Table<'t> {
    pub fn get(&self, row: u128) -> Result<Option<StoredRow<'_>>> {
        match self {
            Self::Absent => Ok(None),
            Self::Snapshot { table, .. } => table.with(|table| get(table, row)),
            Self::Open(table) => table.with(|table| get(table, row)),
            Self::Closed => Err(closed()),
        }
    }

    /// Shows `take` the number and length of each row among `rows`, while it returns true.
    pub fn scan(
        &self,
        rows: RangeInclusive<u128>,
        from_start: bool,
        mut take: impl FnMut(u128, usize) -> bool,
    ) -> Result {
        let mut found = Guarded::new(match self {
            Self::Absent => return Ok(()),
            Self::Snapshot { table, .. } => table.with(|table| Ok(table.range(rows)?))?,
            Self::Open(table) => table.with(|table| Ok(table.range(rows)?))?,
            Self::Closed => return Err(closed()),
        });
        let mut previous = None;
        while let Some((row, len)) = found.with_mut(|found| {
            let next = if from_start { found.next() } else { found.next_back() };
            Ok(next.transpose()?.map(|(row, bytes)| (row.value(), bytes.value().len())))
        })? {
            // A damaged page can point to itself.
            if previous.replace(row).is_some_and(|previous| previous == row || (previous < row) != from_start)
            {
                return Err(Error::damaged("its rows are out of order"));
            }
            if !take(row, len) {
                break;
            }
        }
        Ok(())
    }

    fn open(&mut self) -> Result<&mut Guarded<redb::Table<'t, u128, Bytes>>> {
        match self {
            Self::Open(table) => Ok(table),
            _ => Err(closed()),
        }
    }

    /// Stores a row, or with no bytes removes it.
    pub fn set(&mut self, row: u128, bytes: &[u8]) -> Result {
        self.open()?.with_mut(|table| {
            if bytes.is_empty() { table.remove(row) } else { table.insert(row, bytes) }?;
            Ok(())
        })
    }

    pub fn remove_all(&mut self, rows: RangeInclusive<u128>) -> Result {
        self.open()?.with_mut(|table| Ok(table.retain_in(rows, |_, _| false)?))
    }

    /// Stores new rows, in order, among which no stored row lies. `encode` makes the bytes of each.
    pub fn insert_run(
        &mut self,
        rows: impl Iterator<Item = u128>,
        mut encode: impl FnMut(usize, &mut Vec<u8>),
    ) -> Result {
        let mut rows = rows.enumerate().peekable();
        let Some(&(_, first)) = rows.peek() else {
            return Ok(());
        };
        let mut cursor =
            Guarded::new(self.open()?.with_mut(|table| Ok(table.lower_bound_mut(Bound::Included(first))?))?);
        let mut bytes = Vec::new();
        for (index, row) in rows {
            encode(index, &mut bytes);
            cursor.with_mut(|cursor| Ok(cursor.insert_before(row, &bytes[..])?))?;
        }
        cursor.end(|cursor| Ok(cursor.close()?))
    }
}
