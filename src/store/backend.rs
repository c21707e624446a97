//! What stands between redb and the file: it limits waits for other processes' locks, checks
//! the pages that redb reads, and notes how far a commit has come.

mod file;
pub(super) mod header;
mod pages;
mod patience;

use std::fs::File;
use std::io::ErrorKind;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use redb::{BackendError, StorageBackend};

pub(super) use self::file::DataFile;
use self::header::{Header, QUEUE_BYTE, WRITER_BYTE};
use self::pages::Pages;
pub(super) use self::pages::Role;
pub(super) use self::patience::Patience;
use self::patience::SIGNAL_CHECK;
use super::file_status::FileStatus;
use crate::error::{Error, Result};
use crate::sys::signals;
use crate::sys::ticker::Ticker;

/// A writer that has its turn waits at least this long for a reader to let go of the header.
const LEAST_WAIT_WHILE_WRITING: Duration = Duration::from_secs(1);
/// Faster ticks would leave a thread no time to get back to waiting.
const SHORTEST_TICK: Duration = Duration::from_millis(1);

/// How a write has gone, shared between the backend and the code that drives it.
#[derive(Debug, Default)]
pub(super) struct CommitState {
    is_committing: AtomicBool,
    may_have_committed: AtomicBool,
    ran_out_of_space: AtomicBool,
    was_replaced: AtomicBool,
    keeps_turn: AtomicBool,
}

impl CommitState {
    pub fn committing(&self) {
        self.is_committing.store(true, SeqCst);
    }

    /// Whether the write that makes the commit count has been tried.
    pub fn may_have_committed(&self) -> bool {
        self.may_have_committed.load(SeqCst)
    }

    /// redb lets go of the writer's lock after opening and takes it again to begin. While this is
    /// set the lock is kept, which spares a second wait in the queue.
    pub fn keep_turn(&self, keep: bool) {
        self.keeps_turn.store(keep, SeqCst);
    }

    pub fn ran_out_of_space(&self) -> bool {
        self.ran_out_of_space.load(SeqCst)
    }

    /// Whether the file was removed, replaced or emptied before the writer had its turn.
    pub fn was_replaced(&self) -> bool {
        self.was_replaced.load(SeqCst)
    }
}

#[derive(Debug)]
pub(super) struct Backend {
    inner: Box<dyn StorageBackend>,
    role: Role,
    patience: Patience,
    progress: Arc<CommitState>,
    pages: Mutex<Pages>,
    /// The name that must still lead to this file when a writer's turn comes.
    name: Option<(PathBuf, FileStatus)>,
    has_written: AtomicBool,
}

type Range = (Bound<u64>, Bound<u64>);
type LockFn<T> = fn(&dyn StorageBackend, Range) -> Result<T, BackendError>;

const QUEUE: Range = (QUEUE_BYTE, QUEUE_BYTE);
const TRY_EXCLUSIVE: LockFn<bool> = |file, at| file.try_lock_range(at.0, at.1);
const TRY_SHARED: LockFn<bool> = |file, at| file.try_lock_shared_range(at.0, at.1);

/// rkv's errors pass through redb unchanged.
fn own(error: Error) -> BackendError {
    BackendError::Other(Box::new(error))
}

fn is_io<T>(result: &Result<T, BackendError>, kinds: &[ErrorKind]) -> bool {
    matches!(result, Err(BackendError::Io(error)) if kinds.contains(&error.kind()))
}

impl Backend {
    pub fn over(inner: impl StorageBackend, role: Role, patience: Patience) -> Self {
        Self {
            inner: Box::new(inner),
            role,
            patience,
            progress: Arc::default(),
            pages: Mutex::new(Pages::new(role)),
            name: None,
            has_written: AtomicBool::new(false),
        }
    }

    pub fn for_writing(file: File, patience: Patience) -> Self {
        Self::over(DataFile::new(file), Role::Writer, patience)
    }

    /// Refuses to write unless `path` still leads to the file that has this `status`.
    pub fn named(self, path: &Path, status: FileStatus) -> Self {
        Self { name: Some((path.to_owned(), status)), ..self }
    }

    pub fn progress(&self) -> Arc<CommitState> {
        Arc::clone(&self.progress)
    }

    fn pages(&self) -> MutexGuard<'_, Pages> {
        self.pages.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn try_lock(&self, range: Range, attempt: LockFn<bool>) -> Result<bool, BackendError> {
        attempt(&*self.inner, range).map_err(|error| match error {
            BackendError::Io(error) if error.raw_os_error() == Some(libc::ENOLCK) => {
                BackendError::Unsupported
            }
            other => other,
        })
    }

