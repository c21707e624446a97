//! Commands that need several of a cluster's slots, answered from their parts.

use redis::Value;

use super::nodes::{Nodes, Route};
use super::reply::{bytes, error_text, is_error, items};
use super::request::Request;
use crate::commands::Command;
use crate::error::{Error, LineOrigin, Result};
use crate::store::DbIndex;

/// A cursor is the master's own times this, plus the master's position. No cluster has more masters.
const CURSOR_BASE: u128 = 100_000;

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

    pub fn run(&self, nodes: &mut Nodes) -> Result<Value> {
        let words_a_key = match self.command.name {
            "scan" => return self.scan(nodes),
            "keys" | "dbsize" | "randomkey" | "flushdb" | "flushall" => {
                let routes: Vec<_> = nodes.masters.iter().copied().map(Route::to).collect();
                return self
                    .join(nodes.exchange_along(&vec![self.request(self.args); routes.len()], routes)?);
            }
            "mget" | "del" | "unlink" | "exists" | "touch" => 1,
            "mset" if self.args.len().is_multiple_of(2) => 2,
            // It cannot be split, and the server says so.
            _ => self.args.len(),
        };
        let requests: Vec<_> = self.args.chunks(words_a_key).map(|args| self.request(args)).collect();
        self.join(nodes.exchange(&requests)?)
    }

    fn join(&self, mut parts: Vec<Value>) -> Result<Value> {
        if let Some(at) = parts.iter().position(is_error) {
            let done = parts.iter().filter(|part| !is_error(part)).count();
            if self.command.may_write() && done > 0 {
                let (error, all) = (error_text(&parts[at]).unwrap_or_default(), parts.len());
                let applied = format!("the cluster applied {done} of this command's {all} parts");
                return Err(Error::ReplyLost(format!("{error}\n{applied}")));
            }
            return Ok(parts.swap_remove(at));
        }
        Ok(match self.command.name {
            "keys" | "mget" => Value::Array(
                parts.into_iter().flat_map(|part| part.into_sequence().unwrap_or_default()).collect(),
            ),
            "dbsize" | "del" | "unlink" | "exists" | "touch" => {
                let count = |part: &Value| if let Value::Int(count) = part { *count } else { 0 };
                Value::Int(parts.iter().map(count).fold(0, i64::saturating_add))
            }
            _ => {
                parts.retain(|part| *part != Value::Nil);
                fastrand::choice(parts).unwrap_or(Value::Nil)
            }
        })
    }

    /// Goes through the masters in turn, and on to the next as soon as one is finished.
    fn scan(&self, nodes: &mut Nodes) -> Result<Value> {
        let number = |digits: &[u8]| {
            let number = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<u128>().ok());
            number
                .filter(|number| number / CURSOR_BASE <= u64::MAX.into())
                .ok_or(Error::fixed("ERR invalid cursor"))
        };
        let cursor = number(self.args[0])?;
        let (mut own, mut position) = (cursor / CURSOR_BASE, (cursor % CURSOR_BASE) as usize);
        let (mut keys, mut next) = (Vec::new(), 0);
        while let Some(&master) = nodes.masters.get(position) {
            let digits = own.to_string();
            let request = self.request(&[&[digits.as_bytes()], &self.args[1..]].concat());
            let reply = self.join(nodes.exchange_along(&[request], vec![Route::to(master)])?)?;
            let [cursor, page] = items(&reply) else { return Ok(reply) };
            keys.extend_from_slice(items(page));
            own = number(bytes(cursor))?;
            if own != 0 {
                next = own * CURSOR_BASE + position as u128;
                break;
            }
            position += 1;
        }
        Ok(Value::Array(vec![Value::BulkString(next.to_string().into()), Value::Array(keys)]))
    }
}
