//! The servers behind a URL: one, or a cluster's masters and which slots each holds.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use redis::cluster_routing::Slot;
use redis::{ConnectionAddr, Value};

use super::address::Address;
use super::link::Link;
use super::reply::{bytes, error_code, error_text, is_error, is_passing, items};
use super::report::in_doubt;
use super::request::{Reach, Request, packed};
use crate::error::{Error, Result};
use crate::store::DbIndex;
use crate::sys::signals;

/// How long to leave a server that is loading, busy or moving keys before asking again.
const PAUSE: Duration = Duration::from_millis(50);

/// A position among the known nodes. The one that the URL names is the first.
pub(super) type NodeId = usize;

struct Node {
    endpoint: ConnectionAddr,
    link: Option<Link>,
}

/// Where a request goes next.
#[derive(Debug, Clone, Copy)]
pub(super) struct Route {
    pub node: NodeId,
    /// The slot is on its way to this node, which serves it only after ASKING.
    pub is_asking: bool,
}

impl Route {
    pub fn to(node: NodeId) -> Self {
        Self { node, is_asking: false }
    }
}

pub(super) struct Nodes {
    login: Option<(String, Vec<u8>)>,
    patience: Duration,
    nodes: Vec<Node>,
    owners: HashMap<Slot, NodeId>,
    /// A cluster's masters in the order of their slots; none for a standalone server.
    pub masters: Vec<NodeId>,
    /// The node that last told the layout. Commands without keys go there.
    guide: NodeId,
    is_layout_known: bool,
}

impl Nodes {
    pub fn new(address: Address, patience: Duration) -> Self {
        Self {
            login: address.login,
            patience,
            nodes: vec![Node { endpoint: address.endpoint, link: None }],
            owners: HashMap::default(),
            masters: Vec::new(),
            guide: 0,
            is_layout_known: false,
        }
    }

    pub fn is_cluster(&self) -> bool {
        !self.masters.is_empty()
    }

    /// Makes sure that the layout is known, before anything is routed.
    pub fn discover(&mut self) -> Result {
        for node in &mut self.nodes {
            // A connection that has closed while idle leaves nothing in doubt. Its node may be gone, though.
            if node.link.take_if(|link| link.has_hung_up()).is_some() {
                self.is_layout_known = false;
            }
        }
        if self.is_layout_known {
            return Ok(());
        }
        let (start, mut node) = (Instant::now(), 0);
        loop {
            match self.learn_layout(node) {
                Err(_) if node + 1 < self.nodes.len() && start.elapsed() < self.patience => node += 1,
                result => return result,
            }
        }
    }

    fn learn_layout(&mut self, guide: NodeId) -> Result {
        let ranges = self.with(guide, |link| {
            if !link.is_in_cluster {
                return Ok(Value::Nil);
            }
            let ranges = link.call(&[b"cluster", b"slots"])?;
            match error_text(&ranges) {
                Some(error) => Err(link.failure(error)),
                None if items(&ranges).is_empty() => Err(link.failure("its cluster has no slots assigned")),
                None => Ok(ranges),
            }
        })?;
        let mut firsts = Vec::new();
        self.owners.clear();
        for range in items(&ranges) {
            if let [Value::Int(first), Value::Int(last), master, ..] = items(range)
                && let [host, Value::Int(port), ..] = items(master)
            {
                let node = self.node_at(&String::from_utf8_lossy(bytes(host)), *port as u16, guide);
                self.owners
                    .extend((*first as u16..=*last as u16).filter_map(Slot::new).map(|slot| (slot, node)));
                firsts.push((*first, node));
            }
        }
        firsts.sort_unstable();
        self.masters.clear();
        for (_, node) in firsts {
            if !self.masters.contains(&node) {
                self.masters.push(node);
            }
        }
        (self.guide, self.is_layout_known) = (guide, true);
        Ok(())
    }

    /// The node that `teller` calls by this host and port. An empty host is the teller's own.
    fn node_at(&mut self, host: &str, port: u16, teller: NodeId) -> NodeId {
        let host_or = |own: &str| if host.is_empty() { own } else { host }.to_owned();
        let endpoint = match &self.nodes[teller].endpoint {
            ConnectionAddr::TcpTls { host: own, .. } => {
                ConnectionAddr::TcpTls { host: host_or(own), port, insecure: false, tls_params: None }
            }
            ConnectionAddr::Tcp(own, _) => ConnectionAddr::Tcp(host_or(own), port),
            _ => ConnectionAddr::Tcp(host_or("localhost"), port),
        };
        self.nodes.iter().position(|node| node.endpoint == endpoint).unwrap_or_else(|| {
            self.nodes.push(Node { endpoint, link: None });
            self.nodes.len() - 1
        })
    }

    pub fn route(&self, reach: Reach) -> Route {
        let owner = if let Reach::Slot(slot) = reach { self.owners.get(&slot) } else { None };
        Route::to(owner.copied().unwrap_or(self.guide))
    }

    /// The node's connection, if it has one.
    pub fn link(&mut self, node: NodeId) -> Option<&mut Link> {
        self.nodes[node].link.as_mut()
    }

