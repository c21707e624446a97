//! redb's backend for a file, where a wait for a lock can be interrupted.

use std::fs::File;
use std::io;
use std::ops::Bound;
use std::os::fd::{AsRawFd, RawFd};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub struct DataFile {
    inner: FileBackend,
    /// The descriptor that `inner` owns and does not lend.
    descriptor: RawFd,
}

#[derive(Clone, Copy)]
enum LockKind {
    Shared,
    Exclusive,
}

impl DataFile {
    pub fn new(file: File) -> Self {
        Self { descriptor: file.as_raw_fd(), inner: FileBackend::new(file) }
    }

    /// Takes the lock that redb's backend would, but gives up on a signal where that goes on.
    #[allow(unsafe_code)]
    fn wait(&self, kind: LockKind, start: Bound<u64>, end: Bound<u64>) -> io::Result<()> {
        let start = match start {
            Bound::Unbounded => 0,
            Bound::Included(start) => start,
            Bound::Excluded(start) => start + 1,
        };
        let len = match end {
            Bound::Unbounded => 0,
            Bound::Included(end) => end + 1 - start,
            Bound::Excluded(end) => end - start,
        };
        // SAFETY: a system call on a descriptor that is open; all zeros is a valid request.
        let status = unsafe {
            let mut request: libc::flock = std::mem::zeroed();
            request.l_type = match kind {
                LockKind::Shared => libc::F_RDLCK,
                LockKind::Exclusive => libc::F_WRLCK,
            } as _;
            (request.l_start, request.l_len) = (start as _, len as _);
            libc::fcntl(self.descriptor, libc::F_OFD_SETLKW, &request)
        };
        if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

impl StorageBackend for DataFile {
    /// Not by `stat`, for the reason that `file_status` gives.
    #[allow(unsafe_code)]
    fn len(&self) -> Result<u64, BackendError> {
        // SAFETY: a system call on a descriptor that is open, and whose position nothing uses.
        let len = unsafe { libc::lseek(self.descriptor, 0, libc::SEEK_END) };
        u64::try_from(len).map_err(|_| io::Error::last_os_error().into())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.inner.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.inner.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.inner.sync_data()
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

    /// Taking a lock that is held already costs no wait, and lets `inner` release it on closing.
    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.wait(LockKind::Exclusive, start, end)?;
        self.inner.lock_range(start, end)
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.wait(LockKind::Shared, start, end)?;
        self.inner.lock_shared_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.inner.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.inner.query_lock_range(start, end)
    }
}
