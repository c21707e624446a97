//! A worker on a list. An item that has been taken is in a list of its own, followed by a note of
//! each failure, and a sorted set says when each such item next needs a look.

use std::ffi::OsString;
use std::process::ExitStatus;
use std::time::Duration;

use super::child::{self, Plumbing};
use super::keys::{Words, to_millis};
use super::lease::{Attempt, Lease};
use super::relay::{self, OnTerm};
use super::{Backoff, Ending, Keys, millis, unique_id};
use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::store::Millis;

/// The pause after an item's first failure. It doubles with each, up to about an hour.
const FIRST_PAUSE: Millis = 1000;
const MOST_DOUBLINGS: u32 = 12;

pub struct Worker<'a> {
    pub queue: &'a [u8],
    pub ttl: Duration,
    pub retries: u32,
    pub drain: bool,
    pub program: &'a [OsString],
}

/// What went wrong with one item. The worker goes on.
pub enum Setback {
    Retrying(ExitStatus, Duration),
    GaveUp(ExitStatus),
    LeaseLost,
}

struct Job {
    id: Vec<u8>,
    lease: Lease,
    item: Vec<u8>,
    failures: u32,
}

enum Found {
    Job(Box<Job>),
    /// Another worker was quicker, or there was something to tidy.
    LookAgain,
    /// Nothing for now, but items that are running or waiting for a retry.
    Unfinished,
    Nothing,
}

enum Fate {
    Done,
    Retry {
        note: String,
        pause: Millis,
    },
    Failed,
    /// Back to the head of the queue.
    Untried,
}

