//! What `exchange` carries, and the small errands that rkv makes for its own needs.

use super::link::{Link, Sent};
use super::nodes::{NodeId, Nodes};
use super::report::check_usable;
use super::resp::{Value, pack};
use super::slots::Reach;
use crate::engine::OnError;
use crate::error::{LineOrigin, Result};
use crate::store::DbIndex;
use crate::sys::signals;

/// Something that is sent to one node and gets one reply.
pub(super) trait Errand {
    fn route(&self) -> Route;

    /// The database that must be selected for it, if that matters.
    fn db(&self) -> Option<DbIndex>;

    /// Whether [`Self::send`] may change data.
    fn may_write(&self) -> bool {
        false
    }

    fn place(&self) -> LineOrigin {
        LineOrigin::default()
    }

    fn send(&self, link: &mut Link) -> Sent;

    fn receive(&self, link: &mut Link) -> Sent<Value> {
        link.receive()
    }
}

/// Where an errand goes next.
#[derive(Debug, Clone, Copy)]
pub(super) enum Route {
    /// To whichever node holds these slots.
    Owner(Reach),
    /// To this node and no other.
    Only(NodeId),
    /// To the node that a MOVED named.
    Moved(NodeId),
    /// To the node that the slot is on its way to, which serves it only after ASKING.
    Asked(NodeId),
}

impl Nodes {
    /// Asks one node about itself or its cluster. An error in reply means that it cannot be used.
    pub fn ask(&mut self, node: NodeId, name: &str, args: &[&[u8]]) -> Result<Value> {
        let reply = self.exchange_one(&Question { node, bytes: pack(name, args) })?;
        match reply.error() {
            Some(error) => signals::check().and(Err(self.failure(node, error))),
            None => Ok(reply),
        }
    }

    /// Fails unless the server has this database.
    pub fn check_database(&mut self, db: DbIndex) -> Result {
        check_usable(&self.exchange_one(&Select(db))?, OnError::Stop)
    }
}

struct Question {
    node: NodeId,
    bytes: Vec<u8>,
}

impl Errand for Question {
    fn route(&self) -> Route {
        Route::Only(self.node)
    }

    fn db(&self) -> Option<DbIndex> {
        None
    }

    fn send(&self, link: &mut Link) -> Sent {
        link.send(&self.bytes)
    }
}

/// It needs nothing but the SELECT that goes before every errand.
struct Select(DbIndex);

impl Errand for Select {
    fn route(&self) -> Route {
        Route::Owner(Reach::Anywhere)
    }

    fn db(&self) -> Option<DbIndex> {
        Some(self.0)
    }

    fn send(&self, _: &mut Link) -> Sent {
        Ok(())
    }

    fn receive(&self, _: &mut Link) -> Sent<Value> {
        Ok(Value::Nil)
    }
}
