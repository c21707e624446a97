//! What each master of a cluster holds at one moment, in its own words.
//!
//! A walk over the keys takes one survey before it and one after. Together they tell for which
//! slots no key can have slipped from a master that was yet to be walked to one that had been.

use std::hash::{Hash, Hasher};

use foldhash::HashSet;
use xxhash_rust::xxh3::Xxh3Default;

use super::layout::Member;
use super::nodes::{NodeId, Nodes};
use super::retry::Retries;
use super::slots::{SLOTS, Slot, parse_slot};
use crate::error::{Error, Result};
use crate::sys::signals;

pub(super) struct Survey {
    /// Those that are receiving a slot come last, so that a moving key is met on one side or the other.
    masters: Vec<Master>,
}

struct Master {
    node: NodeId,
    state: State,
}

#[derive(Default, Hash)]
struct State {
    id: String,
    epoch: String,
    /// The first and last slot of each range that it owns.
    ranges: Vec<(Slot, Slot)>,
    /// Its slots that are moving away, each with the id of the receiver.
    leaving: Vec<(Slot, String)>,
}

impl State {
    fn of(member: Member) -> Self {
        let mut state = Self { id: member.id, epoch: member.epoch, ..Self::default() };
        for word in &member.slots {
            if let Some((slot, receiver)) = word.trim_matches(['[', ']']).split_once("->-") {
                state.leaving.extend(parse_slot(slot).map(|slot| (slot, receiver.to_owned())));
            } else {
                let (first, last) = word.split_once('-').unwrap_or((word, word));
                state.ranges.extend(parse_slot(first).zip(parse_slot(last)));
            }
        }
        state
    }

    fn slots(&self) -> impl Iterator<Item = Slot> {
        self.ranges.iter().flat_map(|&(first, last)| first..=last)
    }

    fn receiver_of(&self, slot: Slot) -> Option<&str> {
        self.leaving.iter().find(|(leaving, _)| *leaving == slot).map(|(_, receiver)| &receiver[..])
    }
}

impl Survey {
    /// Waits for a master that has slots and does not answer, since a replica may take its place.
    pub fn take(nodes: &mut Nodes) -> Result<Self> {
        let mut retries = Retries::new();
        loop {
            nodes.discover()?;
            match Self::try_once(nodes) {
                // A refusal that leaves every connection standing would only come again.
                Err(Error::Unusable(_)) if !nodes.layout.is_current && retries.wait(nodes.patience) => {}
                result => return signals::check().and(result),
            }
        }
    }

    fn try_once(nodes: &mut Nodes) -> Result<Self> {
        let mut masters = Vec::new();
        for hearsay in nodes.members(nodes.layout.guide)? {
            let has_slots = !hearsay.slots.is_empty();
            let is_absent =
                ["fail", "fail?", "noaddr", "handshake"].iter().any(|flag| hearsay.has_flag(flag));
            if !hearsay.has_flag("master") || is_absent && !has_slots {
                continue;
            }
            // Only the node itself says which of its slots are moving.
            match nodes.members(hearsay.node) {
                Ok(members) => {
                    let own =
                        members.into_iter().find(|own| own.has_flag("myself") && own.has_flag("master"));
                    masters.extend(own.map(|own| Master { node: hearsay.node, state: State::of(own) }));
                }
                Err(error) if has_slots => return Err(error),
                Err(_) => {}
            }
        }
        let leaving = masters.iter().flat_map(|master| &master.state.leaving);
        let receivers: HashSet<String> = leaving.map(|(_, receiver)| receiver.clone()).collect();
        masters.sort_by_cached_key(|master| (receivers.contains(&master.state.id), master.state.id.clone()));
        Ok(Self { masters })
    }

    /// The masters, in the order in which to visit them.
    pub fn masters(&self) -> impl Iterator<Item = NodeId> {
        self.masters.iter().map(|master| master.node)
    }

    /// It is the same in any process, for as long as no slot starts or stops moving.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        self.masters.iter().for_each(|master| master.state.hash(&mut hasher));
        hasher.finish()
    }

    /// The slots of which a walk over [`Self::masters`], ended before `after` was taken, met every key.
    pub fn slots_walked(&self, after: &Self) -> Vec<bool> {
        let mut is_walked = vec![false; SLOTS];
        for (position, Master { state: before, .. }) in self.masters.iter().enumerate() {
            // With a new epoch, a slot may have left the master and come back.
            let is_same = |state: &&State| state.id == before.id && state.epoch == before.epoch;
            let Some(after) = after.masters.iter().map(|master| &master.state).find(is_same) else {
                continue;
            };
            let is_later = |id: &str| self.masters[position + 1..].iter().any(|master| master.state.id == id);
            let kept: HashSet<Slot> = after.slots().collect();
            for slot in before.slots().filter(|slot| kept.contains(slot)) {
                is_walked[slot] |= match (before.receiver_of(slot), after.receiver_of(slot)) {
                    (None, None) => true,
                    (earlier, Some(receiver)) => {
                        earlier.is_none_or(|id| id == receiver) && is_later(receiver)
                    }
                    (Some(_), None) => false,
                };
            }
        }
        is_walked
    }

    /// The slots that some master owns.
    pub fn owned_slots(&self) -> impl Iterator<Item = Slot> {
        self.masters.iter().flat_map(|master| master.state.slots())
    }
}
