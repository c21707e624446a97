//! A sliding window, kept as a list of the times of the latest calls, newest first.

use std::time::Duration;

use super::keys::{Commands, Words, to_millis};
use super::wait::{Backoff, Try, Wait};
use super::{Keys, millis, until};
use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::store::Millis;
use crate::sys::signals;
use crate::text::number::parse_int;

/// Starts each element, so that somebody's own list is never taken for a limit and trimmed.
const MARK: &str = "call at ";

pub struct Limit<'a> {
    pub key: &'a [u8],
    pub count: u32,
    pub window: Duration,
}

impl Limit<'_> {
    /// Counts a call if there is room for it, or with `wait` as soon as there is.
    pub fn admit(&self, keys: &mut Keys, wait: bool) -> Result<bool> {
        if !wait {
            return Ok(matches!(self.try_admit(keys)?, Try::Done(())));
        }
        Ok(Wait::new(keys, &[self.key], "limit").until(None, || self.try_admit(keys))?.is_some())
    }

    fn try_admit(&self, keys: &mut Keys) -> Result<Try<()>> {
        let (key, window, mut backoff) = (self.key, millis(self.window), Backoff::default());
        let last = self.count.saturating_sub(1).to_string();
        loop {
            let reads: [Words; 4] =
                [&[b"lindex", key, b"0"], &[b"lindex", key, last.as_bytes()], &[b"pttl", key], &[b"time"]];
            let [newest, oldest, left, time] = keys.read(&[key], reads)?;
            let now = to_millis(&time)?;
            // A call's time is written before its commit, which may come much later. The key's
            // deadline tells when that was, so each call corrects the one before.
            let committed = (now + left.as_int().unwrap_or(0).min(window)) - window;
            let newest = time_of(&newest)?.map(|written| written.max(committed));
            let oldest = if self.count == 1 { newest } else { time_of(&oldest)? };
            if let Some(free_at) =
                oldest.map(|oldest| oldest.saturating_add(window + 1)).filter(|&at| at > now)
            {
                return Ok(Try::Later(until(free_at, now)));
            }
            let mut writes = Commands::default();
            if let Some(newest) = newest {
                writes.add(&[b"lset", key, b"0", format!("{MARK}{newest}").as_bytes()]);
            }
            writes.add(&[b"lpush", key, format!("{MARK}{now}").as_bytes()]);
            writes.add(&[b"ltrim", key, b"0", last.as_bytes()]);
            writes.add(&[b"pexpire", key, window.to_string().as_bytes()]);
            if keys.commit(&writes)?.is_some() {
                return Ok(Try::Done(()));
            }
            signals::resume()?;
            std::thread::sleep(backoff.next_pause());
        }
    }
}

fn time_of(element: &Reply) -> Result<Option<Millis>> {
    let parse =
        |text: &[u8]| text.strip_prefix(MARK.as_bytes()).and_then(parse_int).filter(|&time| time >= 0);
    let foreign = Error::fixed("WRONGTYPE the key holds a list that is not a rate limit");
    element.as_bytes().map(|text| parse(text).ok_or(foreign)).transpose()
}
