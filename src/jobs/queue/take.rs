//! Taking an item, and recording what became of it.

use std::time::Duration;

use super::next::Offer;
use super::{Failure, FailureStatus, Queue, priority_in};
use crate::error::Result;
use crate::jobs::keys::{Commands, Words, to_millis, unexpected};
use crate::jobs::lease::Lease;
use crate::jobs::{Keys, millis, unique_id};
use crate::reply::Reply;
use crate::store::Millis;

/// An item that seems due, and turns out to be running, is left alone until its lease's key
/// lapses, or for this long if that has happened.
const REPRIEVE: Millis = 1000;

/// An item that this worker has taken.
pub(in crate::jobs) struct Job {
    /// Random, and followed by `@` and the item's priority unless that is 0.
    pub id: Vec<u8>,
    pub lease: Lease,
    pub item: Vec<u8>,
    pub failures: u32,
    /// Whether it was taken from a worker that died.
    pub is_rescued: bool,
}

pub(in crate::jobs) enum Found {
    Job(Box<Job>),
    /// Its worker died during the last try.
    GaveUp(Vec<u8>),
    /// Another worker was quicker, or there was something to tidy.
    Nothing,
}

pub(in crate::jobs) enum Fate {
    Done,
    Retry {
        note: String,
        pause: Duration,
    },
    Failed(Failure),
    /// The run does not count, and the item goes back to the front.
    Untried,
}

