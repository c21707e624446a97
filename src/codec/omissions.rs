//! What a transfer leaves out. Nothing is left out without a word.

use std::fmt::Display;
use std::io::{BufRead, BufReader};

use crate::error::{Error, Result};
use crate::spill::spool::Spool;

/// The messages wait here, since stderr may be slow and a transaction is open.
#[derive(Debug, Default)]
pub struct Omissions {
    may_skip: bool,
    lines: Spool,
}

impl Omissions {
    pub fn new(may_skip: bool) -> Self {
        Self { may_skip, lines: Spool::default() }
    }

    /// Data that the other side cannot hold: an error, unless skipping was asked for.
    pub fn unsupported(&mut self, what: impl Display, why: impl Display) -> Result {
        if !self.may_skip {
            return Err(Error::usage(format_args!("{what}: {why}; --skip-unsupported leaves it out")));
        }
        self.note(format_args!("skipped {what}: {why}"))
    }

    pub fn note(&mut self, message: impl Display) -> Result {
        self.lines.push(format!("{message}\n").as_bytes())
    }

    pub fn clear(&mut self) {
        self.lines.truncate(0);
    }

    pub fn messages(&self) -> impl Iterator<Item = Result<String>> {
        BufReader::new(self.lines.reader()).lines().map(|line| line.map_err(Error::unusable))
    }
}
