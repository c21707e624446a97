//! Runs a plan as one MULTI/EXEC.

use std::cell::{Cell, RefCell};

use super::errand::{Errand, Route};
use super::link::{Link, Sent};
use super::nodes::Nodes;
use super::report::{Answered, Delivery, check_usable, in_doubt};
use super::request::Request;
use super::resp::{Value, pack};
use super::retry::is_turned_away;
use super::session::{Item, Plan};
use super::slots::Reach;
use super::watch::Watch;
use crate::engine::{Failure, OnError, Outcome};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::Replies;
use crate::store::DbIndex;
use crate::sys::signals;

pub(super) const CROSS_SLOT: &str = "CROSSSLOT Keys in request don't hash to the same slot";
/// What a server puts before the reason for which it refuses EXEC itself.
const EXEC_REFUSED: &str = "EXECABORT Transaction discarded because of: ";

/// How a transaction ended.
pub(super) enum End {
    /// A reply for each request.
    Ran(Vec<Value>),
    /// A watched key changed, or can no longer be vouched for.
    Spoiled,
    /// Nothing ran, because of the request at this place.
    Refused(Failure),
}

/// The first request that takes a transaction beyond one slot of a cluster.
pub(super) fn crossing(plan: &Plan, watch: &Watch, nodes: &Nodes) -> Option<LineOrigin> {
    let mut reach = watch.reach.unwrap_or(Reach::Anywhere);
    let crosses = |request: &&Request| {
        reach = reach.and(request.reach);
        reach == Reach::Several
    };
    nodes
        .layout
        .is_cluster()
        .then(|| plan.requests.iter().find(crosses))
        .flatten()
        .map(|request| request.place)
}

/// `plan` must not be [`crossing`] slots.
pub(super) fn run(plan: &Plan, watch: &mut Watch, on_error: OnError, nodes: &mut Nodes) -> Result<End> {
    let reach = plan.requests.iter().map(|request| request.reach).fold(Reach::Anywhere, Reach::and);
    let route = match watch.reach.map(|_| watch.node(nodes)) {
        None if plan.requests.is_empty() => return Ok(End::Ran(Vec::new())),
        Some(None) => return watch.note_transaction(false, nodes).map(|()| End::Spoiled),
        Some(Some(node)) if reach == Reach::Anywhere => Route::Moved(node),
        // Even if the keys were watched where their slot is going, only its owner knows whether they have all left.
        _ => Route::Owner(reach),
    };
    let in_block =
        |item: &Item| if let Item::Reply { is_in_block } = item { Some(*is_in_block) } else { None };
    let is_in_block: Vec<bool> = plan.items.iter().filter_map(in_block).collect();
    let mut left_out = vec![None; plan.requests.len()];
    loop {
        let (refusals, has_watch_held) = (RefCell::default(), Cell::new(true));
        let requests = &plan.requests;
        let transaction =
            Transaction { requests, left_out: &left_out, route, watch, refusals, has_watch_held };
        let reply = nodes.exchange_one(&transaction)?;
        let Transaction { refusals, has_watch_held, .. } = transaction;
        watch.note_transaction(has_watch_held.get(), nodes)?;
        check_usable(&reply, on_error)?;
        match reply {
            Value::Array(replies) => return Ok(End::Ran(replies)),
            Value::Error(error) if refusals.borrow().is_empty() => {
                return Err(Error::unusable(format_args!("the server refused the transaction: {error}")));
            }
            Value::Error(_) => {}
            _ => return Ok(End::Spoiled),
        }
        for (at, reply) in refusals.take() {
            check_usable(&reply, on_error)?;
            if on_error == OnError::Stop || is_in_block[at] {
                let error = reply.error().unwrap_or_default().to_owned();
                return Ok(End::Refused(Failure { place: plan.requests[at].place, error }));
            }
            left_out[at] = Some(reply);
        }
    }
}

/// Its reply is a list with a reply for each request, or nil if it is spoiled, or an error if nothing ran.
struct Transaction<'a> {
    requests: &'a [Request],
    /// The errors of requests that are left out, as `--keep-going` allows.
    left_out: &'a [Option<Value>],
    route: Route,
    watch: &'a Watch,
    /// The requests that the server would not queue at the latest try, by position.
    refusals: RefCell<Vec<(usize, Value)>>,
    has_watch_held: Cell<bool>,
}

