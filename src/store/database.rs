//! A database file, and how one transaction runs on it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::backend::{Backend, Patience, Role};
use super::create::{NewFile, Published};
use super::disk::{Disk, TABLE, catching_damage};
use super::keyspace::{Reader, Writer};
use super::manifest::Manifest;
use super::open::{Snapshot, builder, open_to_write};
use crate::error::{Error, Result};
use crate::sys::signals;

/// The source of the time, in Unix microseconds.
#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> i64 + Send + Sync>);

impl Clock {
    pub fn new(now_micros: impl Fn() -> i64 + Send + Sync + 'static) -> Self {
        Self(Arc::new(now_micros))
    }

    pub fn wall() -> Self {
        Self::new(|| SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64)
    }

    pub fn now_micros(&self) -> i64 {
        self.0()
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Clock")
    }
}

/// The name of a file and how to use it. The file is open only during a transaction.
#[derive(Debug, Clone)]
pub struct Database {
    pub path: PathBuf,
    /// False for [`Self::empty`], whose path means nothing.
    pub has_file: bool,
    /// How long a transaction may wait for other processes.
    pub timeout: Duration,
    pub clock: Clock,
    /// The most that the write buffer may grow to.
    pub buffer_bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// Run on a snapshot first, and take the writer's lock only if the work changes something.
    /// Reads, refused writes and errors then wait for nobody and flush nothing.
    TryReading,
    /// Take the writer's lock from the start.
    Write,
}

/// The result of a transaction.
#[derive(Debug)]
pub struct Done<T> {
    pub value: T,
    /// Whether a change was committed.
    pub wrote: bool,
}

