//! A command made ready for the wire.

use redis::Value;
use redis::cluster_routing::Slot;

use super::reply::Form;
use crate::commands::Command;
use crate::error::{LineOrigin, Result};
use crate::store::DbIndex;

pub(super) fn packed(words: &[&[u8]]) -> Vec<u8> {
    pack(words[0], &words[1..])
}

fn pack(name: &[u8], args: &[&[u8]]) -> Vec<u8> {
    let size = args.iter().map(|arg| arg.len()).sum::<usize>() + name.len();
    let mut command = redis::Cmd::with_capacity(args.len() + 1, size);
    command.arg(name).arg(args).get_packed_command()
}

/// Which of a cluster's slots something needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Anywhere,
    Slot(Slot),
    Several,
}

impl Reach {
    pub fn of(command: &Command, args: &[&[u8]]) -> Self {
        if matches!(command.name, "keys" | "scan" | "dbsize" | "randomkey" | "flushdb" | "flushall") {
            return Self::Several;
        }
        command
            .keys
            .positions(args)
            .map(|at| Self::Slot(Slot::for_key(args[at])))
            .fold(Self::Anywhere, Self::and)
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Anywhere, only) | (only, Self::Anywhere) => only,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

#[derive(Clone)]
pub(super) struct Request {
    pub bytes: Vec<u8>,
    pub place: LineOrigin,
    pub db: DbIndex,
    pub reach: Reach,
    pub may_write: bool,
    /// See [`Command::taken_depth`].
    pub taken_depth: Option<u8>,
    pub form: Form,
}

impl Request {
    pub fn new(command: &Command, args: &[&[u8]], place: LineOrigin, db: DbIndex) -> Self {
        let (mut bytes, form) = (pack(command.name.as_bytes(), args), Form::of(command, args));
        if form.has_decimals {
            // RESP3 would have them parsed as doubles, which hold fewer digits.
            bytes = [packed(&[b"hello", b"2"]), bytes, packed(&[b"hello", b"3"])].concat();
        }
        Self {
            bytes,
            place,
            db,
            reach: Reach::of(command, args),
            may_write: command.may_write(),
            taken_depth: command.taken_depth(args),
            form,
        }
    }

    /// Takes all the replies that [`Self::bytes`] brings, and keeps the command's own.
    pub fn pick_reply(&self, mut next: impl FnMut() -> Result<Value>) -> Result<Value> {
        if !self.form.has_decimals {
            return next();
        }
        let (_, reply, _) = (next()?, next()?, next()?);
        Ok(reply)
    }
}
