//! Items that have failed for good. Their list holds bare items, so why each failed is kept in a
//! hash beside it, under the item's own hash.

use std::fmt;

use xxhash_rust::xxh3::xxh3_128;

use super::take::priority_of;
use super::{BATCH, Queue};
use crate::error::Result;
use crate::jobs::Keys;
use crate::jobs::keys::{Commands, Words};
use crate::reply::Reply;
use crate::store::Millis;
use crate::sys::signals;

#[derive(Debug, Clone)]
pub struct Failure {
    pub attempts: u32,
    pub status: FailureStatus,
    /// When the last attempt ended.
    pub time: Millis,
    /// The end of what that attempt wrote there.
    pub stderr: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureStatus {
    /// As a shell gives it.
    Exit(u8),
    Timeout,
    /// Its worker died.
    Killed,
}

impl fmt::Display for FailureStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(status) => write!(f, "{status}"),
            Self::Timeout => f.write_str("timeout"),
            Self::Killed => f.write_str("killed"),
        }
    }
}

/// A failed item, and its priority and failure if those were recorded.
type Failed = (Vec<u8>, Option<(i32, Failure)>);

fn field(item: &[u8]) -> Vec<u8> {
    format!("{:032x}", xxh3_128(item)).into_bytes()
}

fn decode(record: &[u8]) -> Option<(i32, Failure)> {
    let (line, stderr) = record.split_at(memchr::memchr(b'\n', record)?);
    let words: Vec<_> = str::from_utf8(line).ok()?.split(' ').collect();
    let ["priority", priority, "attempts", attempts, "status", status, "at", time] = words[..] else {
        return None;
    };
    let status = match status {
        "timeout" => FailureStatus::Timeout,
        "killed" => FailureStatus::Killed,
        number => FailureStatus::Exit(number.parse().ok()?),
    };
    let (attempts, time) = (attempts.parse().ok()?, time.parse().ok()?);
    Some((priority.parse().ok()?, Failure { attempts, status, time, stderr: stderr[1..].to_vec() }))
}

impl Queue<'_> {
    pub(super) fn set_aside(&self, commands: &mut Commands, id: &[u8], item: &[u8], failure: &Failure) {
        let Failure { attempts, status, time, stderr } = failure;
        let line = format!("priority {} attempts {attempts} status {status} at {time}\n", priority_of(id));
        commands.add(&[b"rpush", &self.failed, item]);
        commands.add(&[b"hset", &self.failures, &field(item), &[line.as_bytes(), stderr].concat()]);
    }

    pub(in crate::jobs) fn failed_count(&self, keys: &mut Keys) -> Result<u64> {
        let [len] = keys.read(&[], [&[b"llen", &self.failed]])?;
        Ok(len.as_int().unwrap_or(0) as u64)
    }

    /// Drops the records if their items have all been removed, as by DEL or LMOVE.
    pub(in crate::jobs) fn drop_old_records(&self, keys: &mut Keys) -> Result {
        let reads: [Words; 2] = [&[b"exists", &self.failed], &[b"exists", &self.failures]];
        if keys.read(&[&self.failed], reads)? == [Reply::Int(0), Reply::Int(1)] {
            keys.commit(Commands::default().add(&[b"del", &self.failures]))?;
        }
        Ok(())
    }

    /// Up to `most` items from position `start` on. It leaves the list watched.
    fn failed_page(&self, keys: &mut Keys, start: u64, most: u64) -> Result<Vec<Failed>> {
        let (first, last) = (start.to_string(), (start + most.min(BATCH as u64) - 1).to_string());
        let [items] =
            keys.read(&[&self.failed], [&[b"lrange", &self.failed, first.as_bytes(), last.as_bytes()]])?;
        let items: Vec<_> = items.values().iter().filter_map(Reply::as_bytes).collect();
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let fields: Vec<_> = items.iter().map(|item| field(item)).collect();
        let words = [b"hmget".as_slice(), &self.failures].into_iter().chain(fields.iter().map(Vec::as_slice));
        let records = keys.target.call(&Vec::from_iter(words))?;
        let records = records.values().iter().map(|record| record.as_bytes().and_then(decode));
        Ok(items.into_iter().map(Vec::from).zip(records).collect())
    }

    /// Shows `take` each failed item, oldest first. An item that was put there by hand has no failure.
    pub fn each_failed(
        &self,
        keys: &mut Keys,
        mut take: impl FnMut(&[u8], Option<&Failure>) -> Result,
    ) -> Result {
        for start in (0..self.failed_count(keys)?).step_by(BATCH) {
            for (item, record) in self.failed_page(keys, start, u64::MAX)? {
                take(&item, record.as_ref().map(|(_, failure)| failure))?;
            }
        }
        Ok(())
    }

    /// Puts the failed items back, each with its priority and all its retries, and counts them.
    pub fn retry_failed(&self, keys: &mut Keys) -> Result<u64> {
        // Items that fail again meanwhile stay, or this might never end.
        let (total, mut moved) = (self.failed_count(keys)?, 0);
        while moved < total
            && let page @ [_, ..] = &self.failed_page(keys, 0, total - moved)?[..]
        {
            signals::check()?;
            let mut commands = Commands::default();
            commands.add(&[b"ltrim", &self.failed, page.len().to_string().as_bytes(), b"-1"]);
            for (item, record) in page {
                self.push(&mut commands, b"rpush", record.as_ref().map_or(0, |record| record.0), &[item]);
            }
            moved += keys.commit(&commands)?.map_or(0, |_| page.len() as u64);
        }
        self.drop_old_records(keys).map(|()| moved)
    }
}
