//! Stores whole keys as a decoder hands them over.

use super::unsorted::Unsorted;
use super::{Selection, Tally};
use crate::codec::build::Builder;
use crate::codec::model::{Head, KeyName, Part, Sink};
use crate::codec::omissions::{ForeignKey, Intake, Omissions};
use crate::error::{Error, Result};
use crate::limits::KEY_BYTES;
use crate::store::{DbIndex, Millis, Record, Writer};
use crate::sys::signals;
use crate::types::hash::Field;

#[derive(Debug, Clone, Copy, Default)]
pub struct Loading<'a> {
    /// Which of the input's keys are wanted.
    pub selection: Selection<'a>,
    pub on_existing: OnExisting,
    /// The database that every key goes to. The wanted keys must then come from just one.
    pub into: Option<DbIndex>,
    /// Whether keys and fields lose their deadlines, even those that have passed.
    pub drops_deadlines: bool,
}

/// What becomes of a key whose name is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnExisting {
    #[default]
    Refuse,
    Replace,
    Skip,
}

pub struct Loader<'d, 't> {
    db: &'d mut Writer<'t>,
    loading: Loading<'d>,
    builder: Builder,
    /// The latest wanted key, which is in the selected database.
    key: Vec<u8>,
    deadline: Option<Millis>,
    /// Whether the parts that are coming belong to a key that is left out.
    is_passing_over: bool,
    first_db: Option<DbIndex>,
    /// From the first key that comes out of order on, keys wait here.
    unsorted: Option<Unsorted>,
    /// Whether the transaction began with no keys, so that any key there is came from the input.
    began_empty: bool,
    tally: Tally,
}

pub fn already_exists(name: KeyName) -> Error {
    Error::usage(format_args!("{name} already exists; --replace overwrites it, and --skip-existing keeps it"))
}

impl<'d, 't> Loader<'d, 't> {
    /// Stores the keys that `decode` gives it.
    pub fn load(
        db: &'d mut Writer<'t>,
        loading: Loading<'d>,
        decode: impl FnOnce(&mut dyn Intake) -> Result,
    ) -> Result<Tally> {
        let began_empty = DbIndex::all().all(|index| {
            db.select(index);
            db.key_order().is_empty()
        });
        db.select(DbIndex::default());
        let (builder, key, deadline, is_passing_over, first_db, unsorted, tally) = Default::default();
        let mut loader = Self {
            db,
            loading,
            builder,
            key,
            deadline,
            is_passing_over,
            first_db,
            unsorted,
            began_empty,
            tally,
        };
        decode(&mut loader)?;
        if let Some(unsorted) = loader.unsorted.take() {
            let spare_key = fastrand::u128(..).to_le_bytes();
            unsorted.drain(|index, key, record| {
                loader.db.select(index);
                if !loader.may_store(key)? {
                    return free(loader.db, &spare_key, record);
                }
                loader.tally.stored += 1;
                loader.db.put(key, record)
            })?;
        }
        Ok(loader.tally)
    }

    fn has_passed(&self, deadline: Option<Millis>) -> bool {
        !self.loading.drops_deadlines && deadline.is_some_and(|deadline| deadline < self.db.now())
    }

    /// Whether `key` is free in the selected database, or may be overwritten.
    fn may_store(&mut self, key: &[u8]) -> Result<bool> {
        let name = KeyName::of(self.db.selected(), key);
        match self.loading.on_existing {
            OnExisting::Replace => Ok(true),
            _ if !self.db.exists(key)? => Ok(true),
            _ if self.began_empty => Err(Error::usage(format_args!("{name} is given twice"))),
            OnExisting::Refuse => Err(already_exists(name)),
            OnExisting::Skip => {
                self.tally.existing += 1;
                Ok(false)
            }
        }
    }
}

/// Frees the trees of a record that no key will hold, by way of a name that no key has.
fn free(db: &mut Writer, spare_key: &[u8], record: &Record<&[u8]>) -> Result {
    if record.trees.is_empty() {
        return Ok(());
    }
    db.put(spare_key, record).and_then(|()| db.remove(spare_key)).map(drop)
}

impl Intake for Loader<'_, '_> {
    fn admits(&mut self, KeyName(db, key): KeyName) -> bool {
        let selection = self.loading.selection;
        if selection.db.is_some_and(|only| only.number() as u64 != db) {
            self.tally.in_other_databases += 1;
        } else if !selection.matches(key) {
            self.tally.unmatched += 1;
        } else {
            return true;
        }
        false
    }

    fn foreign(&mut self, key: ForeignKey, omissions: &mut Omissions) -> Result {
        if self.has_passed(key.deadline) {
            self.tally.expired += 1;
            return Ok(());
        }
        omissions.unsupported_key(key.name, key.why)
    }
}

impl Sink for Loader<'_, '_> {
    fn begin(&mut self, head: Head) -> Result {
        signals::check()?;
        self.is_passing_over = !self.admits(KeyName::of(head.db, head.key));
        if self.is_passing_over {
            return Ok(());
        }
        let first = *self.first_db.get_or_insert(head.db);
        if let Some(into) = self.loading.into.filter(|_| first != head.db) {
            let other = head.db;
            return Err(Error::usage(format_args!(
                "databases {first} and {other} cannot both go into database {into}; choose one with --from-db"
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
        self.deadline = head.deadline.filter(|_| !self.loading.drops_deadlines);
        self.builder.begin(head.kind);
        let is_surely_new = order.is_gt() && self.began_empty;
        if !is_surely_new && self.unsorted.is_none() && !self.has_passed(self.deadline) {
            self.is_passing_over = !self.may_store(head.key)?;
        }
        Ok(())
    }

    fn part(&mut self, mut part: Part) -> Result {
        if self.is_passing_over {
            return Ok(());
        }
        if self.loading.drops_deadlines
            && let Part::Field(_, Field { deadline, .. }) | Part::LooseField(_, Field { deadline, .. }) =
                &mut part
        {
            *deadline = None;
        }
        self.builder.add(self.db, part)
    }

    fn end(&mut self) -> Result {
        if self.is_passing_over {
            return Ok(());
        }
        self.builder.complete(self.db)?;
        if self.has_passed(self.deadline) || self.builder.has_only_expired_fields() {
            self.tally.expired += 1;
            return self.builder.discard(self.db);
        }
        match &mut self.unsorted {
            None => {
                self.tally.stored += 1;
                self.builder.save(self.db, &self.key, self.deadline)
            }
            Some(unsorted) => match self.builder.detach(self.db)? {
                Some(record) => {
                    unsorted.push(self.db.selected(), &self.key, &record.with_deadline(self.deadline))
                }
                None => Ok(()),
            },
        }
    }
}
