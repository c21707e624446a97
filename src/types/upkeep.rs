//! What `check` and `compact` need to know about each type's values.

use crate::error::{Error, Result};
use crate::store::{Kind, Reader, Record, Sweeper, Writer, deadline_key};
use crate::types::Value;
use crate::types::bloom::Bloom;
use crate::types::hash::{Field, Hash};
use crate::types::json::Document;
use crate::types::list::List;
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;
use crate::types::stream::Stream;
use crate::types::string::Str;

/// Decodes a value, and checks its indexes and chunks against its contents.
pub fn verify_value(db: &mut Reader, record: &Record<&[u8]>) -> Result {
    let now = db.now();
    let agrees = match record.kind {
        Kind::String => Str::from_record(record, now).map(|_| true)?,
        Kind::List => List::from_record(record, now)?.verify_long_values(db).map(|_| true)?,
        Kind::Set => Set::from_record(record, now).map(|_| true)?,
        Kind::SortedSet => scores_agree(db, &SortedSet::from_record(record, now)?)?,
        Kind::Hash => {
            let hash = Hash::from_record(record, now)?;
            hash.verify_long_values(db)?;
            deadlines_agree(db, &hash, record)?
        }
        Kind::Stream => Stream::from_record(record, now)?.verify_long_values(db).map(|_| true)?,
        Kind::Bloom => Bloom::from_record(record, now).map(|_| true)?,
        Kind::Json => Document::from_record(record, now)?.is_sound(db)?,
    };
    if agrees { Ok(()) } else { Err(Error::damaged("its counts or indexes disagree with its contents")) }
}

fn scores_agree(db: &mut Reader, set: &SortedSet) -> Result<bool> {
    let mut members = set.all();
    let mut agrees = true;
    while let Some((member, score)) = members.next(db)? {
        agrees &= set.score(db, member)? == Some(score);
    }
    Ok(agrees)
}

fn deadlines_agree(db: &mut Reader, hash: &Hash, record: &Record<&[u8]>) -> Result<bool> {
    let (mut fields, by_deadline) = (hash.rows().all(), record.tree(1));
    let mut indexed = 0;
    while let Some((name, stored)) = fields.next(db)? {
        if let Some(deadline) = Field::decode(stored)?.deadline.filter(|_| !record.trees.is_empty()) {
            if by_deadline.get(db, &deadline_key(deadline, name))?.is_none() {
                return Ok(false);
            }
            indexed += 1;
        }
    }
    Ok(indexed == by_deadline.len())
}

/// Only hashes have deadlines inside, and those that ever had one are marked.
pub const SWEEPER: Sweeper =
    Sweeper { applies_to: |record| record.kind == Kind::Hash && record.variant, sweep: sweep_hash };

/// Drops the expired fields of the hash under `key`.
fn sweep_hash(db: &mut Writer, key: &[u8]) -> Result {
    let mut hash = Hash::open_or_empty(db, key)?;
    hash.sweep(db, u64::MAX)?;
    hash.save(db, key)
}
