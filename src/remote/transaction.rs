//! Runs a plan as one MULTI/EXEC, and WATCH, which decides whether it runs.

use std::time::Instant;

use redis::Value;

use super::link::Link;
use super::nodes::{NodeId, Nodes, Route};
use super::reply::{error_text, is_error};
use super::report::{Answered, Delivery, check_usable, in_doubt};
use super::request::{Reach, Request, packed};
use super::session::{Item, Plan};
use crate::engine::multi::DOOMED;
use crate::engine::{Failure, OnError, Outcome};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::Replies;
use crate::store::DbIndex;
use crate::sys::signals;

pub(super) const CROSS_SLOT: &str = "CROSSSLOT Keys in request don't hash to the same slot";

/// Keys under WATCH on the server. They are watched only while that connection lasts.
#[derive(Debug, Clone, Copy)]
pub(super) struct Watch {
    node: NodeId,
    reach: Reach,
    is_lost: bool,
}

impl Watch {
    /// Sends a WATCH, on top of any `earlier` one.
    pub fn add(earlier: Option<Self>, request: Request, nodes: &mut Nodes) -> Result<Self> {
        let reach = earlier.map_or(request.reach, |watch| watch.reach.and(request.reach));
        if reach == Reach::Several && nodes.is_cluster() {
            return Err(Error::fixed(CROSS_SLOT));
        }
        let was_lost = earlier.is_some_and(|watch| !watch.holds(nodes));
        for reply in nodes.exchange(&[request])? {
            check_usable(&reply, OnError::Stop)?;
            error_text(&reply).map_or(Ok(()), |error| Err(Error::prefixed(error)))?;
        }
        let node = nodes.route(reach).node;
        nodes.link(node).into_iter().for_each(|link| link.is_watching = true);
        Ok(Self { node, reach, is_lost: was_lost || earlier.is_some_and(|watch| watch.node != node) })
    }

    fn holds(self, nodes: &mut Nodes) -> bool {
        !self.is_lost && nodes.link(self.node).is_some_and(|link| link.is_watching)
    }

    pub fn end(self, nodes: &mut Nodes) {
        if nodes.link(self.node).is_some_and(|link| std::mem::take(&mut link.is_watching)) {
            // A connection that fails is dropped, which ends the watch as well.
            let _ = nodes.with(self.node, |link| link.call(&[b"unwatch"]));
        }
    }
}

/// How a transaction ended.
pub(super) enum End {
    /// A reply for each request.
    Ran(Vec<Value>),
    /// A watched key changed.
    Spoiled,
    /// Nothing ran, because of the request at this place.
    Refused(Failure),
}

/// How one try ended.
enum Try {
    Ended(End),
    /// The server would not queue these requests, so nothing ran.
    TurnedAway(Vec<(usize, Value)>),
}

/// The first request that takes a transaction beyond one slot of a cluster.
pub(super) fn crossing(plan: &Plan, watch: Option<Watch>, nodes: &Nodes) -> Option<LineOrigin> {
    let mut reach = watch.map_or(Reach::Anywhere, |watch| watch.reach);
    let crosses = |request: &&Request| {
        reach = reach.and(request.reach);
        reach == Reach::Several
    };
    nodes.is_cluster().then(|| plan.requests.iter().find(crosses)).flatten().map(|request| request.place)
}

/// `plan` must not be [`crossing`] slots.
pub(super) fn run(plan: &Plan, watch: Option<Watch>, on_error: OnError, nodes: &mut Nodes) -> Result<End> {
    if watch.is_none() && plan.requests.is_empty() {
        return Ok(End::Ran(Vec::new()));
    }
    let reach = plan.requests.iter().map(|request| request.reach).fold(Reach::Anywhere, Reach::and);
    let mut route = watch.map_or(nodes.route(reach), |watch| Route::to(watch.node));
    let in_block =
        |item: &Item| if let Item::Reply { is_in_block } = item { Some(*is_in_block) } else { None };
    let is_in_block: Vec<bool> = plan.items.iter().filter_map(in_block).collect();
    // The errors of requests that are left out, as `--keep-going` allows.
    let mut left_out = vec![None; plan.requests.len()];
    let (start, mut tries) = (Instant::now(), 0);
    loop {
        if watch.is_some_and(|watch| watch.node != route.node || !watch.holds(nodes)) {
            return Ok(End::Spoiled);
        }
        let refusals =
            match nodes.with(route.node, |link| try_once(link, route, &plan.requests, &left_out))? {
                Try::Ended(end) => return Ok(end),
                Try::TurnedAway(refusals) => refusals,
            };
        tries += 1;
        if let Some(detour) = refusals.iter().find_map(|(_, reply)| nodes.detour(reply, route))
            && nodes.may_retry(start, tries)
        {
            route = detour;
            continue;
        }
        for (at, reply) in refusals {
            check_usable(&reply, on_error)?;
            if on_error == OnError::Stop || is_in_block[at] {
                let error = error_text(&reply).unwrap_or_default();
                return Ok(End::Refused(Failure { place: plan.requests[at].place, error }));
            }
            left_out[at] = Some(reply);
        }
    }
}

fn try_once(link: &mut Link, route: Route, requests: &[Request], left_out: &[Option<Value>]) -> Result<Try> {
    let sent = || requests.iter().enumerate().filter(|(at, _)| left_out[*at].is_none());
    link.select(requests.first().map_or(link.db, |first| first.db))?;
    if route.is_asking {
        link.call(&[b"asking"])?;
    }
    // Commands sent behind a refused MULTI would each run at once.
    if let Some(error) = error_text(&link.call(&[b"multi"])?) {
        return Err(link.failure(error));
    }
    let first_db = link.db;
    let mut db = first_db;
    for (_, request) in sent() {
        if switches(&mut db, request) {
            link.send(&packed(&[b"select", db.to_string().as_bytes()]))?;
        }
        link.send(&request.bytes)?;
    }
    link.flush()?;
    let mut refusals = Vec::new();
    db = first_db;
    for (at, request) in sent() {
        if switches(&mut db, request) {
            link.receive()?;
        }
        refusals.extend(Some(link.reply_to(request)?).filter(is_error).map(|reply| (at, reply)));
    }
    link.is_watching = false;
    let interruption = signals::check();
    if !refusals.is_empty() || interruption.is_err() {
        link.call(&[b"discard"])?;
        return interruption.map(|()| Try::TurnedAway(refusals));
    }
    let writes = sent().any(|(_, request)| request.may_write);
    if writes {
        signals::defer();
    }
    let doubt = |error| if writes { in_doubt(error, requests) } else { error };
    let mut values = match link.call(&[b"exec"]).map_err(doubt)? {
        Value::Array(values) => values.into_iter(),
        Value::Nil => return Ok(Try::Ended(End::Spoiled)),
        refusal => return Err(link.failure(error_text(&refusal).unwrap_or_else(|| DOOMED.to_string()))),
    };
    link.db = db;
    db = first_db;
    let mut next = || values.next().ok_or_else(|| doubt(link.failure("its reply to EXEC is too short")));
    let reply = |(request, left_out): (&Request, &Option<Value>)| match left_out {
        Some(error) => Ok(error.clone()),
        None if switches(&mut db, request) => next().and_then(|_| request.pick_reply(&mut next)),
        None => request.pick_reply(&mut next),
    };
    requests
        .iter()
        .zip(left_out)
        .map(reply)
        .collect::<Result<_>>()
        .map(|replies| Try::Ended(End::Ran(replies)))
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
