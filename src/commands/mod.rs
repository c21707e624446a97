//! The command table, and each command's arguments and reply.
//!
//! A command is declared once, beside its handler. Dispatch, arity, help, manual pages,
//! completions and the way to a server all read that declaration.
//!
//! A handler checks everything that can fail before its first change: the engine has no undo
//! for one command. A debug build asserts this.

mod args;
mod argument_error;
mod bitmap;
mod bloom;
mod command;
mod common;
mod database;
mod declaration;
mod element_arg;
mod generic;
mod geo;
mod hash;
mod hyperloglog;
mod json;
mod key_args;
mod list;
mod on_server;
mod set;
mod sorted_set;
mod stream;
mod string;
mod transactions;

pub use args::Args;
pub use command::{Command, Control, Handler, Taken, Verdict, Wait};
pub use element_arg::ElementArg;
pub use json::numbers_as_json;
pub use key_args::KeyArgs;
pub use on_server::{Join, ReplyForm, Spread, TimeoutArg};

use crate::store::Kind;

pub struct Group {
    pub name: &'static str,
    pub summary: &'static str,
    /// The type of the keys that its commands take, if it is just one.
    pub kind: Option<Kind>,
    /// Its commands, a slice for each source file.
    parts: &'static [&'static [Command]],
}

impl Group {
    pub fn commands(&self) -> impl Iterator<Item = &'static Command> + use<> {
        self.parts.iter().copied().flatten()
    }
}

pub static GROUPS: &[&Group] = &[
    &generic::GROUP,
    &string::GROUP,
    &hash::GROUP,
    &list::GROUP,
    &set::GROUP,
    &sorted_set::GROUP,
    &bitmap::GROUP,
    &hyperloglog::GROUP,
    &geo::GROUP,
    &stream::GROUP,
    &bloom::GROUP,
    &json::GROUP,
    &transactions::GROUP,
    &database::GROUP,
];

/// Other names that commands answer to.
pub const ALIASES: &[(&str, &str)] = &[("zrevrangebyrank", "zrevrange")];

pub fn all() -> impl Iterator<Item = &'static Command> {
    GROUPS.iter().flat_map(|group| group.commands())
}

/// The command with this name or alias, in any letter case.
pub fn find(name: &[u8]) -> Option<&'static Command> {
    CommandId::find(name).map(CommandId::command)
}

/// A command's place in the table, which is what a parsed script stores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CommandId(pub [u8; 3]);

impl CommandId {
    pub fn find(name: &[u8]) -> Option<Self> {
        let is = |name: &[u8], other: &str| name.eq_ignore_ascii_case(other.as_bytes());
        let name =
            ALIASES.iter().find(|(alias, _)| is(name, alias)).map_or(name, |(_, real)| real.as_bytes());
        GROUPS.iter().zip(0..).find_map(|(group, group_at)| {
            group.parts.iter().zip(0..).find_map(|(part, part_at)| {
                let at = part.iter().position(|command| is(name, command.name))?;
                Some(Self([group_at, part_at, at as u8]))
            })
        })
    }

    pub fn group(self) -> &'static Group {
        GROUPS[usize::from(self.0[0])]
    }

    #[inline]
    pub fn command(self) -> &'static Command {
        &self.group().parts[usize::from(self.0[1])][usize::from(self.0[2])]
    }
}

/// What nearly every file of commands needs.
mod prelude {
    pub(super) use super::{Args, Command, ElementArg, Join, KeyArgs, ReplyForm, Spread, Taken, TimeoutArg};
    pub(super) use crate::error::{Error, Result};
    pub(super) use crate::reply::{Replies, Shape};
    pub(super) use crate::store::{Reader, Writer};
    pub(super) use crate::types::Value;
}
