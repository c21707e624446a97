//! A lease: the sole right to a name, and a string key of that name that says who has it.
//!
//! On a file the kernel holds the right, and the key is only for show. On a server the key is the
//! right, and it lapses unless its holder renews it.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use super::keys::Commands;
use super::wait::Backoff;
use super::{Keys, millis, unique_id};
use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::store::byte_lock::NameLock;
use crate::store::waiters::wake_key;
use crate::text::quote::printable;

/// A lease is renewed this many times within its ttl.
const RENEWALS: u32 = 3;
/// What comes before the id in a holder's name. An rkv that writes file format 1 leaves out `run`,
/// and holds no lock in the kernel. Its key must not pass for a dead holder's, so it is waited for
/// like any string with a deadline.
const BEFORE_ID: &str = " (run ";

pub(super) struct Lease {
    key: Vec<u8>,
    /// Those who wait for this key are woken when the lease ends.
    awaited_key: Vec<u8>,
    pub id: String,
    holder: String,
    pub ttl: Duration,
    /// The key lasts for at least `ttl` from this moment.
    since: Instant,
    next_renewal: Instant,
    after_errors: Backoff,
    lock: Option<NameLock>,
}

impl Lease {
    /// A lease whose key is yet to be stored. `None` if the kernel says that another has it.
    pub fn reserve(keys: &Keys, key: &[u8], awaited_key: &[u8], ttl: Duration) -> Result<Option<Self>> {
        let lock = match keys.path.map(|path| NameLock::try_take(path, keys.db(), key)).transpose()? {
            Some(None) => return Ok(None),
            lock => lock.flatten(),
        };
        let (id, since, system) = (unique_id(), Instant::now(), rustix::system::uname());
        Ok(Some(Self {
            key: key.to_vec(),
            awaited_key: awaited_key.to_vec(),
            holder: format!(
                "pid {} on {}{BEFORE_ID}{id})",
                std::process::id(),
                system.nodename().to_string_lossy()
            ),
            id,
            ttl,
            since,
            next_renewal: since + ttl / RENEWALS,
            after_errors: Backoff::default(),
            lock,
        }))
    }

    /// `None` if another has it. A key that would never come free is an error.
    pub fn try_take(keys: &mut Keys, key: &[u8], awaited_key: &[u8], ttl: Duration) -> Result<Option<Self>> {
        // If the file cannot be opened, a read has the better words for why.
        let reserved = Self::reserve(keys, key, awaited_key, ttl).or_else(|error| keys.now().and(Err(error)));
        let Some(lease) = reserved? else {
            return Ok(None);
        };
        let lifetime = millis(ttl).to_string();
        let set: [&[u8]; 6] = [b"set", key, lease.holder.as_bytes(), b"px", lifetime.as_bytes(), b"nx"];
        if keys.read(&[], [&set])? != [Reply::Nil] {
            return Ok(Some(lease));
        }
        match keys.read(&[key], [&[b"get", key], &[b"pttl", key]])? {
            // The kernel has said that this holder is gone.
            [Reply::Bytes(holder), _] if lease.lock.is_some() && id_of(&holder).is_some() => {}
            [Reply::Bytes(_), Reply::Int(-1)] => {
                return Err(Error::usage(format_args!(
                    "{} holds a string that never expires, so it cannot be a lock; choose another name, or delete it",
                    printable(key)
                )));
            }
            [Reply::Bytes(_), _] => return Ok(None),
            _ => {}
        }
        Ok(keys.commit(lease.store(&mut Commands::default()))?.map(|_| lease))
    }

    /// Whether a living process has the lease on `key`.
    pub fn is_held(keys: &mut Keys, key: &[u8]) -> Result<bool> {
        match keys.path {
            Some(path) => Ok(NameLock::is_held(path, keys.db(), key)),
            None => Ok(keys.read(&[], [&[b"exists", key]])? != [Reply::Int(0)]),
        }
    }

