//! A database file, and how one transaction runs on it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{Reader, Writer};
use crate::error::{Error, Result};
use crate::store::file::create::{NewFile, Published};
use crate::store::file::disk::{Disk, OnLoss, Spare};
use crate::store::file::patience::Patience;
use crate::store::file::turn::Turn;
use crate::store::file::waiters;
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
        self.on_snapshot(OnLoss::Refuse, self.patience(), work)
    }

    /// Like [`Self::read`], but it fails as busy where it would wait.
    pub fn peek<T>(&self, work: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        self.on_snapshot(OnLoss::Refuse, Patience::none(), work)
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
        self.naming_file(|| {
            loop {
                // Even a sure write looks first: recovering a foreign file would alter it.
                let disk = self.snapshot(OnLoss::Refuse, self.patience())?;
                let (exists, mut first) = (disk.exists(), Writer::begin(self, disk)?);
                let tried = match intent {
                    Intent::TryReading => work(&mut first),
                    Intent::Write => Err(Error::NeedsWriter),
                };
                if !(self.has_file && matches!(tried, Err(Error::NeedsWriter))) {
                    return tried.map(|value| Done { value, wrote: false });
                }
                let spare = first.into_disk().into_spare();
                signals::defer();
                let done =
                    if exists { self.on_file(spare, &mut work)? } else { self.on_new_file(&mut work)? };
                if let Some(done) = done {
                    return Ok(done);
                }
            }
        })
    }

    pub(in crate::store) fn patience(&self) -> Patience {
        Patience::new(self.timeout)
    }

    pub(in crate::store) fn naming_file<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let path = self.path.display();
        work().map_err(|error| match error {
            Error::Unusable(why) => Error::Unusable(format!("{path}: {why}")),
            Error::Busy(why) => Error::Busy(format!("{path}: {why}")),
            Error::Damaged(why) => Error::Damaged(format!("{path}: {why}")),
            Error::TooNew(what) => Error::TooNew(format!("{path}: {what}")),
            other => other,
        })
    }

    fn snapshot(&self, on_loss: OnLoss, patience: Patience) -> Result<Disk<'_>> {
        if self.has_file { Disk::for_reading(&self.path, on_loss, patience) } else { Ok(Disk::absent()) }
    }

    pub(in crate::store) fn on_snapshot<T>(
        &self,
        on_loss: OnLoss,
        patience: Patience,
        work: impl FnOnce(&mut Reader) -> Result<T>,
    ) -> Result<T> {
        self.naming_file(|| work(&mut *Writer::begin(self, self.snapshot(on_loss, patience)?)?))
    }

    /// `None` if the file has been removed or replaced meanwhile.
    fn on_file<T>(
        &self,
        mut spare: Option<Spare>,
        work: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<Option<Done<T>>> {
        // A snapshot that is held while waiting would keep redb from reusing pages.
        let turn = Turn::take(&self.path, self.patience(), || spare = None)?;
        turn.map(|turn| self.in_turn(turn, spare, work)).transpose()
    }

    /// `None` if another process made the file first.
    fn on_new_file<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<Option<Done<T>>> {
        let new_file = NewFile::beside(&self.path)?;
        // Nobody can see the new file yet, so no failure so far has left anything in doubt.
        let done =
            self.in_turn(new_file.turn(self.patience())?, None, work).map_err(|error| match error {
                Error::ReplyLost(doubt) => {
                    let cause = doubt.split_once(": ").map_or(&doubt[..], |(_, cause)| cause);
                    Error::unusable(format_args!("the new file could not be written: {cause}"))
                }
                other => other,
            })?;
        let lost_the_race = done.wrote && new_file.publish(self.patience())? == Published::TooLate;
        Ok((!lost_the_race).then_some(done))
    }

    fn in_turn<T>(
        &self,
        mut turn: Turn,
        spare: Option<Spare>,
        work: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<Done<T>> {
        let ran = Disk::for_writing(&turn, spare).and_then(|disk| {
            let mut writer = Writer::begin(self, disk)?;
            Ok((work(&mut writer)?, writer.finish()?))
        });
        match ran {
            Ok((value, Some((commit, written)))) => {
                turn.finish(Some(commit))?;
                waiters::wake(turn.file(), &written);
                Ok(Done { value, wrote: true })
            }
            // An answer or an error may rest on commits that are still being flushed.
            Ok((value, None)) => turn.finish(None).map(|()| Done { value, wrote: false }),
            Err(error) => turn.finish(None).and(Err(error)),
        }
    }
}
