//! Loads append-only files into an empty database, and hands over the keys that they leave there.

use std::io::{BufRead, BufReader};

use super::entries::{Entries, Step, cut_off};
use super::runner::Runner;
use super::stand_ins::Substituting;
use crate::codec::model::{Head, KeyName};
use crate::codec::omissions::{ForeignKey, Intake, Omissions};
use crate::codec::{rdb, stored};
use crate::error::{Error, Result};
use crate::spill::spool::Spool;
use crate::store::Writer;
use crate::sys::signals;
use crate::transfer::{Loader, Loading, Selection};

/// What it means that a file ends inside a command or a transaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CutTail {
    Refuse,
    /// That much is left out, with a note.
    Allow,
    /// Another file follows, so no crash can have caused it.
    Damage,
}

pub struct Replay<'d, 't> {
    db: &'d mut Writer<'t>,
    runner: Runner,
}

impl<'d, 't> Replay<'d, 't> {
    /// `scratch` must be empty.
    pub fn new(scratch: &'d mut Writer<'t>) -> Self {
        scratch.suspend_expiry();
        Self { db: scratch, runner: Runner::default() }
    }

    pub fn file(&mut self, mut source: impl BufRead, cut_tail: CutTail, omissions: &mut Omissions) -> Result {
        let mut start = 0;
        if rdb::is_rdb(source.fill_buf().map_err(Error::usage)?) {
            let stand_ins = &mut self.runner.stand_ins;
            Loader::load(self.db, Loading::default(), |sink| {
                rdb::read(&mut source, &mut Substituting { sink, stand_ins }, omissions)
                    .map(|len| start = len)
            })?;
        }
        self.runner.select(self.db, 0);
        let Some((position, what)) = self.commands(Entries::new(source, start), omissions)? else {
            return Ok(());
        };
        match cut_tail {
            CutTail::Allow => {
                omissions.note(format_args!("left out {what} that is cut off, from byte {position} on"))
            }
            CutTail::Refuse => Err(at(position, cut_off(what))),
            CutTail::Damage => {
                Err(at(position, Error::usage("the file is cut off, though another follows it")))
            }
        }
    }

    /// Runs all that is whole. If the input ends inside something, says where that starts and what it is.
    fn commands(
        &mut self,
        mut entries: Entries<impl BufRead>,
        omissions: &mut Omissions,
    ) -> Result<Option<(u64, &'static str)>> {
        // From MULTI on, entries wait in `block` until EXEC shows that none is missing.
        let (mut block, mut block_start) = (Spool::default(), None);
        loop {
            signals::check()?;
            match (entries.advance().map_err(|error| at(entries.position, error))?, block_start) {
                (Step::End, None) => return Ok(None),
                (Step::Cut, None) => return Ok(Some((entries.position, "a command"))),
                (Step::End | Step::Cut, Some(start)) => return Ok(Some((start, "a MULTI block"))),
                (Step::Entry, _) => {}
            }
            let words = entries.words();
            let is = |name: &str| matches!(words[..], [only] if only.eq_ignore_ascii_case(name.as_bytes()));
            match block_start {
                None if is("multi") => {
                    block_start = Some(entries.position);
                    block.push(&entries.bytes)?;
                }
                None => self.runner.run(self.db, &words, entries.position, omissions)?,
                Some(start) if is("exec") || is("discard") => {
                    if is("exec") {
                        self.block(&block, start, omissions)?;
                    }
                    block.truncate(0);
                    block_start = None;
                }
                Some(_) => block.push(&entries.bytes)?,
            }
        }
    }

    fn block(&mut self, block: &Spool, start: u64, omissions: &mut Omissions) -> Result {
        let mut entries = Entries::new(BufReader::new(block.reader()), start);
        // This passes over the MULTI.
        entries.advance()?;
        while let Step::Entry = entries.advance()? {
            signals::check()?;
            self.runner.run(self.db, &entries.words(), entries.position, omissions)?;
        }
        Ok(())
    }

    /// Speaks up about the databases above rkv's that hold keys.
    pub fn check_databases(&self, selection: Selection, omissions: &mut Omissions) -> Result {
        self.runner.stand_ins.high_databases.iter().try_for_each(|number| match selection.db {
            None => omissions.unsupported(format_args!("database {number}"), "rkv has databases 0 to 15"),
            Some(_) => omissions.note(format_args!("left out database {number}, whose keys are not counted")),
        })
    }

    /// Hands over every key, with the deadlines that it had last, whether or not they have passed.
    pub fn deliver(&mut self, sink: &mut dyn Intake, omissions: &mut Omissions) -> Result {
        let stand_ins = &self.runner.stand_ins;
        Selection::default().walk(self.db, "storing", |db, key, record| {
            let (name, deadline) = (KeyName::of(db.selected(), key), record.deadline);
            if !sink.admits(name) {
                return Ok(());
            }
            if let Some(why) = stand_ins.reason(db, record)? {
                return sink.foreign(ForeignKey { name, deadline, why: &why }, omissions);
            }
            sink.begin(Head { db: db.selected(), key, kind: record.kind, deadline })?;
            stored::parts(db, record, &mut |part| sink.part(part)).map_err(|error| name.blame(error))?;
            sink.end()
        })
    }
}

fn at(position: u64, error: Error) -> Error {
    match error {
        Error::Usage(why) => Error::usage(format_args!("byte {position}: {why}")),
        other => other,
    }
}
