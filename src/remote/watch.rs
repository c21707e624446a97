//! WATCH on a server. Keys are watched only on one connection, and only while it lasts.

use super::errand::{Errand, Route};
use super::link::{Link, Sent};
use super::nodes::{NodeId, Nodes};
use super::report::check_usable;
use super::request::Request;
use super::resp::Value;
use super::retry::Retries;
use super::slots::Reach;
use super::transaction::CROSS_SLOT;
use crate::engine::OnError;
use crate::error::{Error, Result};
use crate::store::DbIndex;
use crate::sys::signals;

#[derive(Default)]
pub(super) struct Watch {
    /// The slots of the watched keys, if there are any.
    pub reach: Option<Reach>,
    /// How many WATCH commands are in force.
    count: u32,
    /// Set while one transaction after another fails because its keys are on the move.
    setbacks: Option<Retries>,
}

impl Watch {
    /// Sends a WATCH, on top of any earlier one.
    pub fn add(&mut self, request: Request, nodes: &mut Nodes) -> Result {
        let reach = self.reach.unwrap_or(Reach::Anywhere).and(request.reach);
        if reach == Reach::Several && nodes.layout.is_cluster() {
            return Err(Error::fixed(CROSS_SLOT));
        }
        let reply = nodes.exchange_one(&Watching(request))?;
        check_usable(&reply, OnError::Stop)?;
        reply.error().map_or(Ok(()), |error| Err(Error::prefixed(error)))?;
        (self.reach, self.count) = (Some(reach), self.count + 1);
        Ok(())
    }

    /// Whether EXEC on this connection would notice a change to any of the watched keys.
    pub fn holds_on(&self, link: &Link) -> bool {
        link.watches == self.count
    }

    /// The node whose connection has every WATCH that is in force, if one has.
    pub fn node(&self, nodes: &mut Nodes) -> Option<NodeId> {
        nodes.links().find(|(_, link)| self.holds_on(link)).map(|(node, _)| node)
    }

    /// Notes whether a transaction could run where its keys were watched. If not, its caller will
    /// start again, which must not spin and must end when `--timeout` has passed.
    pub fn note_transaction(&mut self, has_held: bool, nodes: &Nodes) -> Result {
        if has_held || !nodes.layout.is_cluster() {
            self.setbacks = None;
        } else if !self.setbacks.get_or_insert_with(Retries::new).wait(nodes.patience) {
            self.setbacks = None;
            signals::check()?;
            return Err(Error::unusable(
                "the cluster has the keys of one transaction on two nodes while their slot moves",
            ));
        }
        Ok(())
    }

    pub fn end(&mut self, nodes: &mut Nodes) {
        (self.reach, self.count) = (None, 0);
        let watching: Vec<_> =
            nodes.links().filter(|(_, link)| link.watches > 0).map(|(node, _)| node).collect();
        for node in watching {
            match nodes.ask(node, "unwatch", &[]) {
                Ok(_) => nodes.known[node].link.iter_mut().for_each(|link| link.watches = 0),
                // That ends the watch as well.
                Err(_) => nodes.hang_up(node),
            }
        }
    }
}

/// A WATCH, which is counted on the connection that takes it.
struct Watching(Request);

impl Errand for Watching {
    fn route(&self) -> Route {
        self.0.route()
    }

    fn db(&self) -> Option<DbIndex> {
        self.0.db()
    }

    fn send(&self, link: &mut Link) -> Sent {
        self.0.send(link)
    }

    fn receive(&self, link: &mut Link) -> Sent<Value> {
        link.receive().inspect(|reply| link.watches += u32::from(!reply.is_error()))
    }
}
