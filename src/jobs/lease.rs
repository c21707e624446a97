//! A lease: a string key that names its holder and expires unless the holder renews it.

use std::time::{Duration, Instant};

use super::keys::Words;
use super::turn::Turn;
use super::{Backoff, Keys, millis, unique_id};
use crate::error::{Error, Result};
use crate::reply::Reply;

/// A lease is renewed this many times within its ttl.
const RENEWALS: u32 = 3;

pub(super) struct Lease {
    key: Vec<u8>,
    holder: String,
    ttl: Duration,
    ttl_millis: String,
    /// The key lasts for at least `ttl` from this moment.
    since: Instant,
    /// Kept from the start of a renewal until one succeeds with time to spare.
    turn: Option<Turn>,
    /// Whether the lease was still good when that turn began, so that nobody else has had it.
    is_unbroken: bool,
}

pub(super) enum Attempt {
    Taken,
    /// By this holder, if the key names one.
    Held(Option<Vec<u8>>),
}

impl Lease {
    /// A lease that is not held yet.
    pub fn new(key: Vec<u8>, ttl: Duration) -> Self {
        Self {
            key,
            holder: format!("pid {} on {} ({})", std::process::id(), host_name(), unique_id()),
            ttl,
            ttl_millis: millis(ttl).to_string(),
            since: Instant::now(),
            turn: None,
            is_unbroken: false,
        }
    }

    /// The command that stores the lease. Alone it suits only a key that nobody else knows of.
    pub fn set_command(&self) -> [&[u8]; 5] {
        [b"set", &self.key, self.holder.as_bytes(), b"px", self.ttl_millis.as_bytes()]
    }

    pub fn try_take(&mut self, keys: &mut Keys) -> Result<Attempt> {
        if let [Reply::Bytes(holder)] = keys.read(&[], [&[b"get", &self.key]])? {
            return Ok(Attempt::Held(Some(holder)));
        }
        let Some(_turn) = Turn::try_take(keys, &self.key)? else {
            return Ok(Attempt::Held(None));
        };
        self.since = Instant::now();
        Ok(match keys.target.call(&[&self.set_command()[..], &[b"nx"]].concat())? {
            Reply::Nil => Attempt::Held(keys.target.call(&[b"get", &self.key])?.as_bytes().map(Vec::from)),
            _ => Attempt::Taken,
        })
    }

    pub fn until_renewal(&self) -> Duration {
        (self.ttl / RENEWALS).saturating_sub(self.since.elapsed())
    }

    /// When others may take the lease, unless a turn keeps them off.
    pub fn deadline(&self) -> Instant {
        self.since + self.ttl
    }

    /// False if the lease is lost.
    pub fn renew(&mut self, keys: &mut Keys) -> Result<bool> {
        let start = Instant::now();
        let set = self.set_command().map(Vec::from);
        let is_held = self.commit_if_held(keys, None, &[&set.each_ref().map(Vec::as_slice)])?;
        self.since = start;
        if !is_held || !self.until_renewal().is_zero() {
            self.turn = None;
        }
        Ok(is_held)
    }

    /// Ends the lease in one transaction with `writes`, which may push to `list`. If the lease is
    /// lost, changes nothing and returns false.
    pub fn release(&mut self, keys: &mut Keys, list: Option<&[u8]>, writes: &[Words]) -> Result<bool> {
        let key = self.key.clone();
        let was_held = self.commit_if_held(keys, list, &[writes, &[&[b"del", &key]]].concat())?;
        self.turn = None;
        Ok(was_held)
    }

    fn commit_if_held(&mut self, keys: &mut Keys, list: Option<&[u8]>, writes: &[Words]) -> Result<bool> {
        let mut backoff = Backoff::default();
        while self.turn.is_none() {
            self.turn = Turn::try_take(keys, &self.key)?;
            self.is_unbroken = Instant::now() < self.deadline();
            if self.turn.is_none() {
                if !self.is_unbroken && self.stored_holder(keys, None)? != Some(true) {
                    return Ok(false);
                }
                backoff.pause();
            }
        }
        loop {
            // A key that has gone is ours to restore only if nobody can have held it meanwhile.
            let may_restore = self.is_unbroken && keys.path.is_some();
            if !self.stored_holder(keys, list)?.unwrap_or(may_restore) {
                return Ok(false);
            }
            self.is_unbroken = true;
            if keys.commit(writes)?.is_some() {
                return Ok(true);
            }
        }
    }

    /// Watches the key, and says whether it names this holder, if it exists.
    fn stored_holder(&self, keys: &mut Keys, list: Option<&[u8]>) -> Result<Option<bool>> {
        if let Some(list) = list {
            // A server would run the rest of a transaction in which a push failed.
            keys.read(&[], [&[b"llen", list]])?;
        }
        match keys.read(&[&self.key], [&[b"get", &self.key]]) {
            Ok([holder]) => Ok(holder.as_bytes().map(|holder| holder == self.holder.as_bytes())),
            Err(error) if error == Error::WRONG_TYPE => Ok(Some(false)),
            Err(error) => Err(error),
        }
    }
}

#[allow(unsafe_code)]
fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: a system call that writes no more than the length given into the buffer.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    crate::error::shown(&name).into_owned()
}
