//! Popping from the first of several keys that has something, with or without waiting.

use std::time::Duration;

use crate::commands::Wait;
use crate::commands::prelude::*;
use crate::text::number::{Extended, parse_bound};

/// A timeout in seconds, where 0 means none.
pub fn wait(db: &Reader, timeout: &[u8]) -> Result<Wait> {
    // Redis accepts what it can read as a long double, but a double is exact enough for the value.
    let seconds = Extended::parse(timeout).and(parse_bound(timeout));
    let millis =
        (seconds.ok_or(Error::argument("ERR timeout is not a float or out of range"))? * 1000.0).ceil();
    if millis < 0.0 {
        return Err(Error::argument("ERR timeout is negative"));
    }
    if millis >= (i64::MAX - db.now()) as f64 {
        return Err(Error::argument("ERR timeout is out of range"));
    }
    Ok(Wait { timeout: (millis > 0.0).then(|| Duration::from_millis(millis as u64)), retry_args: None })
}

/// Lets `pop` reply from the first of `keys` that exists, and saves what it leaves. If none does,
/// replies nil and returns false.
pub fn from_first<V: Value>(
    db: &mut Writer,
    keys: &[&[u8]],
    out: &mut Replies,
    pop: impl FnOnce(&mut V, &mut Writer, &mut Replies, &[u8]) -> Result,
) -> Result<bool> {
    for key in keys {
        if let Some(mut collection) = V::open(db, key)? {
            pop(&mut collection, db, out, key)?;
            collection.save(db, key)?;
            return Ok(true);
        }
    }
    out.nil_array()?;
    Ok(false)
}

/// The arguments of LMPOP and ZMPOP.
pub struct MultiPop<'a, E> {
    pub keys: &'a [&'a [u8]],
    pub end: E,
    pub count: u64,
}

impl<'a, E> MultiPop<'a, E> {
    pub fn parse(args: &mut Args<'a>, end: fn(&mut Args) -> Result<E>) -> Result<Self> {
        let key_count = args.int_in(1.., "numkeys should be greater than 0")?;
        let (keys, end) = (args.words(key_count as usize)?, end(args)?);
        let count = if args.flag("count") { args.int_in(1.., "count should be greater than 0")? } else { 1 };
        args.end()?;
        Ok(Self { keys, end, count: count as u64 })
    }
}
