//! redb's file backend, with a limit on how long it waits for other processes' locks.

use std::fs::File;
use std::ops::Bound;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use crate::error::{Error, Result};
use crate::signals;

/// Once a write is under way it waits at least this long for a reader to let go of the header.
const LEAST_WAIT_WHILE_WRITING: Duration = Duration::from_secs(1);
/// How soon a wait notices a deferred signal.
const SIGNAL_CHECK: Duration = Duration::from_millis(20);

/// How long a transaction may still wait for other processes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Patience {
    since: Instant,
    timeout: Duration,
}

impl Patience {
    pub fn new(timeout: Duration) -> Self {
        Self { since: Instant::now(), timeout }
    }

    /// The same timeout, counted from now.
    pub fn renewed(self) -> Self {
        Self::new(self.timeout)
    }

    /// How much longer to wait, or why not to.
    pub fn left(&self) -> Result<Duration> {
        self.timeout.checked_sub(self.since.elapsed()).filter(|left| !left.is_zero()).ok_or_else(|| {
            let seconds = self.timeout.as_secs_f64();
            Error::unusable(format_args!("busy: another process has held it for {seconds} s (see --timeout)"))
        })
    }

    /// Pauses briefly between two tries.
    pub fn pause(&self) -> Result {
        signals::check()?;
        let pause = (self.since.elapsed() / 4).clamp(Duration::from_micros(100), SIGNAL_CHECK);
        std::thread::sleep(self.left()?.min(pause));
        Ok(())
    }
}

/// How far a write has come, shared between the backend and the code that drives it.
#[derive(Debug, Default)]
pub(super) struct Progress {
    has_lock: AtomicBool,
    is_committing: AtomicBool,
    flushes: AtomicU32,
}

impl Progress {
    pub fn lock_taken(&self) {
        self.has_lock.store(true, SeqCst);
    }

    pub fn committing(&self) {
        self.is_committing.store(true, SeqCst);
    }

    pub fn flushes(&self) -> u32 {
        self.flushes.load(SeqCst)
    }
}

#[derive(Debug)]
pub(super) struct Backend {
    inner: Arc<dyn StorageBackend>,
    patience: Patience,
    progress: Arc<Progress>,
}

type Range = (Bound<u64>, Bound<u64>);
type LockFn<T> = fn(&dyn StorageBackend, Range) -> Result<T, BackendError>;

impl Backend {
    pub fn new(file: File, patience: Patience) -> Self {
        Self::over(FileBackend::new(file), patience)
    }

    pub fn over(inner: impl StorageBackend, patience: Patience) -> Self {
        Self { inner: Arc::new(inner), patience, progress: Arc::default() }
    }

    pub fn progress(&self) -> Arc<Progress> {
        Arc::clone(&self.progress)
    }

    /// The kernel's wait has no timeout but wakes at once, so it runs on a thread that can be
    /// left behind.
    fn lock(&self, range: Range, attempt: LockFn<bool>, wait: LockFn<()>) -> Result<(), BackendError> {
        if attempt(&*self.inner, range)? {
            return Ok(());
        }
        let own = |error: Error| BackendError::Other(Box::new(error));
        let patience = match self.progress.has_lock.load(SeqCst) {
            true => Patience::new(self.patience.timeout.max(LEAST_WAIT_WHILE_WRITING)),
            false => self.patience,
        };
        patience.left().map_err(own)?;
        // Without a buffer, the lock is either handed over or known to be unwanted.
        let (sender, receiver) = mpsc::sync_channel(0);
        let inner = Arc::clone(&self.inner);
        std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
            if let Err(mpsc::SendError(Ok(()))) = sender.send(wait(&*inner, range)) {
                let _ = inner.unlock_range(range.0, range.1);
            }
        })?;
        loop {
            if let Ok(locked) = receiver.recv_timeout(patience.left().map_err(own)?.min(SIGNAL_CHECK)) {
                return locked;
            }
            if !self.progress.is_committing.load(SeqCst) {
                signals::check().map_err(own)?;
            }
        }
    }
}

impl StorageBackend for Backend {
    fn len(&self) -> Result<u64, BackendError> {
        self.inner.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.inner.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.inner.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.inner.sync_data()?;
        self.progress.flushes.fetch_add(1, SeqCst);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.inner.write(offset, data)
    }

    fn close(&self) -> Result<(), BackendError> {
        self.inner.close()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.inner.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.inner.try_lock_shared_range(start, end)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.lock(
            (start, end),
            |file, at| file.try_lock_range(at.0, at.1),
            |file, at| file.lock_range(at.0, at.1),
        )
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.lock(
            (start, end),
            |file, at| file.try_lock_shared_range(at.0, at.1),
            |file, at| file.lock_shared_range(at.0, at.1),
        )
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.inner.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.inner.query_lock_range(start, end)
    }
}
