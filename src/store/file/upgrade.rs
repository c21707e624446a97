//! Giving a file of format 1 a log, and moving a log that stands beyond the end of redb's part.
//!
//! The caller has the writer's turn. Neither step touches a byte that redb uses.

use std::ops::Range;

use super::device::{Device, LockKind, failure};
use super::header::{self, LOG_BYTES, MAGIC};
use super::locks;
use super::patience::Patience;
use crate::error::Result;

/// Puts the log at the end of the file. Until the magic number changes, redb takes those bytes for
/// free space, as after any writer that died while growing the file.
pub fn add_log(device: &dyn Device) -> Result<Range<u64>> {
    let end = device.size().map_err(failure)?;
    let prepare = || {
        // In one step, since redb refuses a length that is not whole pages.
        device.resize(end + LOG_BYTES).and_then(|()| device.flush_data()).map_err(failure)?;
        let log = header::start_log(device, end)?;
        device.flush_data().map(|()| log).map_err(failure)
    };
    let log = prepare().inspect_err(|_| _ = device.resize(end))?;
    // A redb header must not reach the disk in the new layout before the magic number does.
    durably(device, || device.store(0, &MAGIC).map_err(failure)).map(|()| log)
}

/// Moves an empty log down to `start`, where redb's part now ends, and cuts off the rest.
pub fn move_log(device: &dyn Device, start: u64, patience: Patience) -> Result {
    // Readers learn where the log is while they share this lock.
    let write = || header::write_layout(device, start);
    let log =
        durably(device, || locks::holding(device, locks::REDB_HEADER, LockKind::Exclusive, patience, write))?;
    device.resize(log.end).map_err(failure)
}

/// Writes and flushes. After a failed flush the system may think the bytes clean, so they are
/// written again: the next commit builds on them, and its flush must cover them.
fn durably<T>(device: &dyn Device, write: impl Fn() -> Result<T>) -> Result<T> {
    let written = write()?;
    device.flush_data().map_err(failure).inspect_err(|_| _ = write())?;
    Ok(written)
}
