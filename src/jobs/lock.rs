//! One program at a time, or a few.

use std::time::Duration;

use super::keys::to_millis;
use super::lease::Lease;
use super::run::{Supervisor, wait_for_lease};
use super::{Ending, Keys, Program, millis};
use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::text::number::parse_int;
use crate::text::quote::printable;

/// Starts the value of `NAME:last`, so that somebody's own string is never taken for it.
const SUCCESS_MARK: &str = "success at ";

pub struct Lock<'a> {
    pub name: &'a [u8],
    pub slots: u32,
    pub ttl: Duration,
    /// How long to wait; `None` is without limit.
    pub patience: Option<Duration>,
    /// A success this recent makes another run needless.
    pub every: Option<Duration>,
}

pub enum Outcome {
    /// The error is from recording the run or freeing the lock.
    Ran(Ending, Option<Error>),
    NotDue,
    /// By this holder, where that is known.
    Held(Option<Vec<u8>>),
}

impl Lock<'_> {
    pub fn run(&self, keys: &mut Keys, program: Program) -> Result<Outcome> {
        if !self.is_due(keys)? {
            return Ok(Outcome::NotDue);
        }
        let slots: Vec<_> = (1..=self.slots).map(|slot| self.slot_key(slot)).collect();
        let Some(mut lease) = self.take(keys, &slots)? else {
            let [holder] = keys.read(&[], [&[b"get", self.name]])?;
            return Ok(Outcome::Held(holder.as_bytes().map(Vec::from)));
        };
        let mut supervisor = Supervisor::new()?;
        // The holder that this call waited for may have succeeded.
        let is_due = supervisor.insist(|| self.is_due(keys));
        if is_due != Ok(true) {
            let _ = lease.release(keys);
            return is_due.map(|_| Outcome::NotDue);
        }
        let ending = supervisor.run(keys, &mut lease, program.command(), program.limits(), &mut ());
        if matches!(ending, Ending::LeaseLost) {
            return Ok(Outcome::Ran(ending, None));
        }
        let recorded =
            if ending.is_success() { supervisor.insist(|| self.record_success(keys)) } else { Ok(()) };
        Ok(match supervisor.insist(|| lease.release(keys)) {
            Ok(false) => Outcome::Ran(Ending::LeaseLost, None),
            released => Outcome::Ran(ending, recorded.and(released).err()),
        })
    }

    fn slot_key(&self, slot: u32) -> Vec<u8> {
        match slot {
            1 => self.name.to_vec(),
            _ => [self.name, format!(":slot:{slot}").as_bytes()].concat(),
        }
    }

    fn take(&self, keys: &mut Keys, slots: &[Vec<u8>]) -> Result<Option<Lease>> {
        // One who allows more slots may be served when one who allows fewer cannot.
        let purpose = format!("lock {}", self.slots);
        wait_for_lease(keys, slots, &purpose, self.patience, |keys| {
            let take = |slot: &Vec<u8>| Lease::try_take(keys, slot, self.name, self.ttl).transpose();
            slots.iter().find_map(take).transpose()
        })
    }

    fn last_key(&self) -> Vec<u8> {
        [self.name, b":last"].concat()
    }

    fn is_due(&self, keys: &mut Keys) -> Result<bool> {
        let (Some(every), key) = (self.every, self.last_key()) else {
            return Ok(true);
        };
        let [Reply::Bytes(last), time] = keys.read(&[], [&[b"get", &key], &[b"time"]])? else {
            return Ok(true);
        };
        let last = last.strip_prefix(SUCCESS_MARK.as_bytes()).and_then(parse_int).ok_or_else(|| {
            Error::usage(format_args!(
                "--every needs the key {}, which holds something else",
                printable(&key)
            ))
        })?;
        // A time in the future comes from a clock that was wrong, and must not put runs off.
        Ok(!(0..millis(every)).contains(&to_millis(&time)?.saturating_sub(last)))
    }

    fn record_success(&self, keys: &mut Keys) -> Result {
        if self.every.is_none() {
            return Ok(());
        }
        let record = format!("{SUCCESS_MARK}{}", keys.now()?);
        keys.set_strings(&[(&self.last_key(), record.as_bytes())], None)
    }
}
