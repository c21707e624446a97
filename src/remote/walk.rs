//! SCAN over a cluster, which meets every key that exists throughout, or fails.
//!
//! A pass scans each master in turn. The surveys before and after it tell which slots it has
//! covered. While any is left, as when a slot moves or a master fails, another pass follows and
//! hands over only the keys of those slots.

use super::nodes::Nodes;
use super::report::check_usable;
use super::request::Request;
use super::resp::Value;
use super::retry::Retries;
use super::slots::{SLOTS, slot_of};
use super::survey::Survey;
use crate::commands::Command;
use crate::engine::OnError;
use crate::error::{Error, LineOrigin, Result};
use crate::store::DbIndex;
use crate::sys::signals;

/// A cursor holds, from its lowest bits up, the master's position, a part of the survey's
/// fingerprint and the master's own cursor. Another process can go on from it if nothing has moved.
const POSITION_BITS: u32 = 16;
const FINGERPRINT_BITS: u32 = 32;

pub(super) struct Walk {
    db: DbIndex,
    /// MATCH, COUNT and TYPE.
    options: Vec<Vec<u8>>,
    /// Taken before this pass.
    survey: Survey,
    /// Which master is being scanned, and its own cursor.
    position: usize,
    own_cursor: u64,
    /// The count of connections to that master when it gave that cursor, if this process got it.
    connection: Option<u64>,
    /// For each slot, whether an earlier pass has covered it.
    is_covered: Vec<bool>,
    /// The passes since the last one that covered anything.
    retries: Retries,
}

impl Walk {
    /// The walk that `cursor` stands for, which may be the session's `latest`.
    pub fn at(
        cursor: &[u8],
        options: &[&[u8]],
        db: DbIndex,
        latest: Option<Self>,
        nodes: &mut Nodes,
    ) -> Result<Self> {
        const INVALID: Error = Error::fixed("ERR invalid cursor");
        let cursor: u128 =
            str::from_utf8(cursor).ok().and_then(|digits| digits.parse().ok()).ok_or(INVALID)?;
        if let Some(walk) =
            latest.filter(|walk| walk.cursor() == cursor && walk.db == db && walk.options == options)
        {
            return Ok(walk);
        }
        let walk = Self {
            db,
            options: options.iter().map(|option| option.to_vec()).collect(),
            position: usize::from(cursor as u16),
            own_cursor: u64::try_from(cursor >> (POSITION_BITS + FINGERPRINT_BITS)).or(Err(INVALID))?,
            survey: Survey::take(nodes)?,
            connection: None,
            is_covered: vec![false; SLOTS],
            retries: Retries::new(),
        };
        if cursor != 0 && walk.cursor() != cursor {
            return Err(Error::unusable(
                "the cluster's slots have moved since it gave this cursor, so keys could be missed: \
                 start again from 0, or use KEYS or `rkv ls`, which follow them",
            ));
        }
        Ok(walk)
    }

    /// It is never 0.
    pub fn cursor(&self) -> u128 {
        let fingerprint = u128::from(self.survey.fingerprint() as u32 | 1);
        (u128::from(self.own_cursor) << FINGERPRINT_BITS | fingerprint) << POSITION_BITS
            | self.position as u128
    }

    /// Adds the next page to `keys`, going on to the next master as soon as one is finished.
    /// Returns the walk unless it is over.
    pub fn advance(
        mut self,
        scan: &Command,
        keys: &mut Vec<Value>,
        nodes: &mut Nodes,
    ) -> Result<Option<Self>> {
        loop {
            signals::check()?;
            let is_whole = match self.scan_master(scan, keys, nodes) {
                Ok(Some(0)) => continue,
                Ok(Some(_)) => return Ok(Some(self)),
                Ok(None) => true,
                Err(Error::Unusable(_)) if !nodes.layout.is_current => false,
                Err(error) => return Err(error),
            };
            return self.end_pass(is_whole, nodes);
        }
    }

    /// Takes one page from the current master and returns its cursor, if any master is left.
    fn scan_master(
        &mut self,
        scan: &Command,
        keys: &mut Vec<Value>,
        nodes: &mut Nodes,
    ) -> Result<Option<u64>> {
        let Some(master) = self.survey.masters().nth(self.position) else {
            return Ok(None);
        };
        // A server that has started afresh has its keys in another order.
        let node = &nodes.known[master];
        if self.connection.is_some_and(|count| count != node.connections || node.link.is_none()) {
            self.own_cursor = 0;
        }
        let cursor = self.own_cursor.to_string();
        let args: Vec<_> =
            [cursor.as_bytes()].into_iter().chain(self.options.iter().map(Vec::as_slice)).collect();
        let reply = nodes
            .exchange_one(&Request::new(scan, &args, LineOrigin::default(), self.db).only_for(master))?;
        check_usable(&reply, OnError::Stop)?;
        let next = match reply.items() {
            [next, Value::Array(_)] => str::from_utf8(next.bytes()).ok().and_then(|next| next.parse().ok()),
            _ => reply.error().map_or(Ok(None), |error| Err(Error::prefixed(error)))?,
        };
        self.own_cursor = next.ok_or_else(|| nodes.failure(master, "its reply to SCAN makes no sense"))?;
        keys.extend(
            reply.items()[1].items().iter().filter(|key| !self.is_covered[slot_of(key.bytes())]).cloned(),
        );
        self.connection = (self.own_cursor != 0).then_some(nodes.known[master].connections);
        self.position += usize::from(self.own_cursor == 0);
        Ok(Some(self.own_cursor))
    }

    /// A pass is not whole if it lost a master on the way.
    fn end_pass(mut self, is_whole: bool, nodes: &mut Nodes) -> Result<Option<Self>> {
        let after = Survey::take(nodes)?;
        let mut has_gained = false;
        if is_whole {
            for (is_covered, is_walked) in self.is_covered.iter_mut().zip(self.survey.slots_walked(&after)) {
                has_gained |= is_walked && !*is_covered;
                *is_covered |= is_walked;
            }
        }
        // A slot that is changing hands can be missing from both surveys, but not from the layout.
        let expected =
            || self.survey.owned_slots().chain(after.owned_slots()).chain(nodes.layout.assigned_slots());
        let Some(slot) = expected().find(|slot| !self.is_covered[*slot]) else {
            return Ok(None);
        };
        if has_gained {
            self.retries = Retries::new();
        } else if !self.retries.wait(nodes.patience) {
            signals::check()?;
            return Err(Error::unusable(format_args!(
                "the cluster's slot {slot} did not stay in place long enough to list all its keys"
            )));
        }
        Ok(Some(Self { survey: after, position: 0, own_cursor: 0, connection: None, ..self }))
    }
}
