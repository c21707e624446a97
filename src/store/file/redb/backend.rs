//! What stands between redb and its part of the file: it limits waits for other processes' locks,
//! checks the pages that redb reads, and notes how far a commit has come.

use std::io::{self, ErrorKind};
use std::ops::{Bound, Range};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use redb::{BackendError, StorageBackend};

use super::errors::in_rkv;
use super::header::RedbHeader;
use super::pages::{self, Pages, Role};
use crate::error::{Error, Result};
use crate::store::file::device::{Device, LockKind};
use crate::store::file::locks;
use crate::store::file::patience::Patience;

/// How a write has gone, shared between the backend and the code that drives it.
#[derive(Debug, Default)]
pub struct CommitState {
    pub is_committing: AtomicBool,
    /// Whether the write that makes the commit count has been tried.
    pub may_have_committed: AtomicBool,
    pub ran_out_of_space: AtomicBool,
}

#[derive(Debug)]
pub struct Backend {
    device: Arc<dyn Device>,
    role: Role,
    patience: Patience,
    pub commit: Arc<CommitState>,
    pages: Mutex<Pages>,
    /// The locks that redb holds. The open file may have others, which outlast this backend.
    held: Mutex<Vec<Range<u64>>>,
    has_written: AtomicBool,
}

/// rkv's errors pass through redb unchanged.
fn own(error: Error) -> BackendError {
    BackendError::Other(Box::new(error))
}

fn unpoisoned<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn range(start: Bound<u64>, end: Bound<u64>) -> Range<u64> {
    let start = match start {
        Bound::Unbounded => 0,
        Bound::Included(start) => start,
        Bound::Excluded(start) => start.saturating_add(1),
    };
    match end {
        Bound::Unbounded => start..u64::MAX,
        Bound::Included(end) => start..end.saturating_add(1),
        Bound::Excluded(end) => start..end,
    }
}

impl Backend {
    pub fn new(device: Arc<dyn Device>, role: Role, patience: Patience) -> Self {
        let (commit, held, has_written) = Default::default();
        Self { device, role, patience, commit, pages: Mutex::new(Pages::new(role)), held, has_written }
    }

    fn pages(&self) -> MutexGuard<'_, Pages> {
        unpoisoned(&self.pages)
    }

    fn try_lock(&self, bytes: Range<u64>, kind: LockKind) -> Result<bool, BackendError> {
        let is_taken = locks::try_lock(&*self.device, bytes.clone(), kind).map_err(own)?;
        unpoisoned(&self.held).extend(is_taken.then_some(bytes));
        Ok(is_taken)
    }

    fn lock(&self, bytes: Range<u64>, kind: LockKind) -> Result<(), BackendError> {
        let is_committing = self.commit.is_committing.load(SeqCst);
        let patience =
            if is_committing { self.patience.after_commit() } else { self.patience.for_a_moment() };
        in_rkv(|| locks::lock(&*self.device, bytes.clone(), kind, patience)).map_err(own)?;
        unpoisoned(&self.held).push(bytes);
        Ok(())
    }

    fn read_header(&self, out: &mut [u8]) -> Result<(), BackendError> {
        self.device.fill(0, out)?;
        if let Some(header) = RedbHeader::of(out) {
            self.pages().header_read(header);
        }
        Ok(())
    }

    fn read_page(&self, offset: u64, page: &mut [u8]) -> Result<(), BackendError> {
        match self.device.fill(offset, page) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof && !self.pages().is_vital(offset) => {
                // After an error redb reads nothing more, while a blank page fails only its own rows.
                page.fill(0);
                return Ok(());
            }
            read => read?,
        }
        self.pages().check(offset, page).map_err(own)?;
        Ok(pages::disarm(page, || self.device.size())?)
    }

    /// redb's first write marks the file as needing recovery, and an error then leaves it so.
    /// Recovery needs redb's own pages, so damage there must be found first, or reads would stop too.
    fn check_own_pages(&self) -> Result<(), BackendError> {
        let next = || self.pages().take_unchecked_own();
        std::iter::from_fn(next).try_for_each(|(offset, size)| self.read_page(offset, &mut vec![0; size]))
    }

    fn write_noting_commit(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        if self.role == Role::Writer && !self.has_written.swap(true, SeqCst) {
            self.check_own_pages()?;
        }
        self.pages().written(offset, data.len());
        if offset == 0
            && RedbHeader::of(data).is_some_and(|header| self.pages().header_written(header))
            && self.commit.is_committing.load(SeqCst)
        {
            self.commit.may_have_committed.store(true, SeqCst);
        }
        self.noting_full_disk(self.device.store(offset, data))
    }

    fn noting_full_disk(&self, result: io::Result<()>) -> Result<(), BackendError> {
        use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        if result
            .as_ref()
            .is_err_and(|error| matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge))
        {
            self.commit.ran_out_of_space.store(true, SeqCst);
        }
        Ok(result?)
    }
}

impl StorageBackend for Backend {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(in_rkv(|| self.device.size())?)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        in_rkv(|| if offset == 0 { self.read_header(out) } else { self.read_page(offset, out) })
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        in_rkv(|| self.noting_full_disk(self.device.resize(len)))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.noting_full_disk(self.device.flush_data())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        in_rkv(|| self.write_noting_commit(offset, data))
    }

    fn close(&self) -> Result<(), BackendError> {
        unpoisoned(&self.held)
            .drain(..)
            .try_for_each(|bytes| locks::unlock(&*self.device, bytes))
            .map_err(own)
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.try_lock(range(start, end), LockKind::Exclusive)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.try_lock(range(start, end), LockKind::Shared)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.lock(range(start, end), LockKind::Exclusive)
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.lock(range(start, end), LockKind::Shared)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        let bytes = range(start, end);
        locks::unlock(&*self.device, bytes.clone()).map_err(own)?;
        unpoisoned(&self.held).retain(|held| *held != bytes);
        Ok(())
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        locks::is_locked(&*self.device, range(start, end)).map_err(own)
    }
}
