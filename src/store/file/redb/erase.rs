//! Zeroes what redb no longer uses, where deleted values would stay readable until overwritten.

use super::header::RedbHeader;
use super::pages::bytes_in_use;
use super::part::RedbPart;
use crate::error::Result;
use crate::store::file::device::{Device, failure};
use crate::store::file::header::PAGE_BYTES;
use crate::store::file::locks;
use crate::store::file::patience::Patience;

/// The caller has the writer's turn, and redb has closed cleanly with this `header`.
pub fn erase_unused_bytes(part: &RedbPart, header: &RedbHeader, patience: Patience) -> Result {
    // Closing made a commit with the same rows as the one before it. Readers of older ones still
    // need their pages, and no new reader can join them.
    locks::wait_until_free(part, locks::readers_before(header.secondary().id()), patience)?;
    let mut in_use = bytes_in_use(part, header)?;
    in_use.sort_unstable_by_key(|used| used.start);
    let mut done = PAGE_BYTES;
    for used in in_use {
        part.erase(done..used.start).map_err(failure)?;
        done = done.max(used.end);
    }
    part.size().and_then(|len| part.erase(done..len)).map_err(failure)
}
