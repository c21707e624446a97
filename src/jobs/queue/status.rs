//! How far a queue has got.

use std::time::Duration;

use super::{Queue, priority_in, scored};
use crate::error::{Error, Result};
use crate::jobs::Keys;
use crate::jobs::keys::{Commands, to_millis, unexpected};
use crate::jobs::lease::Lease;
use crate::jobs::run::is_inside;
use crate::jobs::wait::{Try, Wait};
use crate::reply::Reply;
use crate::text::number::parse_int;

/// A busy queue changes with every item, so a caller that waits for its end rests between counts.
const REST: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Copy)]
pub struct Counts {
    /// Ready for a worker. That includes the items of workers that have died.
    pub waiting: u64,
    /// Enqueued with a delay, or pausing before a retry.
    pub delayed: u64,
    pub running: u64,
    pub done: u64,
    pub failed: u64,
}

impl Counts {
    pub fn left(&self) -> u64 {
        self.waiting + self.delayed + self.running
    }
}

impl Queue<'_> {
    /// Counted at one moment, so each item counts once.
    pub fn counts(&self, keys: &mut Keys) -> Result<Counts> {
        let (replies, now) = loop {
            let [priorities, time] =
                keys.read(&[&self.priorities], [&[b"zrange", &self.priorities, b"0", b"-1"], &[b"time"]])?;
            let (now, mut reads) = (to_millis(&time)?, Commands::default());
            reads.add(&[b"zinter", b"2", &self.running, &self.taken, b"weights", b"0", b"1", b"withscores"]);
            reads.add(&[b"get", &self.done]).add(&[b"llen", &self.failed]);
            reads.add(&[b"zcard", &self.taken]).add(&[b"zcard", &self.delayed]);
            for set in [&self.taken, &self.delayed] {
                reads.add(&[b"zcount", set, b"-inf", now.to_string().as_bytes()]);
            }
            for priority in
                priorities.values().iter().filter_map(Reply::as_bytes).filter_map(priority_in).chain([0])
            {
                reads.add(&[b"llen", &self.list(priority)]);
            }
            if let Some(replies) = keys.commit(&reads)? {
                break (replies, now);
            }
        };
        let [running, done, numbers @ ..] = &replies[..] else { return Err(unexpected()) };
        let numbers: Vec<u64> = numbers.iter().map(|number| number.as_int().unwrap_or(0) as u64).collect();
        let [failed, taken, delayed, taken_due, delayed_due, ref lists @ ..] = numbers[..] else {
            return Err(unexpected());
        };
        let (mut alive, mut dead, mut running_due) = (0, 0, 0);
        for (id, due) in scored(running) {
            *if Lease::is_held(keys, &self.lease_key(id))? { &mut alive } else { &mut dead } += 1;
            running_due += u64::from(due <= now);
        }
        let due = taken_due.saturating_sub(running_due) + delayed_due;
        Ok(Counts {
            waiting: lists.iter().sum::<u64>() + due + dead,
            delayed: (taken + delayed).saturating_sub(alive + dead + due),
            running: alive,
            done: done.as_bytes().and_then(parse_int).unwrap_or(0).max(0) as u64,
            failed,
        })
    }

    /// Fails if this process is part of the run of one of the items, so that it could never see the queue drained.
    pub(in crate::jobs) fn refuse_if_inside(&self, keys: &mut Keys) -> Result {
        let [running] = keys.read(&[], [&[b"smembers", &self.running]])?;
        for id in running.values().iter().filter_map(Reply::as_bytes) {
            if is_inside(keys, &self.lease_key(id))? {
                return Err(Error::usage(
                    "this call runs inside one of the queue's items, so it would wait for ever",
                ));
            }
        }
        Ok(())
    }

    /// Returns when no item is left to run.
    pub fn wait_until_drained(&self, keys: &mut Keys) -> Result {
        self.refuse_if_inside(keys)?;
        let drained = Wait::new(keys, &self.watched(), "drained").until(None, || {
            if self.counts(keys)?.left() == 0 {
                return Ok(Try::Done(()));
            }
            std::thread::sleep(REST);
            Ok(Try::Later(Duration::MAX))
        });
        drained.map(drop)
    }
}
