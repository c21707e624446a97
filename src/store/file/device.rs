//! All that the store asks of an open file. The tests of power cuts put a recorder in between.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::error::Error;

const ZEROING_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockKind {
    Shared,
    Exclusive,
}

/// What to do about a range of bytes. A lock belongs to the open file, and ends when that closes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockRequest {
    /// Answers whether the lock was taken.
    Try(LockKind),
    /// Waits until the lock is taken or a signal arrives.
    Wait(LockKind),
    Release,
    /// Answers whether another open file holds any of the bytes.
    Probe,
}

pub trait Device: Debug + Send + Sync {
    fn size(&self) -> io::Result<u64>;
    fn resize(&self, len: u64) -> io::Result<()>;
    /// Fills `out`, or as much of it as lies before the end, and says how much that was.
    fn read_up_to(&self, offset: u64, out: &mut [u8]) -> io::Result<usize>;
    fn store(&self, offset: u64, data: &[u8]) -> io::Result<()>;
    /// Makes every earlier write, by any process, outlast a power cut.
    fn flush_data(&self) -> io::Result<()>;
    /// A range that ends at `u64::MAX` has no end.
    fn lock_bytes(&self, request: LockRequest, bytes: Range<u64>) -> io::Result<bool>;

    fn fill(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        if self.read_up_to(offset, out)? == out.len() { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
    }

    /// Writes real zeros, so that the file system has the space in place for later writes.
    fn store_zeros(&self, bytes: Range<u64>) -> io::Result<()> {
        let zeros = vec![0; ZEROING_BYTES.min(bytes.end.saturating_sub(bytes.start)) as usize];
        pieces(bytes).try_for_each(|(offset, len)| self.store(offset, &zeros[..len]))
    }

    /// Zeroes these bytes, without writing where all are zero already.
    fn erase(&self, bytes: Range<u64>) -> io::Result<()> {
        pieces(bytes).try_for_each(|(offset, len)| {
            let mut piece = vec![0; len];
            self.read_up_to(offset, &mut piece)?;
            let is_set = |byte: &u8| *byte != 0;
            match (piece.iter().position(is_set), piece.iter().rposition(is_set)) {
                (Some(first), Some(last)) => {
                    self.store_zeros(offset + first as u64..offset + last as u64 + 1)
                }
                _ => Ok(()),
            }
        })
    }
}

fn pieces(bytes: Range<u64>) -> impl Iterator<Item = (u64, usize)> {
    let end = bytes.end;
    bytes
        .step_by(ZEROING_BYTES as usize)
        .map(move |offset| (offset, ZEROING_BYTES.min(end - offset) as usize))
}

pub fn device_for(file: &Arc<File>) -> Arc<dyn Device> {
    #[cfg(test)]
    if let Some(recorded) = super::recorder::device_for(file) {
        return recorded;
    }
    file.clone()
}

pub fn cut_short() -> Error {
    Error::damaged("the file is cut short")
}

/// For an error that came after the write that may have made a commit count.
pub fn commit_in_doubt(error: Error) -> Error {
    Error::ReplyLost(format!("the write may have been committed: {error}"))
}

pub fn failure(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::UnexpectedEof => cut_short(),
        ErrorKind::InvalidData => Error::damaged(error),
        _ => error.downcast().unwrap_or_else(Error::unusable),
    }
}

/// For a reader's flush: read-only media have nothing to flush, and some say so.
pub fn unless_read_only(flushed: io::Result<()>) -> io::Result<()> {
    match flushed {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EROFS | libc::EINVAL)) => Ok(()),
        flushed => flushed,
    }
}

impl Device for File {
    /// Not by `stat`, for the reason that `file_status` gives.
    fn size(&self) -> io::Result<u64> {
        Ok(rustix::fs::seek(self, rustix::fs::SeekFrom::End(0))?)
    }

    fn resize(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    fn read_up_to(&self, offset: u64, out: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < out.len() {
            match self.read_at(&mut out[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(read) => filled += read,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }

    fn store(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.write_all_at(data, offset)
    }

    fn flush_data(&self) -> io::Result<()> {
        self.sync_data()
    }

    fn lock_bytes(&self, request: LockRequest, bytes: Range<u64>) -> io::Result<bool> {
        let type_of = |kind| if kind == LockKind::Shared { libc::F_RDLCK } else { libc::F_WRLCK };
        let (command, lock_type) = match request {
            LockRequest::Try(kind) => (libc::F_OFD_SETLK, type_of(kind)),
            LockRequest::Wait(kind) => (libc::F_OFD_SETLKW, type_of(kind)),
            LockRequest::Release => (libc::F_OFD_SETLK, libc::F_UNLCK),
            LockRequest::Probe => (libc::F_OFD_GETLK, libc::F_WRLCK),
        };
        match (request, lock_call(self, command, lock_type as _, &bytes)) {
            (LockRequest::Probe, Ok(found)) => Ok(found.l_type != libc::F_UNLCK as libc::c_short),
            (LockRequest::Try(_), Err(error))
                if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) =>
            {
                Ok(false)
            }
            (_, answer) => answer.map(|_| true),
        }
    }
}

/// Returns the request as the kernel leaves it. rustix has no call for the locks that belong to an
/// open file rather than to a process.
#[allow(unsafe_code)]
pub(super) fn lock_call(
    file: &File,
    command: libc::c_int,
    lock_type: libc::c_short,
    bytes: &Range<u64>,
) -> io::Result<libc::flock> {
    let len = if bytes.end == u64::MAX { 0 } else { bytes.end - bytes.start };
    // SAFETY: a system call on a descriptor that is open; all zeros is a valid request.
    let (status, answer) = unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        (lock.l_type, lock.l_start, lock.l_len) = (lock_type, bytes.start as _, len as _);
        (libc::fcntl(file.as_raw_fd(), command, &mut lock), lock)
    };
    if status == -1 { Err(io::Error::last_os_error()) } else { Ok(answer) }
}
