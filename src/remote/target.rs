//! A server or a cluster as a target.

use std::ffi::OsStr;
use std::time::Duration;

use super::address::Address;
use super::blocking::{self, Timeout};
use super::nodes::Nodes;
use super::rehearsal::rehearse;
use super::report::{Answered, deliver};
use super::request::Request;
use super::resp::Value;
use super::session::{Effect, Plan, Session};
use super::slots::Reach;
use super::spanning::Spanning;
use super::transaction::{self, CROSS_SLOT, End};
use super::walk::Walk;
use super::watch::Watch;
use crate::commands::{Command, Control, Handler};
use crate::engine::multi::DOOMED;
use crate::engine::{Failure, Line, Lines, OnError, Outcome, Script, Target};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::Replies;
use crate::store::DbIndex;

/// The most that is sent before the replies are read.
const PIPELINE_COMMANDS: usize = 1000;
const PIPELINE_BYTES: usize = 4 << 20;
/// With no more commands than this at hand, there is little to gain from sending writes together.
const CAREFUL_COMMANDS: usize = 16;
/// No server can answer in no time, which is what `--timeout 0` asks of a file.
const PATIENCE_FOR_ZERO: Duration = Duration::from_secs(1);

pub struct ServerTarget {
    nodes: Nodes,
    session: Session,
    watch: Watch,
    /// The latest SCAN of a cluster, until it is over.
    walk: Option<Walk>,
}

