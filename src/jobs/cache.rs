//! A program's output, stored under a key.

use std::ffi::OsString;
use std::time::Duration;

use super::child::Plumbing;
use super::lock::Lock;
use super::{Backoff, Ending, Keys, millis};
use crate::error::{Error, Result};
use crate::limits::VALUE_BYTES;
use crate::reply::Reply;
use crate::spill::spool::Spool;

/// How long the others wait if the process that runs the program is killed.
const LEASE: Duration = Duration::from_secs(10);

pub struct Cache<'a> {
    pub key: &'a [u8],
    pub ttl: Duration,
    pub refresh: bool,
}

pub enum Answer {
    Hit(Vec<u8>),
    /// `not_stored` says why the output of a run that succeeded could not be kept.
    Ran {
        ending: Ending,
        output: Spool,
        not_stored: Option<Error>,
    },
}

impl Cache<'_> {
    pub fn get_or_run(&self, keys: &mut Keys, program: &[OsString]) -> Result<Answer> {
        let mut backoff = Backoff::default();
        let mut lock = loop {
            if let Some(hit) = self.hit(keys)? {
                return Ok(hit);
            }
            match Lock::try_take(keys, &[self.key, b":filling"].concat(), LEASE)? {
                Ok(lock) => break lock,
                Err(_) => backoff.pause(),
            }
        };
        let answer = self.fill(keys, &mut lock, program);
        // A lease that cannot be released lapses, and the answer is good either way.
        let _ = lock.release(keys);
        answer
    }

    /// Reads the key even for a refresh, to find a wrong type before the program runs.
    fn hit(&self, keys: &mut Keys) -> Result<Option<Answer>> {
        Ok(match keys.target.call(&[b"get", self.key])? {
            Reply::Bytes(output) if !self.refresh => Some(Answer::Hit(output)),
            _ => None,
        })
    }

    fn fill(&self, keys: &mut Keys, lock: &mut Lock, program: &[OsString]) -> Result<Answer> {
        // The last holder may have stored it since the first look.
        if let Some(hit) = self.hit(keys)? {
            return Ok(hit);
        }
        let mut output = Spool::default();
        let ending = lock.run_with(keys, program, Plumbing::Stdout(&mut output))?;
        let not_stored = ending.is_success().then(|| self.store(keys, &output).err()).flatten();
        Ok(Answer::Ran { ending, output, not_stored })
    }

    fn store(&self, keys: &mut Keys, output: &Spool) -> Result {
        if output.len() > VALUE_BYTES as u64 {
            return Err(Error::usage("a value may be 512 MB at most"));
        }
        let (mut reader, ttl) = (output.reader(), millis(self.ttl).to_string());
        let value = reader.next_bytes(output.len() as usize)?;
        loop {
            // SET would replace a key of any type, and STRLEN refuses all but a string.
            keys.read(&[self.key], [&[b"strlen", self.key]])?;
            if keys.commit(&[&[b"set", self.key, value, b"px", ttl.as_bytes()]])?.is_some() {
                return Ok(());
            }
        }
    }
}