impl Database {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            has_file: true,
            timeout: Self::DEFAULT_TIMEOUT,
            clock: Clock::wall(),
            buffer_bytes: 96 << 20,
        }
    }

    /// A database with no keys and no file. A change to it fails with [`Error::NeedsWriter`].
    pub fn empty() -> Self {
        Self { has_file: false, ..Self::new("") }
    }

    /// Runs `work` once, on a snapshot.
    pub fn read<T>(&self, work: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        self.guarded(|patience| {
            self.on_snapshot(&Snapshot::open(&self.path, Role::Reader, patience)?, |db| work(db))
        })
    }

    /// Like [`Self::read`], but it fails as busy where it would wait.
    pub fn peek<T>(&self, work: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        Self { timeout: Duration::ZERO, ..self.clone() }.read(work)
    }

    /// Runs `work` as one transaction, and commits if it succeeds and has changed something.
    /// `work` may be started again, and only its last run counts.
    ///
    /// A transaction that takes the writer's lock leaves signals deferred, so that its caller
    /// can deliver the reply first and then call [`signals::resume`].
    pub fn transact<T>(
        &self,
        intent: Intent,
        mut work: impl FnMut(&mut Writer) -> Result<T>,
    ) -> Result<Done<T>> {
        if !self.has_file {
            let value = work(&mut Writer::begin(self, Disk::Absent, Manifest::new()))?;
            return Ok(Done { value, wrote: false });
        }
        self.guarded(|patience| {
            loop {
                // Even a sure write looks first: a writable open would alter a foreign file.
                let snapshot = Snapshot::open(&self.path, Role::Reader, patience)?;
                let tried = self.on_snapshot(&snapshot, |db| match intent {
                    Intent::TryReading => work(db),
                    Intent::Write => Err(Error::NeedsWriter),
                });
                if !matches!(tried, Err(Error::NeedsWriter)) {
                    return tried.map(|value| Done { value, wrote: false });
                }
                let exists = snapshot.exists();
                drop(snapshot);
                signals::defer();
                // The time that the first run took was not spent waiting.
                let patience = patience.renewed();
                let done = match exists {
                    true => self.on_file(patience, &mut work)?,
                    false => self.on_new_file(patience, &mut work)?,
                };
                if let Some(done) = done {
                    return Ok(done);
                }
            }
        })
    }

    /// Names the file in errors, and turns redb's panics on damaged pages into one.
    pub(super) fn guarded<T>(&self, work: impl FnOnce(Patience) -> Result<T>) -> Result<T> {
        let path = self.path.display();
        catching_damage(|| work(Patience::new(self.timeout))).map_err(|error| match error {
            Error::Unusable(why) => Error::Unusable(format!("{path}: {why}")),
            Error::Busy(why) => Error::Busy(format!("{path}: {why}")),
            Error::Damaged(why) => Error::Damaged(format!("{path}: {why}")),
            other => other,
        })
    }

    fn on_snapshot<T>(&self, snapshot: &Snapshot, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let (disk, manifest) = snapshot.begin()?;
        work(&mut Writer::begin(self, disk, manifest))
    }

    /// `None` if the file has been removed or replaced meanwhile.
    fn on_file<T>(
        &self,
        patience: Patience,
        work: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<Option<Done<T>>> {
        let Some(backend) = open_to_write(&self.path, patience)? else {
            return Ok(None);
        };
        let progress = backend.progress();
        match self.write_through(backend, None, work) {
            Err(_) if progress.was_replaced() => Ok(None),
            Err(error) if progress.ran_out_of_space() => {
                let _ = catching_damage(|| self.give_back_space());
                Err(error)
            }
            done => done.map(Some),
        }
    }

    /// A write that filled the disk leaves its pages in the file. A clean close cuts them off.
    fn give_back_space(&self) -> Result {
        if let Some(backend) = open_to_write(&self.path, Patience::new(Duration::ZERO))? {
            builder().create_with_backend(backend)?.close()?;
        }
        Ok(())
    }

    /// `None` if another process made the file first.
    fn on_new_file<T>(
        &self,
        patience: Patience,
        work: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<Option<Done<T>>> {
        let new_file = NewFile::beside(&self.path)?;
        let done = self.write_through(new_file.backend(patience)?, Some(Manifest::new()), work);
        // Nobody can see the new file yet, so no failure so far has left anything in doubt.
        let done = done.map_err(|error| match error {
            Error::ReplyLost(_) => Error::unusable("the new file could not be written"),
            other => other,
        })?;
        let lost_the_race = done.wrote && new_file.publish(patience)? == Published::TooLate;
        Ok((!lost_the_race).then_some(done))
    }

    /// One write transaction, from open to close. A new file has no manifest to load yet.
    pub(super) fn write_through<T>(
        &self,
        backend: Backend,
        new_manifest: Option<Manifest>,
        work: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<Done<T>> {
        let progress = backend.progress();
        progress.keep_turn(true);
        let database = builder().create_with_backend(backend)?;
        progress.keep_turn(false);
        let mut written = None;
        let done = catching_damage(|| {
            let transaction = database.begin_write()?;
            let disk = Disk::Open(transaction.open_table(TABLE)?);
            let manifest = new_manifest.map_or_else(|| Manifest::load(&disk), Ok)?;
            let mut writer = Writer::begin(self, disk, manifest);
            let value = work(&mut writer)?;
            written = writer.finish()?;
            let wrote = written.is_some();
            if wrote {
                progress.committing();
                transaction.commit()?;
            }
            Ok(Done { value, wrote })
        });
        let done = done.map_err(|error| match progress.may_have_committed() {
            true => Error::ReplyLost(format!("the write may have been committed: {error}")),
            false => error,
        });
        // Whatever closing runs into, the outcome stands, and the next writer recovers the file.
        let _ = catching_damage(|| Ok(database.close()));
        if let (Some(written), Ok(file)) = (written, std::fs::File::open(&self.path)) {
            super::waiters::wake(&file, &written);
        }
        done
    }
}

#[cfg(test)]
#[path = "power_cut/mod.rs"]
mod power_cut;
