//! The one way to a server: it sends errands to the right nodes, follows redirects and retries.
//!
//! An errand is sent again in two cases only. One is that the server turned it away, and so did
//! not run it. The other is that a cluster's node was lost before any write had left, since a
//! replica may be about to take over.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};

use super::errand::{Errand, Route};
use super::link::{Fault, Link, Sent};
use super::nodes::{NodeId, Nodes};
use super::report::in_doubt;
use super::resp::{Value, pack};
use super::retry::{Retries, is_passing};
use super::slots::Reach;
use crate::error::{Error, Result};
use crate::store::DbIndex;
use crate::sys::signals;

/// An errand, by its position, with the route of its next try.
type Waiting = (usize, Route);

struct Exchange<'a, E> {
    nodes: &'a mut Nodes,
    errands: &'a [E],
    replies: Vec<Value>,
    /// Whether a write has left and is not answered yet.
    is_write_in_flight: bool,
    has_written: bool,
}

impl Nodes {
    /// Pipelines errands for one database and returns their replies. One that is still being turned
    /// away when time is up has that refusal as its reply.
    pub fn exchange(&mut self, errands: &[impl Errand]) -> Result<Vec<Value>> {
        let replies = vec![Value::Nil; errands.len()];
        let mut exchange =
            Exchange { nodes: self, errands, replies, is_write_in_flight: false, has_written: false };
        match exchange.run() {
            Ok(()) => Ok(exchange.replies),
            Err(error) if exchange.is_write_in_flight || exchange.has_written => {
                Err(in_doubt(error, errands.iter().map(Errand::place)))
            }
            Err(error) => Err(error),
        }
    }

    pub fn exchange_one(&mut self, errand: &impl Errand) -> Result<Value> {
        Ok(self.exchange(std::slice::from_ref(errand))?.pop().unwrap_or(Value::Nil))
    }
}

