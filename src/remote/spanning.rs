//! Commands that need several of a cluster's slots, answered from their parts.

use super::nodes::Nodes;
use super::request::Request;
use super::resp::Value;
use super::survey::Survey;
use super::walk::Walk;
use crate::commands::{self, Command, Join, KeyArgs, Spread};
use crate::error::{Error, LineOrigin, Result};
use crate::store::DbIndex;

pub(super) struct Spanning<'a> {
    pub command: &'a Command,
    pub args: &'a [&'a [u8]],
    pub place: LineOrigin,
    pub db: DbIndex,
}

impl Spanning<'_> {
    pub fn request(&self, args: &[&[u8]]) -> Request {
        Request::new(self.command, args, self.place, self.db)
    }

    /// `walk` is the session's latest unfinished SCAN.
    pub fn run(&self, walk: &mut Option<Walk>, nodes: &mut Nodes) -> Result<Value> {
        let words_a_key = if self.command.keys == KeyArgs::Pairs { 2 } else { 1 };
        match (self.command.spread, self.args) {
            (Spread::EachKey(join), args) if args.len().is_multiple_of(words_a_key) => {
                let requests: Vec<_> = args.chunks(words_a_key).map(|args| self.request(args)).collect();
                self.join(join, nodes.exchange(&requests)?)
            }
            (Spread::EachMaster(join), _) => self.join(join, self.on_each_master(nodes)?),
            (Spread::WalkPage, [cursor, options @ ..]) => {
                let mut keys = Vec::new();
                let so_far = Walk::at(cursor, options, self.db, walk.take(), nodes)?;
                *walk = so_far.advance(self.command, &mut keys, nodes)?;
                let cursor = walk.as_ref().map_or(0, Walk::cursor);
                Ok(Value::Array(vec![Value::Bulk(cursor.to_string().into()), Value::Array(keys)]))
            }
            (Spread::WholeWalk, [pattern]) => self.whole_walk(pattern, nodes),
            // It cannot be split, and the server says so.
            _ => nodes.exchange_one(&self.request(self.args)),
        }
    }

    /// One after another, so that a key which is moving cannot dodge the command.
    fn on_each_master(&self, nodes: &mut Nodes) -> Result<Vec<Value>> {
        let mut parts = Vec::new();
        for master in Survey::take(nodes)?.masters() {
            parts.push(match nodes.exchange_one(&self.request(self.args).only_for(master)) {
                Err(error) if self.command.may_write() && !parts.is_empty() => {
                    return Err(Error::ReplyLost(format!(
                        "{error}\nthe cluster applied a part of this command"
                    )));
                }
                reply => reply?,
            });
        }
        Ok(parts)
    }

    fn whole_walk(&self, pattern: &[u8], nodes: &mut Nodes) -> Result<Value> {
        let scan = commands::all().find(|command| command.spread == Spread::WalkPage).unwrap_or(self.command);
        let mut walk = Some(Walk::at(b"0", &[b"match", pattern, b"count", b"4096"], self.db, None, nodes)?);
        let mut keys = Vec::new();
        while let Some(so_far) = walk {
            walk = so_far.advance(scan, &mut keys, nodes)?;
        }
        keys.sort_unstable_by(|one, other| one.bytes().cmp(other.bytes()));
        keys.dedup();
        Ok(Value::Array(keys))
    }

    fn join(&self, join: Join, mut parts: Vec<Value>) -> Result<Value> {
        if let Some(at) = parts.iter().position(Value::is_error) {
            let done = parts.iter().filter(|part| !part.is_error()).count();
            if self.command.may_write() && done > 0 {
                let (error, all) = (parts[at].error().unwrap_or_default(), parts.len());
                let applied = format!("the cluster applied {done} of this command's {all} parts");
                return Err(Error::ReplyLost(format!("{error}\n{applied}")));
            }
            return Ok(parts.swap_remove(at));
        }
        Ok(match join {
            Join::Chain => {
                let values = |part| if let Value::Array(values) = part { values } else { Vec::new() };
                Value::Array(parts.into_iter().flat_map(values).collect())
            }
            Join::Sum => {
                let count = |part: &Value| if let Value::Int(count) = part { *count } else { 0 };
                Value::Int(parts.iter().map(count).fold(0, i64::saturating_add))
            }
            Join::Any => {
                parts.retain(|part| *part != Value::Nil);
                fastrand::choice(parts).unwrap_or(Value::Nil)
            }
        })
    }
}
