//! A cluster's node logs the loss of whole slots as one command, which names no key.

use crate::error::{Error, Result};
use crate::remote::slot_of;
use crate::spill::sorter::Sorter;
use crate::store::{DbIndex, Writer};
use crate::sys::signals;
use crate::text::number::parse_int;

/// Deletes the keys of some slots from every database. `bounds` has each range's first and last slot.
pub(super) fn drop_slots(db: &mut Writer, bounds: &[&[u8]]) -> Result {
    let bounds: Option<Vec<usize>> = bounds.iter().map(|word| parse_int(word)?.try_into().ok()).collect();
    let Some((ranges, [])) = bounds.as_deref().map(<[usize]>::as_chunks) else {
        return Err(Error::fixed("its slots make no sense"));
    };
    let is_dropped = |slot| ranges.iter().any(|&[first, last]| (first..=last).contains(&slot));
    DbIndex::all().try_for_each(|index| {
        db.within(index, |db| {
            // No key may be written during a walk.
            let (all, mut doomed) = (db.key_order().prefix_range(db, b"")?, Sorter::default());
            let mut keys = db.keys_at(all);
            while let Some((name, _)) = keys.next(db)? {
                signals::check()?;
                if is_dropped(slot_of(name)) {
                    doomed.push(&[name], &[])?;
                }
            }
            doomed.drain(|name, _| db.remove(name).map(drop))
        })
    })
}