impl<E: Errand> Exchange<'_, E> {
    fn run(&mut self) -> Result {
        let mut now: Vec<Waiting> = self.errands.iter().map(Errand::route).enumerate().collect();
        let (mut waiting, mut retries) = (Vec::new(), Retries::new());
        while !now.is_empty() {
            let (again, loss) = match self.round(&now) {
                Ok(()) => (self.turned_away(&now), None),
                Err(Fault::Lost(error)) if self.may_outlast_loss(&now) => {
                    (self.lost(&now, &error), Some(error))
                }
                Err(fault) => return Err(fault.into()),
            };
            if again.len() < now.len() {
                retries = Retries::new();
            } else if !retries.wait(self.nodes.patience) {
                return loss
                    .filter(|_| !self.has_written)
                    .map_or(Ok(()), |error| signals::check().and(Err(error)));
            }
            waiting.extend(again);
            waiting.sort_by_key(|(at, _)| *at);
            // From here on each lane has one errand under way, so that none overtakes another.
            let mut busy = HashSet::default();
            (now, waiting) = waiting.into_iter().partition(|(at, _)| busy.insert(self.lane(*at)));
            if now.iter().any(|(at, _)| self.errands[*at].may_write()) {
                self.nodes.drop_closed_links();
            }
        }
        Ok(())
    }

    /// Errands in different lanes have no key in common, so their order does not matter.
    fn lane(&self, at: usize) -> Reach {
        match self.errands[at].route() {
            Route::Owner(reach) if self.nodes.layout.is_cluster() => reach,
            _ => Reach::Anywhere,
        }
    }

    fn node(&self, route: Route) -> NodeId {
        match route {
            Route::Owner(reach) => self.nodes.layout.owner(reach),
            Route::Only(node) | Route::Moved(node) | Route::Asked(node) => node,
        }
    }

    /// Sends each errand once, and stores its reply.
    fn round(&mut self, errands: &[Waiting]) -> Sent {
        let (mut ready, mut refusals) = (Vec::with_capacity(errands.len()), HashMap::default());
        for &(at, route) in errands {
            let node = self.node(route);
            let refusal = match refusals.entry(node) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.prepare(node, self.errands[at].db())?),
            };
            match refusal {
                Some(refusal) => self.replies[at] = refusal.clone(),
                None => ready.push((at, node, matches!(route, Route::Asked(_)))),
            }
        }
        if ready.iter().any(|(at, ..)| self.errands[*at].may_write()) {
            if !self.has_written {
                signals::check()?;
            }
            signals::defer();
            self.is_write_in_flight = true;
        }
        let result = self.send_and_receive(&ready);
        if result.is_err() && refusals.len() > 1 {
            // The other nodes still owe replies.
            refusals.into_keys().for_each(|node| self.nodes.hang_up(node));
        }
        result?;
        self.is_write_in_flight = false;
        self.has_written |=
            ready.iter().any(|&(at, ..)| self.errands[at].may_write() && !self.replies[at].is_error());
        Ok(())
    }

    /// Connects and selects the database. A passing refusal stands for the reply to each errand.
    fn prepare(&mut self, node: NodeId, db: Option<DbIndex>) -> Sent<Option<Value>> {
        self.nodes.with(node, |link| match link.select(db.unwrap_or(link.db))? {
            Some(refusal) if !is_passing(&refusal) => {
                let error = refusal.error().unwrap_or_default();
                Err(if error.starts_with("ERR") { Error::prefixed(error) } else { link.failure(error) }
                    .into())
            }
            refusal => Ok(refusal),
        })
    }

    fn send_and_receive(&mut self, ready: &[(usize, NodeId, bool)]) -> Sent {
        for &(at, node, is_asking) in ready {
            self.nodes.with(node, |link| {
                if is_asking {
                    link.send(&pack("asking", &[]))?;
                }
                self.errands[at].send(link)
            })?;
        }
        ready.iter().try_for_each(|&(_, node, _)| self.nodes.with(node, Link::flush))?;
        for &(at, node, is_asking) in ready {
            self.replies[at] = self.nodes.with(node, |link| {
                if is_asking {
                    link.receive()?;
                }
                self.errands[at].receive(link)
            })?;
        }
        Ok(())
    }

    /// The errands that were turned away and can be sent again without changing their order.
    fn turned_away(&mut self, sent: &[Waiting]) -> Vec<Waiting> {
        if !sent.iter().any(|(at, _)| self.replies[*at].is_error()) {
            return Vec::new();
        }
        // For each lane in which a later errand has run, whether one of those may have written.
        let (mut again, mut ran_later) = (Vec::new(), HashMap::<Reach, bool>::default());
        let asked: Vec<_> = sent.iter().map(|(_, route)| self.node(*route)).collect();
        for (&(at, _), node) in sent.iter().zip(asked).rev() {
            let (lane, may_write) = (self.lane(at), self.errands[at].may_write());
            let is_overtaken = ran_later.get(&lane).is_some_and(|wrote| *wrote || may_write);
            match self.detour(at, node) {
                // ASK says that its keys have left, so what ran later on that node had other keys.
                Some(route) if !is_overtaken || matches!(route, Route::Asked(_)) => again.push((at, route)),
                _ if !self.replies[at].is_error() => *ran_later.entry(lane).or_default() |= may_write,
                _ => {}
            }
        }
        again
    }

    /// Where to try again, if the reply from `node` says that the errand did not run and another try may help.
    fn detour(&mut self, at: usize, node: NodeId) -> Option<Route> {
        let reply = &self.replies[at];
        match reply.error_code() {
            "ASK" => Some(Route::Asked(self.nodes.redirection(reply.error()?, node)?.1)),
            "MOVED" => {
                let (slot, owner) = self.nodes.redirection(reply.error()?, node)?;
                self.nodes.layout.note_move(slot, owner);
                Some(Route::Moved(owner))
            }
            // The server closes the connection next, perhaps too late to be seen before the retry.
            "UNBLOCKED" if is_passing(reply) => {
                self.nodes.hang_up(node);
                Some(self.errands[at].route())
            }
            _ => is_passing(reply).then(|| self.errands[at].route()),
        }
    }

    /// Whether nothing is in doubt, and some node of a cluster can still tell the layout.
    fn may_outlast_loss(&mut self, sent: &[Waiting]) -> bool {
        let is_movable = sent.iter().all(|(_, route)| !matches!(route, Route::Only(_)));
        is_movable
            && !self.is_write_in_flight
            && self.nodes.layout.is_cluster()
            && self.nodes.discover().is_ok()
    }

    fn lost(&mut self, sent: &[Waiting], error: &Error) -> Vec<Waiting> {
        sent.iter().for_each(|(at, _)| self.replies[*at] = Value::Error(format!("CLUSTERDOWN {error}")));
        sent.iter().map(|&(at, _)| (at, self.errands[at].route())).collect()
    }
}
