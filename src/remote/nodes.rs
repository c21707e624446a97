//! The servers behind a URL, and the connections to them.

use std::time::Duration;

use super::address::{Address, Endpoint, Login};
use super::layout::Layout;
use super::link::{Fault, Link, Sent};
use crate::error::Error;

/// A position among the known nodes. The one that the URL names is the first.
pub(super) type NodeId = usize;

pub(super) struct Node {
    pub endpoint: Endpoint,
    /// The host name that a cluster's node announces; empty if it has none.
    pub announced_host: String,
    pub link: Option<Link>,
    /// How often it has been connected to. The server may have started afresh in between.
    pub connections: u64,
    /// Whether it has failed to answer, and not been connected to since.
    pub is_lost: bool,
}

pub(super) struct Nodes {
    login: Option<Login>,
    pub uses_tls: bool,
    /// How long one silence, or one spell of retrying, may last.
    pub patience: Duration,
    pub known: Vec<Node>,
    pub layout: Layout,
}

impl Nodes {
    pub fn new(address: Address, patience: Duration) -> Self {
        let Address { endpoint, uses_tls, login, .. } = address;
        let mut nodes = Self { login, uses_tls, patience, known: Vec::new(), layout: Layout::default() };
        nodes.find_or_add(endpoint);
        nodes
    }

    /// The node that `teller` calls by this host and port. An empty host is the teller's own.
    pub fn at(&mut self, host: &str, port: u16, teller: NodeId) -> NodeId {
        let host = if host.is_empty() { self.known[teller].endpoint.host() } else { host };
        self.find_or_add(Endpoint::Tcp { host: host.to_owned(), port })
    }

    fn find_or_add(&mut self, endpoint: Endpoint) -> NodeId {
        self.known.iter().position(|node| node.endpoint == endpoint).unwrap_or_else(|| {
            self.known.push(Node {
                endpoint,
                announced_host: String::new(),
                link: None,
                connections: 0,
                is_lost: false,
            });
            self.known.len() - 1
        })
    }

    pub fn failure(&self, node: NodeId, why: &str) -> Error {
        self.known[node].endpoint.failure(why)
    }

    /// The connections that are open.
    pub fn links(&mut self) -> impl Iterator<Item = (NodeId, &mut Link)> {
        self.known.iter_mut().enumerate().filter_map(|(id, node)| Some((id, node.link.as_mut()?)))
    }

    /// Runs `work` on the node's connection, which is opened if need be and dropped if it fails.
    pub fn with<T>(&mut self, node: NodeId, work: impl FnOnce(&mut Link) -> Sent<T>) -> Sent<T> {
        let result = match &mut self.known[node].link {
            Some(link) => work(link),
            None => self.connect(node).and_then(work),
        };
        self.known[node].is_lost |= matches!(result, Err(Fault::Lost(_)));
        if matches!(result, Err(Fault::Lost(_) | Fault::Final(Error::Unusable(_) | Error::ReplyLost(_)))) {
            self.hang_up(node);
        }
        result
    }

    /// The node may be gone, so the layout is asked for again.
    pub fn hang_up(&mut self, node: NodeId) {
        (self.known[node].link, self.layout.is_current) = (None, false);
    }

    /// A connection that has closed while idle leaves nothing in doubt, until a write is sent on it.
    pub fn drop_closed_links(&mut self) {
        let closed: Vec<_> = self.links().filter(|(_, link)| link.has_hung_up()).map(|(id, _)| id).collect();
        closed.into_iter().for_each(|node| self.hang_up(node));
    }

    fn connect(&mut self, id: NodeId) -> Sent<&mut Link> {
        let node = &self.known[id];
        // A cluster gives its nodes' addresses, whereas their certificates often hold only names:
        // each node's own, or the one under which the whole cluster is known.
        let names = [&node.announced_host, node.endpoint.host(), self.known[0].endpoint.host()];
        let link =
            Link::open(&node.endpoint, self.uses_tls.then_some(&names), self.login.as_ref(), self.patience)?;
        let node = &mut self.known[id];
        node.connections += 1;
        node.is_lost = false;
        Ok(node.link.insert(link))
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
        self.links().for_each(|(_, link)| link.set_patience(patience));
    }
}