    /// Adds the command that stores the key.
    pub fn store<'c>(&self, commands: &'c mut Commands) -> &'c mut Commands {
        commands.add(&[
            b"set",
            &self.key,
            self.holder.as_bytes(),
            b"px",
            millis(self.ttl).to_string().as_bytes(),
        ])
    }

    /// When others may take it unless it is renewed. On a file that is never.
    pub fn deadline(&self) -> Option<Instant> {
        self.lock.is_none().then(|| self.since + self.ttl)
    }

    pub fn until_renewal(&self) -> Duration {
        self.next_renewal.saturating_duration_since(Instant::now())
    }

    /// False if the lease is lost. After an error, the next renewal is due soon.
    pub fn renew(&mut self, keys: &mut Keys) -> Result<bool> {
        let start = Instant::now();
        let renewed = self.commit_if_held(keys, self.store(&mut Commands::default()), true);
        if renewed.is_ok() {
            (self.since, self.after_errors) = (start, Backoff::default());
            self.next_renewal = self.deadline().map_or_else(Instant::now, |_| start) + self.ttl / RENEWALS;
        } else {
            self.next_renewal = Instant::now() + self.after_errors.next_pause();
        }
        renewed.map(|replies| replies.is_some())
    }

    /// Deletes the key, then lets the next holder in. False if the lease had been lost.
    pub fn release(&self, keys: &mut Keys) -> Result<bool> {
        let was_held = self.commit_if_held(keys, Commands::default().add(&[b"del", &self.key]), false)?;
        self.unlock(keys, true);
        Ok(was_held.is_some())
    }

    /// Releases it on behalf of a holder that has died. The file may be busy, so the kernel's lock goes first.
    pub fn release_for_the_dead(&self, keys: &mut Keys) -> Result {
        self.unlock(keys, true);
        if keys.read(&[&self.key], [&[b"get", &self.key]])?[0].as_bytes() == Some(self.holder.as_bytes()) {
            keys.commit(Commands::default().add(&[b"del", &self.key]))?;
        }
        Ok(())
    }

    /// Runs `commands` as one transaction that also ends the lease, and returns their replies.
    /// If the lease is lost, it changes nothing.
    pub fn release_with(&self, keys: &mut Keys, mut commands: Commands) -> Result<Option<Vec<Reply>>> {
        commands.add(&[b"del", &self.key]);
        let replies = match self.lock {
            Some(_) => Some(keys.write(commands)?),
            None => self.commit_if_held(keys, &commands, false)?,
        };
        self.unlock(keys, false);
        Ok(replies)
    }

    fn unlock(&self, keys: &Keys, wakes_waiters: bool) {
        if let Some((lock, path)) = self.lock.as_ref().zip(keys.path) {
            lock.release();
            if wakes_waiters {
                wake_key(path, keys.db(), &self.awaited_key);
            }
        }
    }

    /// What a forked process must keep open to go on holding it.
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.lock.iter().flat_map(NameLock::descriptors)
    }

    /// On a file a key that has gone, or names an earlier holder, costs the lease nothing. It is
    /// lost only to a value that is no lease, which is never overwritten.
    fn commit_if_held(
        &self,
        keys: &mut Keys,
        commands: &Commands,
        is_renewal: bool,
    ) -> Result<Option<Vec<Reply>>> {
        loop {
            let holder = match keys.read(&[&self.key], [&[b"get", &self.key]]) {
                Ok([holder]) => holder,
                Err(error) if error == Error::WRONG_TYPE => return Ok(None),
                Err(error) => return Err(error),
            };
            match holder.as_bytes() {
                Some(holder) if holder == self.holder.as_bytes() => {}
                None if self.lock.is_some() && !is_renewal => return Ok(Some(Vec::new())),
                holder if self.lock.is_some() && holder.is_none_or(|holder| id_of(holder).is_some()) => {}
                _ => return Ok(None),
            }
            if let Some(replies) = keys.commit(commands)? {
                return Ok(Some(replies));
            }
        }
    }
}

/// The id in a key's value, if that value is a lease's.
pub(super) fn id_of(holder: &[u8]) -> Option<&str> {
    let (_, id) =
        str::from_utf8(holder).ok()?.strip_prefix("pid ")?.strip_suffix(')')?.rsplit_once(BEFORE_ID)?;
    (id.len() == 16 && id.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(id)
}
