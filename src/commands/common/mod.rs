//! Arguments and behaviour that several groups share.

pub mod expiry;
pub mod multi_pop;
pub mod random;
pub mod scan;

use std::ops::Range;

use super::prelude::*;

/// The positions from `start` to `stop`, both included and negative from the end, among `len`.
pub fn index_range(start: i64, stop: i64, len: u64) -> Range<u64> {
    let from_start = |index: i64| if index < 0 { index.saturating_add(len as i64) } else { index };
    let (start, end) = (from_start(start).max(0), from_start(stop).saturating_add(1).min(len as i64));
    if start < end { start as u64..end as u64 } else { 0..0 }
}

/// Opens the collection under the first argument, removes each of the others from it with
/// `remove`, and replies with how many were there.
pub fn remove_each<V: Value>(
    db: &mut Writer,
    args: &mut Args,
    out: &mut Replies,
    remove: fn(&mut V, &mut Writer, &[u8]) -> Result<bool>,
) -> Result {
    let key = args.word()?;
    let mut removed = 0;
    if let Some(mut collection) = V::open(db, key)? {
        for item in args.rest() {
            removed += u64::from(remove(&mut collection, db, item)?);
        }
        if removed > 0 {
            collection.save(db, key)?;
        }
    }
    out.count(removed)
}

/// The LIMIT option of SINTERCARD and ZINTERCARD; no limit is the largest number.
pub fn cardinality_limit(args: &mut Args) -> Result<u64> {
    let mut limit = 0;
    while args.flag("limit") {
        limit = args.int_in(0.., "LIMIT can't be negative")?;
    }
    args.end()?;
    Ok(if limit == 0 { u64::MAX } else { limit as u64 })
}
