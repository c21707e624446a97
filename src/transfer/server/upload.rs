//! Stores keys on a server. It cannot roll back, so all that can be checked is checked before the
//! first write, and a failure after that says what was stored.

use std::fmt::Write;

use super::{Info, ask, select};
use crate::codec::Omissions;
use crate::codec::model::KeyName;
use crate::codec::rdb::{self, Plan, Version};
use crate::engine::{Batch, OnError, Target};
use crate::error::{Error, LineOrigin, Result};
use crate::limits::{DATABASES, VALUE_BYTES};
use crate::reply::{Replies, Token};
use crate::spill::spool::Spool;
use crate::store::{DbIndex, Kind, Reader, Record};
use crate::sys::signals;
use crate::transfer::import::already_exists;
use crate::transfer::{OnExisting, Selection, Tally};

const BATCH_KEYS: usize = 1000;
const BATCH_BYTES: usize = 2 << 20;

/// Copies every key of `staged` to the same database of the server. The tally has those that were
/// stored and those that existed.
pub fn upload(
    staged: &mut Reader,
    target: &mut dyn Target,
    on_existing: OnExisting,
    omissions: &mut Omissions,
) -> Result<Tally> {
    let (info, mut has_database) = (Info::of(target)?, [false; DATABASES]);
    for db in DbIndex::all() {
        staged.select(db);
        has_database[db.number()] = staged.key_count()? > 0 && select(target, db)?;
    }
    let server = Capacity { version: info.rdb_version(), has_json: info.has_json(), has_database };

    let (mut queue, mut total) = (Queue::default(), 0);
    Selection::default().walk(staged, "checking", |staged, key, record| {
        if let Err(why) = server.payload(staged, record)? {
            return omissions.unsupported_key(KeyName::of(staged.selected(), key), why);
        }
        total += 1;
        if on_existing != OnExisting::Refuse {
            return Ok(());
        }
        queue.make_room(staged.selected(), |queue| queue.check_absent(target))?;
        queue.batch.push(LineOrigin::default(), &[b"exists", key])
    })?;
    queue.check_absent(target)?;

    let mut ledger = Ledger { on_existing, ..Ledger::default() };
    let sent = Selection::default().walk(staged, "sending", |staged, key, record| {
        let Ok(payload) = server.payload(staged, record)? else {
            return Ok(());
        };
        queue.make_room(staged.selected(), |queue| queue.send(target, &mut ledger))?;
        let batch = &mut queue.batch;
        batch.begin(LineOrigin::default(), b"restore");
        batch.arg(key)?;
        batch.arg(itoa::Buffer::new().format(record.deadline.unwrap_or(0)).as_bytes())?;
        batch.arg(payload.reader().next_bytes(payload.len() as usize)?)?;
        batch.arg(b"absttl")?;
        if on_existing == OnExisting::Replace {
            batch.arg(b"replace")?;
        }
        batch.end();
        Ok(())
    });
    match sent.and_then(|()| queue.send(target, &mut ledger)) {
        Ok(()) => Ok(Tally { stored: ledger.stored, existing: ledger.existing, ..Tally::default() }),
        Err(error) => Err(ledger.explain(error, total)),
    }
}

/// What a server can hold.
struct Capacity {
    version: Version,
    has_json: bool,
    has_database: [bool; DATABASES],
}

impl Capacity {
    /// The payload for a key of the selected database, or why there can be none.
    fn payload(&self, db: &mut Reader, record: &Record<&[u8]>) -> Result<Result<Spool, &'static str>> {
        if !self.has_database[db.selected().number()] {
            return Ok(Err("the server lacks that database"));
        }
        if record.kind == Kind::Json && !self.has_json {
            return Ok(Err("the server lacks the JSON module"));
        }
        let payload = match Plan::choose(db, record, self.version)? {
            Ok(plan) => rdb::dump(db, record, plan)?,
            Err(why) => return Ok(Err(why)),
        };
        let fits = payload.len() <= VALUE_BYTES as u64;
        Ok(if fits { Ok(payload) } else { Err("RESTORE takes 512 MB at most, so move it in an RDB file") })
    }
}

/// Commands for one database, each with a key as its first argument.
#[derive(Default)]
struct Queue {
    db: DbIndex,
    batch: Batch,
    len: usize,
}