impl Queue<'_> {
    /// Adds the commands that take the offered item. The first one's reply is the item.
    fn plan_taking(&self, keys: &Keys, commands: &mut Commands, offer: Offer, ttl: Duration) -> Result<Job> {
        let Offer { priority, now } = offer;
        let id = if priority == 0 { unique_id() } else { format!("{}@{priority}", unique_id()) }.into_bytes();
        let lease = Lease::reserve(keys, &self.lease_key(&id), self.name, ttl)?.ok_or_else(unexpected)?;
        commands.add(&[b"lmove", &self.list(priority), &self.item_key(&id), b"left", b"right"]);
        self.mark_running(commands, &id, &lease, now);
        Ok(Job { id, lease, item: Vec::new(), failures: 0, is_rescued: false })
    }

    fn mark_running(&self, commands: &mut Commands, id: &[u8], lease: &Lease, now: Millis) {
        let due = (now + millis(lease.ttl)).to_string();
        lease.store(commands).add(&[b"zadd", &self.taken, due.as_bytes(), id]).add(&[
            b"sadd",
            &self.running,
            id,
        ]);
    }

    /// Completes `job` with its item, or clears it away if another worker got the last one.
    fn with_item(&self, keys: &mut Keys, job: Job, item: Option<Reply>) -> Found {
        match item {
            Some(Reply::Bytes(item)) => Found::Job(Box::new(Job { item, ..job })),
            _ => {
                // If this fails, a worker clears it away as it would a dead worker's.
                let _ = job.lease.release_with(keys, self.forget(Commands::default(), &job.id));
                Found::Nothing
            }
        }
    }

    pub(in crate::jobs) fn take_new(&self, keys: &mut Keys, offer: Offer, ttl: Duration) -> Result<Found> {
        let mut commands = Commands::default();
        let job = self.plan_taking(keys, &mut commands, offer, ttl)?;
        let item = keys.write(commands)?.into_iter().next();
        Ok(self.with_item(keys, job, item))
    }

    pub(in crate::jobs) fn take_again(
        &self,
        keys: &mut Keys,
        id: &[u8],
        ttl: Duration,
        retries: u32,
    ) -> Result<Found> {
        let (list, lease_key, mut commands) = (self.item_key(id), self.lease_key(id), Commands::default());
        let lease = Lease::reserve(keys, &lease_key, self.name, ttl)?;
        let reads: [Words; 6] = [
            &[b"zscore", &self.taken, id],
            &[b"sismember", &self.running, id],
            &[b"lindex", &list, b"0"],
            &[b"llen", &list],
            &[b"pttl", &lease_key],
            &[b"time"],
        ];
        let [due, is_running, item, len, left, time] = keys.read(&[&list, &lease_key], reads)?;
        let (now, was_running, left) =
            (to_millis(&time)?, is_running == Reply::Int(1), left.as_int().unwrap_or(0));
        let is_due = matches!(due, Reply::Double(due) if due <= now as f64);
        // On a file the kernel says whether a worker lives. An older rkv does not list its items as
        // running, so for those only the lease's key can say so.
        let Some(lease) = lease.filter(|_| left <= 0 || was_running && keys.path.is_some()) else {
            if is_due {
                let later = (now + if left > 0 { left } else { REPRIEVE }).to_string();
                keys.commit(commands.add(&[b"zadd", &self.taken, b"xx", later.as_bytes(), id]))?;
            }
            return Ok(Found::Nothing);
        };
        let (Reply::Bytes(item), true) = (item, is_due || was_running) else {
            if is_due || was_running {
                keys.commit(self.forget(commands, id).add(&[b"del", &lease_key]))?;
            }
            return Ok(Found::Nothing);
        };
        let failures = u32::try_from(len.as_int().unwrap_or(0) - 1).unwrap_or(0) + u32::from(was_running);
        if was_running && failures > retries {
            let failure =
                Failure { attempts: failures, status: FailureStatus::Killed, time: now, stderr: Vec::new() };
            self.set_aside(&mut commands, id, &item, &failure);
            let committed = keys.commit(self.forget(commands, id).add(&[b"del", &lease_key]))?;
            return Ok(committed.map_or(Found::Nothing, |_| Found::GaveUp(item)));
        }
        if was_running {
            commands.add(&[b"rpush", &list, b"its worker died"]);
        }
        self.mark_running(&mut commands, id, &lease, now);
        let job = Job { id: id.to_vec(), lease, item, failures, is_rescued: was_running };
        Ok(keys.commit(&commands)?.map_or(Found::Nothing, |_| Found::Job(Box::new(job))))
    }

    fn forget(&self, mut commands: Commands, id: &[u8]) -> Commands {
        commands.add(&[b"del", &self.item_key(id)]).add(&[b"zrem", &self.taken, id]).add(&[
            b"srem",
            &self.running,
            id,
        ]);
        commands
    }

    /// Records a job's fate. To spare a commit, it takes the item of `then_take` along
    /// with that. `None` if the job's lease was lost, in which case nothing changed.
    pub(in crate::jobs) fn settle(
        &self,
        keys: &mut Keys,
        job: &Job,
        fate: &Fate,
        then_take: Option<Offer>,
    ) -> Result<Option<Found>> {
        let (mut commands, id) = (Commands::default(), &job.id[..]);
        let now = match (fate, then_take) {
            (Fate::Done, Some(offer)) => offer.now,
            // A server would run the rest of a transaction in which a push failed.
            _ => {
                to_millis(&keys.read(&[], [&[b"time"], &[b"llen", self.name], &[b"llen", &self.failed]])?[0])?
            }
        };
        let mut pause = None;
        match fate {
            Fate::Done => _ = commands.add(&[b"incr", &self.done]),
            Fate::Failed(failure) => {
                self.set_aside(&mut commands, id, &job.item, &Failure { time: now, ..failure.clone() });
            }
            Fate::Untried if job.failures == 0 => {
                self.push(&mut commands, b"lpush", priority_of(id), &[&job.item])
            }
            // In the list it would lose its notes.
            Fate::Untried => pause = Some(0),
            Fate::Retry { note, pause: length } => {
                commands.add(&[b"rpushx", &self.item_key(id), note.as_bytes()]);
                pause = Some(millis(*length));
            }
        }
        match pause.map(|pause| (now + pause).to_string()) {
            Some(due) => {
                _ = commands.add(&[b"zadd", &self.taken, due.as_bytes(), id]).add(&[
                    b"srem",
                    &self.running,
                    id,
                ])
            }
            None => commands = self.forget(commands, id),
        }
        let item_at = commands.len();
        let next =
            then_take.map(|offer| self.plan_taking(keys, &mut commands, offer, job.lease.ttl)).transpose()?;
        let Some(replies) = job.lease.release_with(keys, commands)? else {
            return Ok(None);
        };
        Ok(Some(
            next.map_or(Found::Nothing, |next| self.with_item(keys, next, replies.into_iter().nth(item_at))),
        ))
    }
}

pub(super) fn priority_of(id: &[u8]) -> i32 {
    id.split(|&byte| byte == b'@').nth(1).and_then(priority_in).unwrap_or(0)
}
