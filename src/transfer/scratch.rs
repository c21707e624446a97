//! A database that lasts for one piece of work.

use crate::error::{Error, Result};
use crate::store::{Database, Intent, Writer};
use crate::sys::signals;

/// Runs `work` on an empty database in a temporary file without a name, and throws that away.
/// Transfers to and from a server pass through one, to be checked and sorted in bounded memory,
/// and an append-only file is replayed in one.
pub fn in_scratch<T>(work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    let path = tempfile::env::temp_dir().join(format!("rkv-scratch-{:032x}", fastrand::u128(..)));
    let (mut work, mut result) = (Some(work), None);
    // A new file gets its name when its first transaction commits, and this one never does.
    let ended = Database::new(path).transact(Intent::Write, |db| {
        result = work.take().map(|work| work(db));
        Err::<(), _>(Error::unusable("no longer needed"))
    });
    // A signal that came too late to stop the work must not hide how the work ended.
    let _ = signals::resume();
    result.unwrap_or_else(|| Err(ended.err().unwrap_or(Error::NeedsWriter)))
}