impl Queue {
    /// Readies it for one more command in `db`. `run` is called first if need be, and must empty it.
    fn make_room(&mut self, db: DbIndex, run: impl FnOnce(&mut Self) -> Result) -> Result {
        if db != self.db || self.len >= BATCH_KEYS || self.batch.bytes() >= BATCH_BYTES {
            run(self)?;
        }
        self.db = db;
        self.len += 1;
        Ok(())
    }

    fn name(&self, position: usize) -> KeyName<'_> {
        let key = self.batch.lines().nth(position).and_then(|line| line.args().first().copied());
        KeyName::of(self.db, key.unwrap_or_default())
    }

    fn span(&self, first: usize, last: usize) -> String {
        match first == last {
            true => self.name(first).to_string(),
            false => format!("{} to {}", self.name(first), self.name(last)),
        }
    }

    /// Selects its database on the server for `work`, and empties itself afterwards.
    fn drain(
        &mut self,
        target: &mut dyn Target,
        work: impl FnOnce(&Self, &mut dyn Target) -> Result,
    ) -> Result {
        if self.len > 0 {
            if target.selected() != self.db {
                target.call(&[b"select", self.db.to_string().as_bytes()])?;
            }
            work(self, target)?;
        }
        self.batch.clear();
        self.len = 0;
        Ok(())
    }

    fn check_absent(&mut self, target: &mut dyn Target) -> Result {
        self.drain(target, |queue, target| {
            ask(target, &queue.batch, |position, reply| match reply {
                Token::Int(0) => Ok(()),
                _ => Err(already_exists(queue.name(position))),
            })
        })
    }

    fn send(&mut self, target: &mut dyn Target, ledger: &mut Ledger) -> Result {
        self.drain(target, |queue, target| {
            let (mut lines, mut position) = (queue.batch.lines(), 0);
            while !lines.is_empty() {
                signals::check()?;
                let mut replies = Replies::default();
                target.step(&mut lines, OnError::KeepGoing, &mut replies).inspect_err(|error| {
                    if let Error::ReplyLost(_) = error {
                        ledger.in_doubt = Some(queue.span(position, queue.len - 1));
                    }
                })?;
                let (mut tokens, mut outcomes) = (replies.tokens(), Vec::new());
                while !tokens.is_done() {
                    outcomes.push(match tokens.next_token()? {
                        Token::Error(why, _) => Some(String::from_utf8_lossy(why).into_owned()),
                        _ => None,
                    });
                }
                for run in outcomes.chunk_by(PartialEq::eq) {
                    let last = position + run.len() - 1;
                    match &run[0] {
                        // The server itself tells, so a key that another client has just made is kept too.
                        Some(why) if ledger.on_existing == OnExisting::Skip && why.starts_with("BUSYKEY") => {
                            ledger.existing += run.len() as u64;
                        }
                        Some(why) => ledger.refused.push(format!("{}: {why}", queue.span(position, last))),
                        None => {
                            ledger.stored += run.len() as u64;
                            ledger.last_stored = queue.name(last).to_string();
                        }
                    }
                    position = last + 1;
                }
                if !ledger.refused.is_empty() {
                    let refusals = ledger.refused.join("\n  ");
                    return Err(Error::usage(format_args!("the server refused\n  {refusals}")));
                }
            }
            Ok(())
        })
    }
}

/// What became of the keys, which are sent by database and then in byte order.
#[derive(Default)]
struct Ledger {
    on_existing: OnExisting,
    /// Keys that were left as they were.
    existing: u64,
    stored: u64,
    last_stored: String,
    /// Runs of keys, with the reason. Sending stops after the first pipeline that has any.
    refused: Vec<String>,
    /// The keys of a pipeline that went unanswered.
    in_doubt: Option<String>,
}

impl Ledger {
    fn explain(self, error: Error, total: u64) -> Error {
        let Self { on_existing, existing, stored, last_stored, refused, in_doubt } = self;
        if stored == 0 && in_doubt.is_none() {
            return error;
        }
        let mut text = format!("{error}\na server cannot roll back: {stored} of {total} keys were stored");
        if stored > 0 {
            let others = if refused.is_empty() { "" } else { " others" };
            _ = write!(text, ", namely all{others} up to {last_stored}, in byte order");
            if existing > 0 {
                text += ", except those that existed";
            }
        }
        if let Some(keys) = in_doubt {
            _ = write!(text, "\n{keys} may or may not have been stored");
        }
        let option = if on_existing == OnExisting::Skip { "--skip-existing" } else { "--replace" };
        Error::ReplyLost(format!("{text}\nno later key was; to finish, import again with {option}"))
    }
}
