//! The bytes that processes lock to keep out of each other's way, and waiting for them.
//!
//! All but the header's lie far beyond any data.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::time::Duration;

use super::device::{Device, LockKind, LockRequest};
use super::patience::{Patience, SIGNAL_CHECK};
use crate::error::{Error, Result};
use crate::sys::ticker::Ticker;

const REDB_BASE: u64 = 1 << 62;
/// redb sets the 128 bytes from here aside for its backends.
const OWN_BASE: u64 = REDB_BASE + 896;
const FLUSHING_BASE: u64 = 1 << 60;
/// Faster ticks would leave a thread no time to get back to waiting.
const SHORTEST_TICK: Duration = Duration::from_millis(1);

/// redb's: held while its header is read or written.
pub const REDB_HEADER: Range<u64> = 0..320;
/// redb's: held by the process that changes its pages. It was the only writer's lock in format 1.
pub const REDB_WRITER: Range<u64> = byte(REDB_BASE);
/// Shared by the processes that wait for [`TURN`].
pub const QUEUE: Range<u64> = byte(OWN_BASE + 104);
/// Held by the one process that may change the database.
pub const TURN: Range<u64> = byte(OWN_BASE + 105);
/// Held while the durable mark is moved.
pub const MARK: Range<u64> = byte(OWN_BASE + 106);
/// Held while a compaction needs new readers to stay away.
pub const NO_READERS: Range<u64> = byte(OWN_BASE + 107);
pub const EVERYTHING: Range<u64> = 0..u64::MAX;

const fn byte(offset: u64) -> Range<u64> {
    offset..offset + 1
}

/// redb's: a reader shares the byte of the commit that it sees. These are all before `commit`.
pub fn readers_before(commit: u64) -> Range<u64> {
    let first = REDB_BASE + 1024;
    first..first.saturating_add(commit.max(1))
}

/// Held by the writer of the log's record that ends at `end`, until that record is durable.
pub fn flushing(generation: u64, end: usize) -> Range<u64> {
    byte(FLUSHING_BASE + ((generation % (1 << 27)) << 32) + end as u64)
}

fn refusal(error: io::Error) -> Error {
    match error.raw_os_error() {
        Some(libc::ENOLCK | libc::EOPNOTSUPP | libc::EINVAL) => {
            Error::unusable("its file system does not support locks; use a local disk")
        }
        _ => Error::unusable(format_args!("cannot lock it: {error}")),
    }
}

pub fn try_lock(device: &dyn Device, bytes: Range<u64>, kind: LockKind) -> Result<bool> {
    device.lock_bytes(LockRequest::Try(kind), bytes).map_err(refusal)
}

pub fn unlock(device: &dyn Device, bytes: Range<u64>) -> Result {
    device.lock_bytes(LockRequest::Release, bytes).map(drop).map_err(refusal)
}

/// Whether another process holds any of these bytes.
pub fn is_locked(device: &dyn Device, bytes: Range<u64>) -> Result<bool> {
    device.lock_bytes(LockRequest::Probe, bytes).map_err(refusal)
}

pub fn lock(device: &dyn Device, bytes: Range<u64>, kind: LockKind, patience: Patience) -> Result {
    if try_lock(device, bytes.clone(), kind)? {
        return Ok(());
    }
    // The kernel's wait has no timeout, so a timer interrupts it. Without a timer, this polls.
    let ticker = Ticker::start(patience.left()?.clamp(SHORTEST_TICK, SIGNAL_CHECK));
    loop {
        if ticker.is_some() {
            match device.lock_bytes(LockRequest::Wait(kind), bytes.clone()) {
                Err(error) if error.kind() == ErrorKind::Interrupted => patience.check()?,
                waited => return waited.map(drop).map_err(refusal),
            }
        } else {
            patience.pause()?;
            if try_lock(device, bytes.clone(), kind)? {
                return Ok(());
            }
        }
    }
}

/// Runs `work` with these bytes locked.
pub fn holding<T>(
    device: &dyn Device,
    bytes: Range<u64>,
    kind: LockKind,
    patience: Patience,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    lock(device, bytes.clone(), kind, patience)?;
    let result = work();
    unlock(device, bytes).and(result)
}

/// Waits until no other process holds any of these bytes, without taking them.
pub fn wait_until_free(device: &dyn Device, bytes: Range<u64>, patience: Patience) -> Result {
    while is_locked(device, bytes.clone())? {
        patience.pause()?;
    }
    Ok(())
}
