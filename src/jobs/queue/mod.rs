//! A queue's keys, and adding items to it. docs/jobs.md says what each key holds.
//!
//! An item waits in a list. Once taken it has an id, and a list of its own in which a note of each
//! failure follows it. It stays there, running or awaiting a retry, until it is done or has failed
//! for good.

mod failed;
mod next;
mod status;
mod take;

use std::time::Duration;

pub use self::failed::{Failure, FailureStatus};
pub(super) use self::next::Next;
pub use self::status::Counts;
pub(super) use self::take::{Fate, Found, Job};
use super::keys::{Commands, Words};
use super::{Keys, millis, unique_id};
use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::store::Millis;
use crate::text::number::parse_int;
use crate::text::quote::printable;

/// The most items that one command moves.
const BATCH: usize = 1000;

pub struct Queue<'a> {
    pub name: &'a [u8],
    taken: Vec<u8>,
    failed: Vec<u8>,
    running: Vec<u8>,
    delayed: Vec<u8>,
    priorities: Vec<u8>,
    done: Vec<u8>,
    failures: Vec<u8>,
}

impl<'a> Queue<'a> {
    /// Fails if one of its keys has the wrong type, since a server would run half a transaction.
    pub fn open(keys: &mut Keys, name: &'a [u8]) -> Result<Self> {
        let key = |part: &str| [name, b":", part.as_bytes()].concat();
        let queue = Self {
            name,
            taken: key("taken"),
            failed: key("failed"),
            running: key("state:running"),
            delayed: key("state:delayed"),
            priorities: key("state:priorities"),
            done: key("state:done"),
            failures: key("state:failures"),
        };
        let reads: [Words; 8] = [
            &[b"llen", name],
            &[b"zcard", &queue.taken],
            &[b"llen", &queue.failed],
            &[b"scard", &queue.running],
            &[b"zcard", &queue.delayed],
            &[b"zcard", &queue.priorities],
            &[b"get", &queue.done],
            &[b"hlen", &queue.failures],
        ];
        // Watching two of them together shows at once whether a cluster keeps them together.
        match keys.read(&[name, &queue.taken], reads) {
            Err(Error::Command(why)) if why.starts_with("CROSSSLOT") => {
                Err(Error::usage("on a cluster, a queue's name needs a hash tag, as in '{jobs}'"))
            }
            Ok([.., Reply::Bytes(done), _]) if parse_int(&done).is_none() => Err(Error::usage(format_args!(
                "the queue needs the key {} for a count, but it holds something else",
                printable(&queue.done)
            ))),
            checked => checked.map(|_| queue),
        }
    }

    fn list(&self, priority: i32) -> Vec<u8> {
        match priority {
            0 => self.name.to_vec(),
            _ => [self.name, format!(":state:priority:{priority}").as_bytes()].concat(),
        }
    }

    fn item_key(&self, id: &[u8]) -> Vec<u8> {
        [self.name, b":item:", id].concat()
    }

    fn lease_key(&self, id: &[u8]) -> Vec<u8> {
        [self.name, b":lease:", id].concat()
    }

    /// The keys whose change may give an idle worker something to do, or leave nothing to wait for.
    pub(super) fn watched(&self) -> [&[u8]; 4] {
        [self.name, &self.priorities, &self.delayed, &self.taken]
    }

    /// Adds the commands that put items in the list of their priority. `push` is LPUSH or RPUSH.
    fn push(&self, commands: &mut Commands, push: &[u8], priority: i32, items: &[&[u8]]) {
        commands.add(&[&[push, &self.list(priority)], items].concat());
        if priority != 0 {
            let priority = priority.to_string();
            commands.add(&[b"zadd", &self.priorities, priority.as_bytes(), priority.as_bytes()]);
        }
    }

    /// Adds all the items or none.
    pub fn enqueue(&self, keys: &mut Keys, items: &[&[u8]], priority: i32, delay: Duration) -> Result {
        let (mut commands, id) = (Commands::default(), unique_id());
        let due = (keys.now()? + millis(delay)).to_string();
        for (batch, items) in items.chunks(BATCH).enumerate() {
            if delay.is_zero() {
                self.push(&mut commands, b"rpush", priority, items);
                continue;
            }
            // The id and the number keep equal items apart, and items that are due together in order.
            let member = |(number, item): (usize, &&[u8])| {
                [format!("{id}{number:010x} {priority} ").as_bytes(), item].concat()
            };
            let members: Vec<_> = (batch * BATCH..).zip(items).map(member).collect();
            let pairs = members.iter().flat_map(|member| [due.as_bytes(), member]);
            commands.add(&Vec::from_iter([b"zadd".as_slice(), &self.delayed].into_iter().chain(pairs)));
        }
        keys.write(commands).map(drop)
    }

    /// Moves delayed items that are due to the tails of their lists.
    fn promote(&self, keys: &mut Keys, now: Millis) -> Result {
        let (now, limit) = (now.to_string(), BATCH.to_string());
        let due: Words =
            &[b"zrangebyscore", &self.delayed, b"-inf", now.as_bytes(), b"limit", b"0", limit.as_bytes()];
        let ([due], mut commands) = (keys.read(&[&self.delayed], [due])?, Commands::default());
        for member in due.values().iter().filter_map(Reply::as_bytes) {
            let mut parts = member.splitn(3, |&byte| byte == b' ').skip(1);
            let (priority, item) =
                parts.next().and_then(priority_in).zip(parts.next()).unwrap_or((0, member));
            self.push(commands.add(&[b"zrem", &self.delayed, member]), b"rpush", priority, &[item]);
        }
        keys.commit(&commands).map(drop)
    }
}

fn priority_in(text: &[u8]) -> Option<i32> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// The members and scores in a reply of ZRANGE WITHSCORES.
fn scored(reply: &Reply) -> impl Iterator<Item = (&[u8], Millis)> {
    reply.values().as_chunks().0.iter().filter_map(|pair| match pair {
        [Reply::Bytes(member), Reply::Double(score)] => Some((&member[..], score.ceil() as Millis)),
        _ => None,
    })
}
