//! Whether the server belongs to a cluster, and if so which node holds which slots.

use std::net::IpAddr;
use std::time::Instant;

use foldhash::HashMap;

use super::nodes::{NodeId, Nodes};
use super::resp::Value;
use super::slots::{Reach, SLOTS, Slot, parse_slot};
use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct Layout {
    /// The master of each slot; empty for a standalone server.
    owners: Vec<Option<NodeId>>,
    /// The nodes that hold slots or copy them, by the ids that the cluster gives them.
    by_id: HashMap<String, NodeId>,
    /// Whether the cluster tells its clients to use host names instead of addresses.
    prefers_names: bool,
    /// The node that last told the layout. Commands without keys go there.
    pub guide: NodeId,
    pub is_current: bool,
}

impl Layout {
    pub fn is_cluster(&self) -> bool {
        !self.owners.is_empty()
    }

    pub fn owner(&self, reach: Reach) -> NodeId {
        let owner = if let Reach::Slot(slot) = reach { self.owners.get(slot) } else { None };
        owner.copied().flatten().unwrap_or(self.guide)
    }

    pub fn assigned_slots(&self) -> impl Iterator<Item = Slot> {
        (0..self.owners.len()).filter(|slot| self.owners[*slot].is_some())
    }

    /// Slots seldom move alone, so the whole layout is asked for again before the next step.
    pub fn note_move(&mut self, slot: Slot, to: NodeId) {
        if let Some(owner) = self.owners.get_mut(slot) {
            *owner = Some(to);
        }
        self.is_current = false;
    }
}

/// A line of CLUSTER NODES.
pub(super) struct Member {
    pub node: NodeId,
    pub id: String,
    flags: String,
    /// It goes up when the node takes over slots.
    pub epoch: String,
    /// Words such as `7`, `10-20`, and for a slot on the move `[7->-ID]` or `[7-<-ID]`.
    pub slots: Vec<String>,
}

impl Member {
    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.split(',').any(|own| own == flag)
    }
}

impl Nodes {
    /// Makes sure that the layout is known, before anything is routed.
    pub fn discover(&mut self) -> Result {
        self.drop_closed_links();
        if self.layout.is_current {
            return Ok(());
        }
        // A node that hangs would use up all the time that the others have to answer in, so it comes last.
        let (start, mut guides) = (Instant::now(), Vec::from_iter(0..self.known.len()));
        guides.sort_by_key(|&node| (self.known[node].is_lost, node != self.layout.guide));
        let mut result = self.learn_layout(guides[0]);
        for guide in guides.into_iter().skip(1) {
            if !matches!(result, Err(Error::Unusable(_))) || start.elapsed() > self.patience {
                break;
            }
            result = self.learn_layout(guide).or(result);
        }
        result
    }

    fn learn_layout(&mut self, guide: NodeId) -> Result {
        let mut layout = Layout { guide, is_current: true, ..Layout::default() };
        if self.with(guide, |link| Ok(link.is_in_cluster))? {
            let ranges = self.ask(guide, "cluster", &[b"slots"])?;
            if ranges.items().is_empty() {
                return Err(self.failure(guide, "its cluster has no slots assigned"));
            }
            layout.owners = vec![None; SLOTS];
            for range in ranges.items() {
                let [Value::Int(first), Value::Int(last), holders @ ..] = range.items() else { continue };
                // The master comes first. Its replicas can tell the layout once it has gone.
                let holders: Vec<_> =
                    holders.iter().map(|holder| self.note_holder(holder.items(), &mut layout)).collect();
                if let (Some(owners), [master, ..]) =
                    (layout.owners.get_mut(*first as usize..=*last as usize), &holders[..])
                {
                    owners.fill(*master);
                }
            }
        }
        self.layout = layout;
        Ok(())
    }

    /// Takes in a node as CLUSTER SLOTS describes it: host, port, id and, since Redis 7, its other names.
    fn note_holder(&mut self, holder: &[Value], layout: &mut Layout) -> Option<NodeId> {
        let [host, Value::Int(port), rest @ ..] = holder else { return None };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let other = |name| rest.get(1).map(|names| text(names.field(name))).unwrap_or_default();
        // A question mark stands for a host name that the cluster prefers but the node lacks.
        let host = if host.bytes() == b"?" { other("ip") } else { text(host.bytes()) };
        let node = self.at(&host, u16::try_from(*port).ok()?, layout.guide);
        self.known[node].announced_host = other("hostname");
        layout.prefers_names |= !host.is_empty() && host.parse::<IpAddr>().is_err();
        layout.by_id.extend(rest.first().map(|id| (text(id.bytes()), node)));
        Some(node)
    }

    /// Every node that `teller` knows of. Unlike the layout, this includes those without slots.
    pub fn members(&mut self, teller: NodeId) -> Result<Vec<Member>> {
        let listing = self.ask(teller, "cluster", &[b"nodes"])?;
        let listing = String::from_utf8_lossy(listing.bytes());
        let members: Option<Vec<_>> = listing.lines().map(|line| self.note_member(line, teller)).collect();
        members.ok_or_else(|| self.failure(teller, "its reply to CLUSTER NODES makes no sense"))
    }

    fn note_member(&mut self, line: &str, teller: NodeId) -> Option<Member> {
        let words: Vec<_> = line.split_whitespace().collect();
        let [id, address, flags, _master, _ping, _pong, epoch, _link, ref slots @ ..] = words[..] else {
            return None;
        };
        // The address is `IP:PORT@BUS,HOST`, and can end after any of these.
        let (ip, port) = address.split(['@', ',']).next()?.rsplit_once(':')?;
        let announced = address.split(',').nth(1).unwrap_or_default();
        let host = if self.layout.prefers_names && !announced.is_empty() { announced } else { ip };
        let node = match self.layout.by_id.get(id) {
            Some(node) => *node,
            None => self.at(host, port.parse().ok()?, teller),
        };
        announced.clone_into(&mut self.known[node].announced_host);
        let slots = slots.iter().map(|word| word.to_string()).collect();
        Some(Member { node, id: id.into(), flags: flags.into(), epoch: epoch.into(), slots })
    }

    /// The slot and the node that a MOVED or ASK error from `teller` names.
    pub fn redirection(&mut self, error: &str, teller: NodeId) -> Option<(Slot, NodeId)> {
        let (slot, address) = error.split_once(' ')?.1.split_once(' ')?;
        let (host, port) = address.rsplit_once(':')?;
        let known = self.known.len();
        let node = self.at(host, port.parse().ok()?, teller);
        if node == known && self.uses_tls {
            // The error lacks the newcomer's host name. Without it, its certificate may yet do.
            let _ = self.members(teller);
        }
        Some((parse_slot(slot)?, node))
    }
}