    /// Runs `work` on the node's connection, which is opened if need be and dropped if it fails.
    pub fn with<T>(&mut self, node: NodeId, work: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        let Node { endpoint, link } = &mut self.nodes[node];
        let result = match link {
            Some(link) => work(link),
            None => Link::open(endpoint, self.login.as_ref(), self.patience)
                .and_then(|new| work(link.insert(new))),
        };
        if matches!(result, Err(Error::Unusable(_) | Error::ReplyLost(_))) {
            (*link, self.is_layout_known) = (None, false);
        }
        result
    }

    pub fn with_more_patience<T>(&mut self, more: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        let usual = self.patience;
        self.set_patience(usual.saturating_add(more));
        let result = work(self);
        self.set_patience(usual);
        result
    }

    fn set_patience(&mut self, patience: Duration) {
        self.patience = patience;
        self.nodes
            .iter_mut()
            .filter_map(|node| node.link.as_mut())
            .for_each(|link| link.set_patience(patience));
    }

    /// Where to try again, if `reply` says that the command did not run and another try may help.
    pub fn detour(&mut self, reply: &Value, route: Route) -> Option<Route> {
        if is_passing(reply) {
            return Some(route);
        }
        let is_asking = match error_code(reply) {
            "MOVED" => false,
            "ASK" => true,
            _ => return None,
        };
        let text = error_text(reply)?;
        let (slot, address) = text.split_once(' ')?.1.split_once(' ')?;
        let (host, port) = address.rsplit_once(':')?;
        let node = self.node_at(host, port.parse().ok()?, route.node);
        if !is_asking {
            self.owners.insert(Slot::new(slot.parse().ok()?)?, node);
            self.is_layout_known = false;
        }
        Some(Route { node, is_asking })
    }

    /// Whether there is time for another try. The first few follow at once.
    pub fn may_retry(&self, start: Instant, tries: u32) -> bool {
        if tries > 2 {
            std::thread::sleep(PAUSE);
        }
        signals::check().is_ok() && (tries <= 2 || start.elapsed() < self.patience)
    }

    /// Pipelines requests for one database, each to the owner of its keys, and returns their replies.
    pub fn exchange(&mut self, requests: &[Request]) -> Result<Vec<Value>> {
        let routes = requests.iter().map(|request| self.route(request.reach)).collect();
        self.exchange_along(requests, routes)
    }

    pub fn exchange_along(&mut self, requests: &[Request], routes: Vec<Route>) -> Result<Vec<Value>> {
        let mut replies = vec![Value::Nil; requests.len()];
        let mut waiting: Vec<(usize, Route)> = routes.into_iter().enumerate().collect();
        let (start, mut has_written) = (Instant::now(), false);
        for tries in 1.. {
            let writes = waiting.iter().any(|(at, _)| requests[*at].may_write);
            let doubt = |error, is_in_doubt| if is_in_doubt { in_doubt(error, requests) } else { error };
            for (at, route) in &waiting {
                self.ready(route.node, requests[*at].db).map_err(|error| doubt(error, has_written))?;
            }
            if writes && tries == 1 {
                signals::check()?;
                signals::defer();
            }
            if let Err(error) = self.round(requests, &waiting, &mut replies) {
                // The other nodes still owe replies.
                waiting.iter().for_each(|(_, route)| self.nodes[route.node].link = None);
                self.is_layout_known = false;
                return Err(doubt(error, writes || has_written));
            }
            has_written |= waiting.iter().any(|(at, _)| requests[*at].may_write && !is_error(&replies[*at]));
            waiting = self.still_waiting(requests, &waiting, &replies);
            if waiting.is_empty() || !self.may_retry(start, tries) {
                break;
            }
        }
        Ok(replies)
    }

    pub fn ready(&mut self, node: NodeId, db: DbIndex) -> Result {
        self.with(node, |link| link.select(db))
    }

    fn round(&mut self, requests: &[Request], routes: &[(usize, Route)], replies: &mut [Value]) -> Result {
        for (at, route) in routes {
            self.with(route.node, |link| {
                if route.is_asking {
                    link.send(&packed(&[b"asking"]))?;
                }
                link.send(&requests[*at].bytes)
            })?;
        }
        self.nodes.iter_mut().filter_map(|node| node.link.as_mut()).try_for_each(Link::flush)?;
        for (at, route) in routes {
            replies[*at] = self.with(route.node, |link| {
                if route.is_asking {
                    link.receive()?;
                }
                link.reply_to(&requests[*at])
            })?;
        }
        Ok(())
    }

    /// The requests that were turned away and can be sent again without changing their order.
    fn still_waiting(
        &mut self,
        requests: &[Request],
        sent: &[(usize, Route)],
        replies: &[Value],
    ) -> Vec<(usize, Route)> {
        let mut waiting = Vec::new();
        for (position, &(at, route)) in sent.iter().enumerate() {
            let Some(detour) = self.detour(&replies[at], route) else { continue };
            let has_overtaken = |&(later, _): &(usize, Route)| {
                !is_error(&replies[later])
                    && (!self.is_cluster() || requests[later].reach == requests[at].reach)
            };
            if !is_passing(&replies[at]) || !sent[position..].iter().any(has_overtaken) {
                waiting.push((at, detour));
            }
        }
        waiting
    }
}