impl Errand for Transaction<'_> {
    fn route(&self) -> Route {
        self.route
    }

    fn db(&self) -> Option<DbIndex> {
        self.requests.first().map(|first| first.db)
    }

    /// Commands sent behind a refused MULTI would each run at once, so they wait for its reply.
    fn send(&self, link: &mut Link) -> Sent {
        link.send(&pack("multi", &[]))
    }

    fn receive(&self, link: &mut Link) -> Sent<Value> {
        self.refusals.take();
        if let refusal @ Value::Error(_) = link.receive()? {
            return Ok(refusal);
        }
        let (has_watch_held, first_db) = (self.watch.holds_on(link), link.db);
        let refusal = self.queue(link)?;
        // Both DISCARD and EXEC end the watch.
        link.watches = 0;
        if refusal.is_none() && has_watch_held && signals::check().is_ok() {
            return self.exec(link, first_db);
        }
        if let Some(error) = link.call("discard", &[])?.error() {
            return Err(link.failure(error).into());
        }
        signals::check()?;
        self.has_watch_held.set(has_watch_held || refusal.is_some());
        Ok(refusal.unwrap_or(Value::Nil))
    }
}

impl Transaction<'_> {
    fn sent(&self) -> impl Iterator<Item = (usize, &Request)> {
        self.requests.iter().enumerate().filter(|(at, _)| self.left_out[*at].is_none())
    }

    /// If the server refuses any request, returns the refusal that decides what happens next.
    fn queue(&self, link: &mut Link) -> Sent<Option<Value>> {
        let mut db = link.db;
        for (_, request) in self.sent() {
            if switches(&mut db, request) {
                link.send(&pack("select", &[db.to_string().as_bytes()]))?;
            }
            link.send(&request.bytes)?;
        }
        link.flush()?;
        let mut refusals = self.refusals.borrow_mut();
        db = link.db;
        for (at, request) in self.sent() {
            for _ in 0..=u8::from(switches(&mut db, request)) {
                refusals.extend(Some(link.receive()?).filter(Value::is_error).map(|reply| (at, reply)));
            }
        }
        let deciding = refusals.iter().find(|(_, reply)| is_turned_away(reply)).or(refusals.first());
        Ok(deciding.map(|(_, reply)| reply.clone()))
    }

    fn exec(&self, link: &mut Link, mut db: DbIndex) -> Sent<Value> {
        let writes = self.sent().any(|(_, request)| request.may_write);
        if writes {
            signals::defer();
        }
        let doubt = |error| in_doubt(error, self.requests.iter().map(|request| request.place));
        let reply =
            link.call("exec", &[]).map_err(|fault| if writes { doubt(fault.into()).into() } else { fault });
        let mut values = match reply? {
            Value::Array(values) => values.into_iter(),
            Value::Error(error) => {
                return Ok(Value::Error(error.trim_start_matches(EXEC_REFUSED).to_owned()));
            }
            Value::Nil => return Ok(Value::Nil),
            _ => Vec::new().into_iter(),
        };
        let reply = |(request, left_out): (&Request, &Option<Value>)| match left_out {
            Some(error) => Some(error.clone()),
            None => {
                values.nth(usize::from(switches(&mut db, request))).map(|reply| request.form.settled(reply))
            }
        };
        let replies: Option<Vec<_>> = self.requests.iter().zip(self.left_out).map(reply).collect();
        link.db = db;
        Ok(Value::Array(replies.ok_or_else(|| doubt(link.failure("its reply to EXEC is too short")))?))
    }
}

/// Follows the selected database, and says whether a SELECT stands before this request.
fn switches(db: &mut DbIndex, request: &Request) -> bool {
    std::mem::replace(db, request.db) != request.db
}

/// Hands over the replies of a plan that ran. If it failed but changed nothing, there are none.
pub(super) fn deliver(
    plan: &Plan,
    replies: Vec<Value>,
    on_error: OnError,
    out: &mut Replies,
) -> Result<Outcome> {
    let answered = Answered { requests: &plan.requests, replies: &replies };
    let mut outcome = Outcome { wrote: answered.wrote(0), ..Outcome::default() };
    if let (OnError::Stop, Some((_, mut failure))) = (on_error, answered.first_failure()) {
        if !outcome.wrote {
            return Ok(Outcome { stopped: Some(failure), ..outcome });
        }
        let applied = answered.applied(0);
        failure.error +=
            &format!("; a server cannot roll back, so it applied all that did not fail: {applied}");
        outcome.stopped = Some(failure);
    }
    let (mut delivery, mut answers) = (Delivery::new(out, outcome), plan.requests.iter().zip(replies));
    let written = plan.items.iter().try_for_each(|item| match item {
        Item::Ok => delivery.out.ok(),
        Item::Queued => delivery.out.status("QUEUED"),
        Item::Block(len) => delivery.out.array(*len),
        Item::Spoiled => delivery.out.nil_array(),
        Item::Failed(place, error) => delivery.error(*place, error),
        Item::Reply { .. } => {
            answers.next().map_or(Ok(()), |(request, reply)| delivery.reply(request, reply))
        }
    });
    delivery.finish(written)
}
