//! Stores whole keys as a decoder hands them over.

use super::build::Builder;
use super::model::{Head, KeyName, Part, Sink};
use crate::error::{Error, Result};
use crate::limits::KEY_BYTES;
use crate::signals;
use crate::store::{Database, DbIndex, Intent, Millis, Writer};

#[derive(Debug, Clone, Copy, Default)]
pub struct Loading {
    /// Whether a key that exists is replaced, instead of refused.
    pub replace: bool,
    /// The database that every key goes to. The input must then hold just one.
    pub into: Option<DbIndex>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub stored: u64,
    /// Keys whose deadlines have passed. They are checked, and then neither stored nor replace any.
    pub expired: u64,
}

pub struct Loader<'d, 't> {
    db: &'d mut Writer<'t>,
    loading: Loading,
    builder: Builder,
    key: Vec<u8>,
    deadline: Option<Millis>,
    first_db: Option<DbIndex>,
    /// Whether the transaction began with no keys, so that a clash is within the input.
    was_empty: bool,
    pub tally: Tally,
}

impl<'d, 't> Loader<'d, 't> {
    pub fn new(db: &'d mut Writer<'t>, loading: Loading) -> Self {
        let was_empty = DbIndex::all().all(|index| {
            db.select(index);
            db.key_order().is_empty()
        });
        let (builder, tally) = Default::default();
        Self { db, loading, builder, key: Vec::new(), deadline: None, first_db: None, was_empty, tally }
    }

    fn has_expired(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline < self.db.now())
    }

    fn name(&self) -> KeyName<'_> {
        KeyName::of(self.db.selected(), &self.key)
    }
}

pub fn already_exists(name: KeyName) -> Error {
    Error::usage(format_args!("{name} already exists; --replace overwrites it"))
}

impl Sink for Loader<'_, '_> {
    fn begin(&mut self, head: Head) -> Result {
        signals::check()?;
        let first = *self.first_db.get_or_insert(head.db);
        if let Some(into) = self.loading.into.filter(|_| first != head.db) {
            let other = head.db;
            return Err(Error::usage(format_args!(
                "databases {first} and {other} cannot both go into database {into}; export one with -n"
            )));
        }
        self.db.select(self.loading.into.unwrap_or(head.db));
        head.key.clone_into(&mut self.key);
        self.deadline = head.deadline;
        if head.key.len() > KEY_BYTES {
            return Err(Error::usage("a key name may be 1 MiB at most"));
        }
        if !self.loading.replace && !self.has_expired() && self.db.exists(head.key)? {
            return Err(match self.was_empty {
                true => Error::usage(format_args!("{} is given twice", self.name())),
                false => already_exists(self.name()),
            });
        }
        self.builder.begin(head.kind);
        Ok(())
    }

    fn part(&mut self, part: Part) -> Result {
        self.builder.add(self.db, part)
    }

    fn end(&mut self) -> Result {
        self.builder.complete(self.db)?;
        if self.has_expired() {
            self.tally.expired += 1;
            return self.builder.discard(self.db, &self.key);
        }
        self.tally.stored += 1;
        self.builder.save(self.db, &self.key, self.deadline)
    }
}

/// Runs `work` on an empty database in a temporary file without a name, and throws that away.
/// Transfers to and from a server pass through one, to be checked and sorted in bounded memory.
pub fn in_scratch<T>(work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    let path = tempfile::env::temp_dir().join(format!("rkv-scratch-{:032x}", fastrand::u128(..)));
    let (mut work, mut result) = (Some(work), None);
    // A new file gets its name when its first transaction commits, and this one never does.
    let ended = Database::new(path).transact(Intent::Write, |db| {
        result = work.take().map(|work| work(db));
        Err::<(), _>(Error::unusable("no longer needed"))
    });
    // A signal that came too late to stop the work must not hide how the work ended.
    let _ = signals::resume();
    result.unwrap_or_else(|| Err(ended.err().unwrap_or(Error::NeedsWriter)))
}
