//! A command made ready for the wire.

use super::errand::{Errand, Route};
use super::link::{Link, Sent};
use super::nodes::NodeId;
use super::reply::Form;
use super::resp::{Value, pack};
use super::slots::Reach;
use crate::commands::Command;
use crate::error::LineOrigin;
use crate::store::DbIndex;

pub(super) struct Request {
    pub bytes: Vec<u8>,
    pub place: LineOrigin,
    pub db: DbIndex,
    pub reach: Reach,
    /// The one node that it is meant for, whatever its keys.
    node: Option<NodeId>,
    pub may_write: bool,
    /// See [`Command::taken_depth`].
    pub taken_depth: Option<u8>,
    pub form: Form,
}

impl Request {
    pub fn new(command: &Command, args: &[&[u8]], place: LineOrigin, db: DbIndex) -> Self {
        Self {
            bytes: pack(command.name, args),
            place,
            db,
            reach: Reach::of(command, args),
            node: None,
            may_write: command.may_write(),
            taken_depth: command.taken_depth(args),
            form: Form::of(command, args),
        }
    }

    pub fn only_for(self, node: NodeId) -> Self {
        Self { node: Some(node), ..self }
    }
}

impl Errand for Request {
    fn receive(&self, link: &mut Link) -> Sent<Value> {
        link.receive().map(|reply| self.form.settled(reply))
    }

    fn route(&self) -> Route {
        self.node.map_or(Route::Owner(self.reach), Route::Only)
    }

    fn db(&self) -> Option<DbIndex> {
        Some(self.db)
    }

    fn may_write(&self) -> bool {
        self.may_write
    }

    fn place(&self) -> LineOrigin {
        self.place
    }

    fn send(&self, link: &mut Link) -> Sent {
        link.send(&self.bytes)
    }
}
