//! What a transfer leaves out. Nothing is left out without a word.

use std::fmt::Display;
use std::io::{BufRead, BufReader};

use super::jsonl;
use super::model::{KeyName, Sink};
use crate::error::{Error, Result};
use crate::spill::spool::Spool;
use crate::store::Millis;

/// A sink that has a say in which keys are left out.
pub trait Intake: Sink {
    /// Whether the key is wanted. If not, the reader passes over it, whatever it holds.
    fn admits(&mut self, _name: KeyName) -> bool {
        true
    }

    /// Is told of a wanted key that rkv cannot hold.
    fn foreign(&mut self, key: ForeignKey, omissions: &mut Omissions) -> Result {
        omissions.unsupported_key(key.name, key.why)
    }
}

impl Intake for jsonl::Writer {}

#[derive(Debug, Clone, Copy)]
pub struct ForeignKey<'a> {
    pub name: KeyName<'a>,
    pub deadline: Option<Millis>,
    pub why: &'a str,
}

/// The messages wait here, since stderr may be slow and a transaction is open.
#[derive(Debug, Default)]
pub struct Omissions {
    may_skip: bool,
    lines: Spool,
    skipped_keys: u64,
}

/// How much had been left out at some moment.
#[derive(Debug, Clone, Copy)]
pub struct Mark {
    len: u64,
    skipped_keys: u64,
}

impl Omissions {
    pub fn new(may_skip: bool) -> Self {
        Self { may_skip, ..Self::default() }
    }

    /// Data that the other side cannot hold: an error, unless skipping was asked for.
    pub fn unsupported(&mut self, what: impl Display, why: impl Display) -> Result {
        if !self.may_skip {
            return Err(Error::usage(format_args!("{what}: {why}; --skip-unsupported leaves it out")));
        }
        self.note(format_args!("skipped {what}: {why}"))
    }

    /// As [`Self::unsupported`], for a whole key.
    pub fn unsupported_key(&mut self, name: KeyName, why: impl Display) -> Result {
        self.skipped_keys += 1;
        self.unsupported(name, why)
    }

    pub fn skipped_keys(&self) -> u64 {
        self.skipped_keys
    }

    pub fn note(&mut self, message: impl Display) -> Result {
        self.lines.push(format!("{message}\n").as_bytes())
    }

    pub fn mark(&self) -> Mark {
        Mark { len: self.lines.len(), skipped_keys: self.skipped_keys }
    }

    /// Forgets what came after `mark`, for a transaction that starts again.
    pub fn rewind(&mut self, mark: Mark) {
        self.lines.truncate(mark.len);
        self.skipped_keys = mark.skipped_keys;
    }

    pub fn messages(&self) -> impl Iterator<Item = Result<String>> {
        BufReader::new(self.lines.reader()).lines().map(|line| line.map_err(Error::unusable))
    }
}