    fn lock(&self, range: Range, attempt: LockFn<bool>, wait: LockFn<()>) -> Result<(), BackendError> {
        let is_turn = range.0 == WRITER_BYTE;
        if !self.try_lock(range, attempt)? {
            let is_midway = self.role == Role::Writer && !is_turn;
            let patience =
                if is_midway { self.patience.at_least(LEAST_WAIT_WHILE_WRITING) } else { self.patience };
            let is_queued = is_turn && self.try_lock(QUEUE, TRY_SHARED)?;
            let waited = self.wait_for(range, attempt, wait, patience);
            if is_queued {
                self.inner.unlock_range(QUEUE.0, QUEUE.1)?;
            }
            waited?;
        }
        if is_turn && self.has_lost_its_name() {
            self.progress.was_replaced.store(true, SeqCst);
            return Err(own(Error::unusable("it was removed or replaced while rkv waited for it")));
        }
        Ok(())
    }

    fn wait_for(
        &self,
        range: Range,
        attempt: LockFn<bool>,
        wait: LockFn<()>,
        patience: Patience,
    ) -> Result<(), BackendError> {
        let ticker = Ticker::start(patience.left().map_err(own)?.clamp(SHORTEST_TICK, SIGNAL_CHECK));
        loop {
            if ticker.is_some() {
                let waited = wait(&*self.inner, range);
                if !is_io(&waited, &[ErrorKind::Interrupted]) {
                    return waited;
                }
            } else {
                std::thread::sleep(patience.next_pause());
                if self.try_lock(range, attempt)? {
                    return Ok(());
                }
            }
            patience.left().map_err(own)?;
            if !self.progress.is_committing.load(SeqCst) {
                signals::check().map_err(own)?;
            }
        }
    }

    fn has_lost_its_name(&self) -> bool {
        self.name.as_ref().is_some_and(|(path, opened)| {
            !FileStatus::at(path).is_ok_and(|now| {
                let was_emptied = now.len == 0 && opened.len > 0;
                now.identity == opened.identity && !was_emptied
            })
        })
    }

    fn read_header(&self, out: &mut [u8]) -> Result<(), BackendError> {
        self.inner.read(0, out)?;
        if let Some(header) = Header::of(out) {
            self.pages().header_read(header);
        }
        Ok(())
    }

    fn read_page(&self, offset: u64, page: &mut [u8]) -> Result<(), BackendError> {
        let read = self.inner.read(offset, page);
        if is_io(&read, &[ErrorKind::UnexpectedEof]) && !self.pages().is_vital(offset) {
            // After an error redb reads nothing more, while a blank page fails only its own rows.
            page.fill(0);
            return Ok(());
        }
        read?;
        self.pages().check(offset, page).map_err(own)?;
        pages::disarm(page, || self.inner.len())
    }

    /// redb's first write marks the file as needing recovery, and an error then leaves it so.
    /// Recovery needs redb's own pages, so damage there must be found first, or reads would stop too.
    fn check_own_pages(&self) -> Result<(), BackendError> {
        let next = || self.pages().take_unchecked_own();
        std::iter::from_fn(next).try_for_each(|(offset, size)| self.read_page(offset, &mut vec![0; size]))
    }

    fn noting_full_disk(&self, result: Result<(), BackendError>) -> Result<(), BackendError> {
        if is_io(&result, &[ErrorKind::StorageFull, ErrorKind::QuotaExceeded, ErrorKind::FileTooLarge]) {
            self.progress.ran_out_of_space.store(true, SeqCst);
        }
        result
    }
}

impl StorageBackend for Backend {
    fn len(&self) -> Result<u64, BackendError> {
        self.inner.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        if offset == 0 { self.read_header(out) } else { self.read_page(offset, out) }
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.noting_full_disk(self.inner.set_len(len))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.noting_full_disk(self.inner.sync_data())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        if self.role == Role::Writer && !self.has_written.swap(true, SeqCst) {
            self.check_own_pages()?;
        }
        self.pages().written(offset, data.len());
        if offset == 0
            && Header::of(data).is_some_and(|header| self.pages().header_written(header))
            && self.progress.is_committing.load(SeqCst)
        {
            self.progress.may_have_committed.store(true, SeqCst);
        }
        self.noting_full_disk(self.inner.write(offset, data))
    }

    fn close(&self) -> Result<(), BackendError> {
        self.inner.close()
    }

    /// redb tidies up on closing if it can have the writer's lock at once, and otherwise leaves
    /// that to whoever has it. Here that try does not jump the queue, so only the last writer tidies.
    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        let has_queue = start == WRITER_BYTE && self.inner.query_lock_range(QUEUE.0, QUEUE.1)?;
        Ok(!has_queue && self.try_lock((start, end), TRY_EXCLUSIVE)?)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.try_lock((start, end), TRY_SHARED)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.lock((start, end), TRY_EXCLUSIVE, |file, at| file.lock_range(at.0, at.1))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.lock((start, end), TRY_SHARED, |file, at| file.lock_shared_range(at.0, at.1))
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        if start == WRITER_BYTE && self.progress.keeps_turn.load(SeqCst) {
            return Ok(());
        }
        self.inner.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.inner.query_lock_range(start, end)
    }
}