/// How a line is run.
enum Way {
    /// The session answers it, or queues it.
    Session,
    Pipelined(&'static Command),
    Blocking(Timeout),
    Spanning(&'static Command),
}

impl ServerTarget {
    /// Connects at the first command. `db` overrides a database in the URL.
    pub fn new(url: &OsStr, db: Option<DbIndex>, timeout: Duration) -> Result<Self> {
        let address = Address::parse(url)?;
        let session = Session::on(db.or(address.db).unwrap_or_default());
        let patience = if timeout.is_zero() { PATIENCE_FOR_ZERO } else { timeout };
        Ok(Self { nodes: Nodes::new(address, patience), session, watch: Watch::default(), walk: None })
    }

    fn way(&self, line: Line) -> Way {
        let (Ok(command), None) = (line.command(), self.session.open_multi()) else {
            return Way::Session;
        };
        let args = line.args();
        if matches!(command.handler, Handler::Control(_)) {
            Way::Session
        } else if self.nodes.layout.is_cluster() && Reach::of(command, &args) == Reach::Several {
            Way::Spanning(command)
        } else {
            Timeout::of(command, &args).map_or(Way::Pipelined(command), Way::Blocking)
        }
    }

    /// As many of the next lines as can be sent without waiting for a reply.
    fn next_pipeline(&self, lines: &Lines, on_error: OnError) -> Vec<Request> {
        let is_bulk = lines.clone().nth(CAREFUL_COMMANDS).is_some();
        let (mut requests, mut size) = (Vec::new(), 0);
        let (mut first_name, mut is_one_command) = (None, true);
        // While its slot moves, a command with several keys can be put off, and must not be overtaken.
        let mut may_be_put_off = foldhash::HashSet::default();
        for line in lines.clone().take(PIPELINE_COMMANDS) {
            let Way::Pipelined(command) = self.way(line) else { break };
            // What runs behind an error cannot be undone. So a write waits for the replies before
            // it, unless all are the same command, as when records are loaded.
            is_one_command &= *first_name.get_or_insert(command.name) == command.name;
            let must_wait = on_error == OnError::Stop && command.may_write() && !(is_bulk && is_one_command);
            if size > PIPELINE_BYTES || must_wait && !requests.is_empty() {
                break;
            }
            let args = line.args();
            let request = Request::new(command, &args, line.place(), self.session.db);
            if may_be_put_off.contains(&request.reach) {
                break;
            }
            if self.nodes.layout.is_cluster() && command.keys.positions(&args).nth(1).is_some() {
                may_be_put_off.insert(request.reach);
            }
            size += request.bytes.len();
            requests.push(request);
        }
        requests
    }

    fn pipeline(&mut self, lines: &mut Lines, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        let requests = self.next_pipeline(lines, on_error);
        let replies = self.nodes.exchange(&requests)?;
        let answered = Answered { requests: &requests, replies: &replies };
        // Reads behind a failure count as not run.
        let failed =
            answered.first_failure().filter(|(at, _)| on_error == OnError::Stop && !answered.wrote(*at));
        lines.nth(failed.map_or(requests.len() - 1, |(at, _)| at));
        deliver(&requests, replies, on_error, out)
    }

    /// Runs a line that is not pipelined. A failure of its own is an [`Error::Command`] or an [`Error::Line`].
    fn run_alone(&mut self, line: Line, way: Way, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        let (place, db) = (line.place(), self.session.db);
        let (request, reply) = match way {
            Way::Blocking(timeout) => match blocking::wait(line, &timeout, db, &mut self.nodes)? {
                (_, Value::Nil) => return out.nil_array().map(|()| Outcome::default()),
                answered => answered,
            },
            Way::Spanning(command) => {
                let spanning = Spanning { command, args: &line.args(), place, db };
                (spanning.request(spanning.args), spanning.run(&mut self.walk, &mut self.nodes)?)
            }
            Way::Session | Way::Pipelined(_) => return self.in_session(line, on_error, out),
        };
        deliver(&[request], vec![reply], on_error, out)
    }

    fn in_session(&mut self, line: Line, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        let (mut plan, db, was_in_multi) =
            (Plan::default(), self.session.db, self.session.open_multi().is_some());
        let effect = self.session.plan(line, on_error, &mut plan, &mut self.nodes);
        let outcome = match effect {
            Ok(Effect::Exec) => self.exec(&plan, db, on_error, out),
            Ok(Effect::Watch) => {
                let request = Request::new(line.command()?, &line.args(), line.place(), db);
                self.watch.add(request, &mut self.nodes)?;
                out.ok().map(|()| Outcome::default())
            }
            Ok(_) => transaction::deliver(&plan, Vec::new(), on_error, out),
            Err(ref error) => {
                self.session.db = db;
                Err(error.clone())
            }
        };
        if effect == Ok(Effect::Unwatch) || was_in_multi && self.session.open_multi().is_none() {
            self.watch.end(&mut self.nodes);
        }
        Ok(Outcome { quit: effect == Ok(Effect::Quit), ..outcome? })
    }

    /// `db` was selected before the block, and stays so unless the block runs.
    fn exec(&mut self, plan: &Plan, db: DbIndex, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        let db_after = std::mem::replace(&mut self.session.db, db);
        if transaction::crossing(plan, &self.watch, &self.nodes).is_some() {
            return Err(Error::fixed(CROSS_SLOT));
        }
        match transaction::run(plan, &mut self.watch, on_error, &mut self.nodes)? {
            End::Ran(replies) => {
                self.session.db = db_after;
                transaction::deliver(plan, replies, on_error, out)
            }
            End::Spoiled => out.nil_array().map(|()| Outcome::default()),
            End::Refused(Failure { place, error }) if on_error == OnError::Stop => {
                Err(Error::Line(place, error))
            }
            End::Refused(Failure { error, .. }) => Err(Error::prefixed(format_args!("{DOOMED} {error}"))),
        }
    }

    /// A failure that leaves everything unchanged is an [`Error::Line`].
    fn run_script(&mut self, script: &Script, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        let (mut plan, mut session, mut quit) = (Plan::default(), Session::on(self.session.db), false);
        script.replay(|mut lines| {
            while !quit && let Some(line) = lines.next() {
                match session.plan(line, on_error, &mut plan, &mut self.nodes)? {
                    Effect::Watch => session.watch_within_script(&line.args()),
                    effect => quit = effect == Effect::Quit,
                }
            }
            Ok(!quit)
        })?;
        let unfinished = session.open_multi().map(Failure::unfinished_multi);
        if on_error == OnError::Stop {
            rehearse(script, &plan)?;
            if let Some(Failure { place, error }) = unfinished {
                return Err(Error::Line(place, error));
            }
        }
        // Under `Stop` the caller says so itself.
        let unchanged = if on_error == OnError::Stop { "" } else { "; nothing changed" };
        if let Some(place) = transaction::crossing(&plan, &self.watch, &self.nodes) {
            return Err(Error::Line(
                place,
                format!(
                    "CROSSSLOT a cluster runs a transaction on one slot only, and here the script needs more: \
                     use `rkv script --stream`, or give its keys one {{hash tag}}{unchanged}"
                ),
            ));
        }
        let replies = match transaction::run(&plan, &mut self.watch, on_error, &mut self.nodes)? {
            End::Ran(replies) => replies,
            End::Refused(Failure { place, error }) => return Err(Error::Line(place, error + unchanged)),
            End::Spoiled => return Err(Error::unusable("the server dropped the transaction")),
        };
        self.session.db = session.db;
        let outcome = transaction::deliver(&plan, replies, on_error, out)?;
        Ok(Outcome { quit, stopped: outcome.stopped.or(unfinished), ..outcome })
    }
}

fn stopped(place: LineOrigin, error: String) -> Outcome {
    Outcome { stopped: Some(Failure { place, error }), ..Outcome::default() }
}

impl Target for ServerTarget {
    fn script(&mut self, script: &Script, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        if self.watch.reach.is_some() || self.open_multi().is_some() {
            return Err(Error::usage("on a server, a script cannot start inside WATCH or MULTI"));
        }
        self.nodes.discover()?;
        match self.run_script(script, on_error, out) {
            Err(Error::Line(place, error)) => Ok(stopped(place, error)),
            other => other,
        }
    }

    fn step(&mut self, lines: &mut Lines, on_error: OnError, out: &mut Replies) -> Result<Outcome> {
        let Some(line) = lines.clone().next() else {
            return Ok(Outcome::default());
        };
        // Queueing needs no server, and a long block should not cost a system call a line.
        let is_exec = |command: &Command| matches!(command.handler, Handler::Control(Control::Exec));
        if self.session.open_multi().is_none() || line.command().is_ok_and(is_exec) {
            self.nodes.discover()?;
        }
        let way = match self.way(line) {
            Way::Pipelined(_) => return self.pipeline(lines, on_error, out),
            way => way,
        };
        lines.next();
        match self.run_alone(line, way, on_error, out) {
            Err(Error::Line(place, error)) => Ok(stopped(place, error)),
            Err(Error::Command(error)) if on_error == OnError::Stop => {
                Ok(stopped(line.place(), error.into()))
            }
            Err(Error::Command(error)) => {
                out.error(&error, Some(line.place())).map(|()| Outcome { skipped: 1, ..Outcome::default() })
            }
            other => other,
        }
    }

    fn selected(&self) -> DbIndex {
        self.session.db
    }

    fn open_multi(&self) -> Option<LineOrigin> {
        self.session.open_multi()
    }
}
