//! SELECT, MULTI and WATCH, worked out before anything is sent.
//!
//! A script's own MULTI blocks can then run inside the one transaction that carries the script.

use super::nodes::Nodes;
use super::request::Request;
use crate::commands::{Args, Command, KeyArgs};
use crate::engine::multi::{Action, Multi};
use crate::engine::{Batch, Line, OnError};
use crate::error::{Error, LineOrigin, Result};
use crate::store::DbIndex;

/// A reply to come.
pub(super) enum Item {
    Ok,
    Queued,
    /// The header of EXEC's reply.
    Block(u64),
    /// EXEC's reply when a watched key has changed.
    Spoiled,
    Failed(LineOrigin, String),
    /// The server's reply to the next request.
    Reply {
        is_in_block: bool,
    },
}

/// What to send as one transaction, and how to lay out its replies.
#[derive(Default)]
pub(super) struct Plan {
    pub items: Vec<Item>,
    pub requests: Vec<Request>,
}

/// What a line asks for that lies beyond the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    None,
    Watch,
    Unwatch,
    Exec,
    Quit,
}

/// Keys that a script watches. Nobody else runs meanwhile, so only the script can change them.
#[derive(Default)]
struct OwnWatch {
    keys: foldhash::HashSet<Vec<u8>>,
    in_databases: foldhash::HashSet<(DbIndex, Vec<u8>)>,
    is_spoiled: bool,
    /// A write whose result would decide the matter.
    doubt: Option<LineOrigin>,
}

#[derive(Default)]
pub(super) struct Session {
    pub db: DbIndex,
    multi: Multi,
    /// The lines of the open MULTI.
    queue: Batch,
    watch: OwnWatch,
    /// A bit for each database that the server is known to have.
    known_databases: u16,
}

impl Session {
    pub fn on(db: DbIndex) -> Self {
        Self { db, ..Self::default() }
    }

    pub fn open_multi(&self) -> Option<LineOrigin> {
        self.multi.opened_at()
    }

    /// Adds a line to `plan`. Under [`OnError::Stop`] a failure is an [`Error::Line`].
    pub fn plan(
        &mut self,
        line: Line,
        on_error: OnError,
        plan: &mut Plan,
        nodes: &mut Nodes,
    ) -> Result<Effect> {
        match self.dispatch(line, on_error, plan, nodes) {
            Err(Error::Command(error)) if on_error == OnError::Stop => {
                Err(Error::Line(line.place(), error.into()))
            }
            Err(Error::Command(error)) => {
                plan.items.push(Item::Failed(line.place(), error.into()));
                Ok(Effect::None)
            }
            other => other,
        }
    }

    fn dispatch(
        &mut self,
        line: Line,
        on_error: OnError,
        plan: &mut Plan,
        nodes: &mut Nodes,
    ) -> Result<Effect> {
        let effect = match self.multi.advance(line)? {
            Action::Run(command) => {
                let args = line.args();
                self.note_write(command, &args, line.place());
                plan.requests.push(Request::new(command, &args, line.place(), self.db));
                plan.items.push(Item::Reply { is_in_block: false });
                return Ok(Effect::None);
            }
            Action::Queue => {
                self.queue.add(line);
                plan.items.push(Item::Queued);
                return Ok(Effect::None);
            }
            Action::Exec(len) => return self.exec(len, on_error, plan, nodes),
            Action::Abort(error) => {
                self.watch = OwnWatch::default();
                return Err(error);
            }
            Action::Begin => {
                self.queue.clear();
                Effect::None
            }
            Action::Discard | Action::Unwatch => {
                self.watch = OwnWatch::default();
                Effect::Unwatch
            }
            Action::Select => self.select(Args::selected_by(&line.args())?, nodes)?,
            Action::Watch => Effect::Watch,
            Action::Quit => Effect::Quit,
        };
        plan.items.push(Item::Ok);
        Ok(effect)
    }

    fn select(&mut self, db: DbIndex, nodes: &mut Nodes) -> Result<Effect> {
        if self.known_databases & 1 << db.number() == 0 {
            nodes.check_database(db)?;
            self.known_databases |= 1 << db.number();
        }
        self.db = db;
        Ok(Effect::None)
    }

    fn exec(&mut self, len: u64, on_error: OnError, plan: &mut Plan, nodes: &mut Nodes) -> Result<Effect> {
        let (queue, watch) = (std::mem::take(&mut self.queue), std::mem::take(&mut self.watch));
        if watch.is_spoiled {
            plan.items.push(Item::Spoiled);
            return Ok(Effect::None);
        }
        if let Some(place) = watch.doubt {
            let error = "ERR this may change a watched key, and a server cannot decide EXEC on that within \
                         one transaction; use --stream. Nothing was sent";
            return Err(Error::Line(place, error.to_owned()));
        }
        plan.items.push(Item::Block(len));
        for line in queue.lines() {
            self.plan(line, on_error, plan, nodes)?;
            if let Some(Item::Reply { is_in_block }) = plan.items.last_mut() {
                *is_in_block = true;
            }
        }
        Ok(Effect::Exec)
    }

    /// Carries out a WATCH that stands in a whole script.
    pub fn watch_within_script(&mut self, keys: &[&[u8]]) {
        self.watch.keys.extend(keys.iter().map(|key| key.to_vec()));
        self.watch.in_databases.extend(keys.iter().map(|key| (self.db, key.to_vec())));
    }

    fn note_write(&mut self, command: &Command, args: &[&[u8]], place: LineOrigin) {
        let watch = &mut self.watch;
        if watch.keys.is_empty() || !command.may_write() {
            return;
        }
        if let (true, [key, ..]) = (command.surely_writes(args), args) {
            watch.is_spoiled |= watch.in_databases.contains(&(self.db, key.to_vec()));
        } else if command.keys == KeyArgs::None
            || command.keys.positions(args).any(|at| watch.keys.contains(args[at]))
        {
            watch.doubt.get_or_insert(place);
        }
    }
}
