//! Stores whole keys as a decoder hands them over.

use super::unsorted::Unsorted;
use crate::codec::build::Builder;
use crate::codec::model::{Head, KeyName, Part, Sink};
use crate::error::{Error, Result};
use crate::limits::KEY_BYTES;
use crate::store::{Database, DbIndex, Intent, Millis, Writer};
use crate::sys::signals;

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
    /// The latest key, which is in the selected database.
    key: Vec<u8>,
    deadline: Option<Millis>,
    first_db: Option<DbIndex>,
    /// From the first key that comes out of order on, keys wait here.
    unsorted: Option<Unsorted>,
    clash: Clash,
    tally: Tally,
}

/// What it means that a key is there already.
#[derive(Clone, Copy)]
enum Clash {
    Replace,
    Exists,
    /// The transaction began with no keys.
    GivenTwice,
}

impl Clash {
    fn check(self, db: &mut Writer, key: &[u8]) -> Result {
        let name = KeyName::of(db.selected(), key);
        match self {
            Self::Exists if db.exists(key)? => Err(already_exists(name)),
            Self::GivenTwice if db.exists(key)? => Err(Error::usage(format_args!("{name} is given twice"))),
            _ => Ok(()),
        }
    }
}

pub fn already_exists(name: KeyName) -> Error {
    Error::usage(format_args!("{name} already exists; --replace overwrites it"))
}

impl<'d, 't> Loader<'d, 't> {
    /// Stores the keys that `decode` gives it.
    pub fn load(
        db: &'d mut Writer<'t>,
        loading: Loading,
        decode: impl FnOnce(&mut dyn Sink) -> Result,
    ) -> Result<Tally> {
        let is_empty = DbIndex::all().all(|index| {
            db.select(index);
            db.key_order().is_empty()
        });
        let clash = match (loading.replace, is_empty) {
            (true, _) => Clash::Replace,
            (false, false) => Clash::Exists,
            (false, true) => Clash::GivenTwice,
        };
        db.select(DbIndex::default());
        let (builder, key, tally) = Default::default();
        let mut loader =
            Self { db, loading, builder, key, deadline: None, first_db: None, unsorted: None, clash, tally };
        decode(&mut loader)?;
        if let Some(unsorted) = loader.unsorted {
            unsorted.drain(loader.db, |db, key, record| {
                clash.check(db, key).and_then(|()| db.put(key, record))
            })?;
        }
        Ok(loader.tally)
    }

    fn has_expired(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline < self.db.now())
    }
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
        if head.key.len() > KEY_BYTES {
            return Err(Error::usage("a key name may be 1 MiB at most"));
        }
        let index = self.loading.into.unwrap_or(head.db);
        let order = (index, head.key).cmp(&(self.db.selected(), &self.key));
        if self.unsorted.is_none() && order.is_lt() {
            self.unsorted = Some(Unsorted::default());
        }
        self.db.select(index);
        head.key.clone_into(&mut self.key);
        self.deadline = head.deadline;
        self.builder.begin(head.kind);
        let is_surely_new = order.is_gt() && matches!(self.clash, Clash::GivenTwice);
        if is_surely_new || self.unsorted.is_some() || self.has_expired() {
            return Ok(());
        }
        self.clash.check(self.db, head.key)
    }

    fn part(&mut self, part: Part) -> Result {
        self.builder.add(self.db, part)
    }

    fn end(&mut self) -> Result {
        self.builder.complete(self.db)?;
        if self.has_expired() || self.builder.has_only_expired_fields() {
            self.tally.expired += 1;
            return self.builder.discard(self.db);
        }
        self.tally.stored += 1;
        match &mut self.unsorted {
            None => self.builder.save(self.db, &self.key, self.deadline),
            Some(unsorted) => match self.builder.detach(self.db)? {
                Some(record) => {
                    unsorted.push(self.db.selected(), &self.key, &record.with_deadline(self.deadline))
                }
                None => Ok(()),
            },
        }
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
