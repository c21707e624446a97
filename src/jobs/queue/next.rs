//! Choosing what a worker does next: a retry that is due, a dead worker's item, or a new one.

use std::time::Duration;

use super::{Queue, priority_in, scored};
use crate::error::Result;
use crate::jobs::keys::{Commands, Words, to_millis};
use crate::jobs::lease::Lease;
use crate::jobs::{Keys, until};
use crate::reply::Reply;
use crate::store::Millis;

/// How often an idle worker makes sure that the others are alive.
const ROLL_CALL: Duration = Duration::from_millis(100);

/// The first item of a priority, which was there at the time `now`.
#[derive(Clone, Copy)]
pub(in crate::jobs) struct Offer {
    pub(super) priority: i32,
    pub(super) now: Millis,
}

/// What a worker should do next.
pub(in crate::jobs) enum Next {
    New(Offer),
    /// Take the item with this id, whose pause is over or whose worker has gone.
    Again(Vec<u8>),
    /// Look again after this long, or when a key changes.
    Rest(Duration),
    /// No item is waiting, delayed or running.
    Drained,
}

impl Queue<'_> {
    /// `own` are the ids of the caller's items. It looks for dead workers if `calls_roll`, and also
    /// when there is nothing else to do.
    pub(in crate::jobs) fn next(&self, keys: &mut Keys, own: &[&[u8]], calls_roll: bool) -> Result<Next> {
        loop {
            let enough = own.len().to_string();
            let reads: [Words; 6] = [
                &[b"llen", self.name],
                &[b"zrange", &self.taken, b"0", enough.as_bytes(), b"withscores"],
                &[b"zrange", &self.delayed, b"0", b"0", b"withscores"],
                &[b"zrange", &self.priorities, b"-1", b"-1"],
                &[b"smembers", &self.running],
                &[b"time"],
            ];
            let [plain, taken, delayed, highest, running, time] = keys.read(&[], reads)?;
            let now = to_millis(&time)?;
            let retry = scored(&taken).find(|(id, _)| !own.contains(id));
            let delay = scored(&delayed).next().map(|(_, due)| due);
            if let Some((id, _)) = retry.filter(|&(_, due)| due <= now) {
                return Ok(Next::Again(id.to_vec()));
            }
            if delay.is_some_and(|due| due <= now) {
                self.promote(keys, now)?;
                continue;
            }
            let has_plain = plain != Reply::Int(0);
            let priority = match highest.values().first().and_then(Reply::as_bytes) {
                Some(member) if !has_plain || priority_in(member) > Some(0) => {
                    match self.if_in_use(keys, member)? {
                        None => continue,
                        priority => priority,
                    }
                }
                _ => has_plain.then_some(0),
            };
            let others: Vec<_> =
                running.values().iter().filter_map(Reply::as_bytes).filter(|id| !own.contains(id)).collect();
            for id in others.iter().filter(|_| calls_roll || priority.is_none()) {
                if !Lease::is_held(keys, &self.lease_key(id))? {
                    return Ok(Next::Again(id.to_vec()));
                }
            }
            if let Some(priority) = priority {
                return Ok(Next::New(Offer { priority, now }));
            }
            // On a server the keys were not read at once, and an item may have moved between them.
            let exists = [&[b"exists".as_slice()], &self.watched()[..]].concat();
            if taken.values().is_empty() && delay.is_none() && keys.read(&[], [&exists])? == [Reply::Int(0)] {
                return Ok(Next::Drained);
            }
            let waits = retry.map(|(_, due)| due).into_iter().chain(delay).map(|due| until(due, now));
            let rest = waits.chain((!others.is_empty()).then_some(ROLL_CALL)).min();
            return Ok(Next::Rest(rest.unwrap_or(Duration::MAX)));
        }
    }

    /// The priority that `member` names, unless its list has run out, in which case it is struck off.
    fn if_in_use(&self, keys: &mut Keys, member: &[u8]) -> Result<Option<i32>> {
        let (priority, list) = (priority_in(member), self.list(priority_in(member).unwrap_or(0)));
        if keys.read(&[&list], [&[b"llen", &list]])? != [Reply::Int(0)] {
            return Ok(priority.or(Some(0)));
        }
        keys.commit(Commands::default().add(&[b"zrem", &self.priorities, member])).map(|_| None)
    }
}