impl Worker<'_> {
    /// Works until drained or stopped. Returns the error that kept the program from starting, if any.
    pub fn run(&self, keys: &mut Keys, report: impl Fn(Setback)) -> Result<Option<std::io::Error>> {
        self.check_types(keys)?;
        relay::install(OnTerm::LetChildFinish);
        let mut backoff = Backoff::default();
        while relay::stop_signal().is_none() {
            match self.find(keys) {
                Ok(Found::Job(job)) => match self.handle(keys, *job, &report)? {
                    None => backoff = Backoff::default(),
                    not_started => return Ok(not_started),
                },
                Ok(Found::LookAgain) => {}
                Ok(Found::Nothing) if self.drain => break,
                Err(error) if !matches!(error, Error::Busy(_)) => return Err(error),
                _ => backoff.pause(),
            }
        }
        match relay::stop_signal() {
            None | Some(libc::SIGTERM) => Ok(None),
            Some(signal) => Err(Error::Interrupted(signal)),
        }
    }

    fn key(&self, part: &str, id: &[u8]) -> Vec<u8> {
        [self.queue, b":", part.as_bytes(), id].concat()
    }

    fn check_types(&self, keys: &mut Keys) -> Result {
        let (taken, failed) = (self.key("taken", b""), self.key("failed", b""));
        // Watching them together shows at once whether a cluster keeps them together.
        match keys.read(&[self.queue, &taken, &failed], [&[b"llen", &failed]]) {
            Err(Error::Command(why)) if why.starts_with("CROSSSLOT") => {
                Err(Error::usage("on a cluster, a queue's name needs a hash tag, as in '{jobs}'"))
            }
            other => other.map(drop),
        }
    }

    fn find(&self, keys: &mut Keys) -> Result<Found> {
        let taken = self.key("taken", b"");
        let reads: [Words; 3] =
            [&[b"llen", self.queue], &[b"zrange", &taken, b"0", b"0", b"withscores"], &[b"time"]];
        let [waiting, first, time] = keys.read(&[], reads)?;
        let now = to_millis(&time)?;
        match first.values() {
            [Reply::Bytes(id), Reply::Double(due)] if *due <= now as f64 => self.take_again(keys, id, now),
            _ if waiting != Reply::Int(0) => self.take_new(keys, now),
            // On a server the two were not read at once, and an item may have moved between them.
            [] => Ok(if self.is_empty(keys, &taken)? { Found::Nothing } else { Found::Unfinished }),
            _ => Ok(Found::Unfinished),
        }
    }

    fn is_empty(&self, keys: &mut Keys, taken: &[u8]) -> Result<bool> {
        Ok(keys.target.call(&[b"exists", self.queue, taken])? == Reply::Int(0))
    }

    fn take_new(&self, keys: &mut Keys, now: Millis) -> Result<Found> {
        let (id, due) = (unique_id().into_bytes(), (now + millis(self.ttl)).to_string());
        let lease = Lease::new(self.key("lease:", &id), self.ttl);
        let replies = keys.commit(&[
            &[b"lmove", self.queue, &self.key("item:", &id), b"left", b"right"],
            &[b"zadd", &self.key("taken", b""), due.as_bytes(), &id],
            &lease.set_command(),
        ])?;
        let item = replies.and_then(|replies| replies.into_iter().next()).unwrap_or(Reply::Nil);
        self.job(keys, Job { id, lease, item: Vec::new(), failures: 0 }, item)
    }

    /// Takes an item whose pause is over or whose worker has gone.
    fn take_again(&self, keys: &mut Keys, id: &[u8], now: Millis) -> Result<Found> {
        let (taken, list) = (self.key("taken", b""), self.key("item:", id));
        let mut lease = Lease::new(self.key("lease:", id), self.ttl);
        let attempt = lease.try_take(keys)?;
        let reads: [Words; 3] = [&[b"zscore", &taken, id], &[b"lindex", &list, b"0"], &[b"llen", &list]];
        let [due, item, len] = keys.read(&[&list], reads)?;
        let is_due = matches!(due, Reply::Double(due) if due <= now as f64);
        if is_due {
            // It is running, here or elsewhere, so let other items come first.
            let later = (now + millis(self.ttl / 3)).to_string();
            keys.commit(&[&[b"zadd", &taken, b"xx", later.as_bytes(), id]])?;
        }
        match attempt {
            Attempt::Held(_) => Ok(Found::LookAgain),
            Attempt::Taken if !is_due => lease.release(keys, None, &[]).map(|_| Found::LookAgain),
            Attempt::Taken => {
                let failures = (len.as_int().unwrap_or(0) - 1).try_into().unwrap_or(0);
                self.job(keys, Job { id: id.to_vec(), lease, item: Vec::new(), failures }, item)
            }
        }
    }

    /// Completes `job` with its item, or clears it away if there turned out to be none.
    fn job(&self, keys: &mut Keys, mut job: Job, item: Reply) -> Result<Found> {
        match item {
            Reply::Bytes(item) => Ok(Found::Job(Box::new(Job { item, ..job }))),
            _ => self.settle(keys, &mut job, &Fate::Done).map(|_| Found::LookAgain),
        }
    }

    fn handle(
        &self,
        keys: &mut Keys,
        mut job: Job,
        report: impl Fn(Setback),
    ) -> Result<Option<std::io::Error>> {
        let ending = loop {
            match child::run(keys, &mut job.lease, self.program, Plumbing::Stdin(job.item.clone())) {
                Err(Error::Busy(_)) => Backoff::default().pause(),
                ending => break ending?,
            }
        };
        let was_interrupted = relay::stop_signal().is_some_and(|signal| signal != libc::SIGTERM);
        let (fate, setback) = match ending {
            Ending::NotStarted(error) => {
                return self.settle(keys, &mut job, &Fate::Untried).map(|_| Some(error));
            }
            Ending::LeaseLost => {
                report(Setback::LeaseLost);
                return Ok(None);
            }
            Ending::Exited(status) if status.success() => (Fate::Done, None),
            // Being stopped along with the worker is not the item's fault.
            Ending::Exited(status)
                if was_interrupted || relay::stop_signal().is_some() && status.code().is_none() =>
            {
                (Fate::Untried, None)
            }
            Ending::Exited(status) if job.failures >= self.retries => {
                (Fate::Failed, Some(Setback::GaveUp(status)))
            }
            Ending::Exited(status) => {
                let pause = FIRST_PAUSE << job.failures.min(MOST_DOUBLINGS);
                let setback = Setback::Retrying(status, Duration::from_millis(pause as u64));
                (Fate::Retry { note: status.to_string(), pause }, Some(setback))
            }
        };
        let was_held = self.settle(keys, &mut job, &fate)?;
        let setback = if was_held { setback } else { Some(Setback::LeaseLost) };
        setback.into_iter().for_each(report);
        Ok(None)
    }

    /// Records what became of a job, however long the file is busy. False if its lease was lost.
    fn settle(&self, keys: &mut Keys, job: &mut Job, fate: &Fate) -> Result<bool> {
        let mut backoff = Backoff::default();
        loop {
            match self.try_settle(keys, job, fate) {
                Err(Error::Busy(_)) => backoff.pause(),
                settled => return settled,
            }
        }
    }

    fn try_settle(
        &self,
        keys: &mut Keys,
        Job { id, lease, item, .. }: &mut Job,
        fate: &Fate,
    ) -> Result<bool> {
        let (taken, list, failed) = (self.key("taken", b""), self.key("item:", id), self.key("failed", b""));
        let (delete, unlist): (Words, Words) = (&[b"del", &list], &[b"zrem", &taken, id]);
        match fate {
            Fate::Done => lease.release(keys, None, &[delete, unlist]),
            Fate::Failed => lease.release(keys, Some(&failed), &[&[b"rpush", &failed, item], delete, unlist]),
            Fate::Untried => {
                lease.release(keys, Some(self.queue), &[&[b"lpush", self.queue, item], delete, unlist])
            }
            Fate::Retry { note, pause } => {
                let [time] = keys.read(&[], [&[b"time"]])?;
                let due = (to_millis(&time)? + pause).to_string();
                let writes: [Words; 2] =
                    [&[b"rpushx", &list, note.as_bytes()], &[b"zadd", &taken, due.as_bytes(), id]];
                lease.release(keys, None, &writes)
            }
        }
    }
}
