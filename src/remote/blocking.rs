//! Blocking commands, which wait on the server a short while at a time.
//!
//! Between two waits nothing is in flight, so a signal can end rkv there without losing a popped
//! value, and a server that has gone silent is told apart from a list that stays empty.

use std::time::{Duration, Instant};

use redis::Value;

use super::nodes::Nodes;
use super::reply::{bytes, items};
use super::request::Request;
use crate::commands::{self, Command};
use crate::engine::Line;
use crate::error::Result;
use crate::store::DbIndex;
use crate::sys::signals;
use crate::text::number::{parse_double, parse_int};

const ONE_WAIT: Duration = Duration::from_millis(200);
/// What a server gets on top of the timeout: it may look at its clock only once a second.
const ALLOWANCE: Duration = Duration::from_millis(1200);

/// A command's timeout argument.
pub(super) struct Timeout {
    at: usize,
    is_in_seconds: bool,
    /// `None` waits without limit.
    limit: Option<Duration>,
}

impl Timeout {
    /// `None` if the command will not wait, which includes one whose timeout the server will refuse.
    pub fn of(command: &Command, args: &[&[u8]]) -> Option<Self> {
        let (at, is_in_seconds) = match command.name {
            _ if !command.may_block() => return None,
            "xread" | "xreadgroup" => (block_option(args)?, false),
            "blmpop" | "bzmpop" => (0, true),
            _ => (args.len().checked_sub(1)?, true),
        };
        let limit = match is_in_seconds {
            true => Duration::try_from_secs_f64(parse_double(args.get(at)?)?).ok()?,
            false => Duration::from_millis(parse_int(args.get(at)?)?.try_into().ok()?),
        };
        let is_in_range = limit.as_millis() < i64::MAX as u128;
        is_in_range.then_some(Self { at, is_in_seconds, limit: (!limit.is_zero()).then_some(limit) })
    }

    fn argument(&self, wait: Duration) -> String {
        // Zero would wait for ever.
        let millis = wait.as_micros().div_ceil(1000).max(1);
        if self.is_in_seconds {
            format!("{}.{:03}", millis / 1000, millis % 1000)
        } else {
            millis.to_string()
        }
    }
}

/// The position of the value of XREAD's or XREADGROUP's last BLOCK.
fn block_option(args: &[&[u8]]) -> Option<usize> {
    let (mut at, mut found) = (0, None);
    loop {
        at += match &args.get(at)?.to_ascii_lowercase()[..] {
            b"streams" => return found,
            b"block" => {
                found = Some(at + 1);
                2
            }
            b"group" => 3,
            b"noack" => 1,
            _ => 2,
        };
    }
}

/// The request and its reply, which is nil if time ran out.
pub(super) fn wait(
    line: Line,
    timeout: &Timeout,
    db: DbIndex,
    nodes: &mut Nodes,
) -> Result<(Request, Value)> {
    let (command, start) = (line.command()?, Instant::now());
    let pinned = pin_latest(command, line, db, nodes)?;
    loop {
        let left = timeout.limit.map_or(Duration::MAX, |limit| limit.saturating_sub(start.elapsed()));
        let (this_wait, mut args) = (timeout.argument(left.min(ONE_WAIT)), line.args());
        args[timeout.at] = this_wait.as_bytes();
        pinned.iter().for_each(|(at, id)| args[*at] = id);
        let request = [Request::new(command, &args, line.place(), db)];
        let reply = nodes.with_more_patience(ALLOWANCE, |nodes| nodes.exchange(&request))?.pop();
        let ([request], reply) = (request, reply.unwrap_or(Value::Nil));
        if reply != Value::Nil || left <= ONE_WAIT {
            return Ok((request, reply));
        }
        signals::check()?;
        nodes.discover()?;
    }
}

/// The IDs that XREAD's `$` arguments stand for now, so that no entry slips between two waits.
fn pin_latest(
    command: &Command,
    line: Line,
    db: DbIndex,
    nodes: &mut Nodes,
) -> Result<Vec<(usize, Vec<u8>)>> {
    let (args, mut pinned) = (line.args(), Vec::new());
    let Some(newest) = commands::find(b"xrevrange").filter(|_| command.name == "xread") else {
        return Ok(pinned);
    };
    let streams = command.keys.positions(&args).count();
    for key in command.keys.positions(&args).filter(|key| args.get(key + streams) == Some(&&b"$"[..])) {
        let request = Request::new(newest, &[args[key], b"+", b"-", b"count", b"1"], line.place(), db);
        // After an error `$` stays, and XREAD gives its own.
        if let [Value::Array(entries)] = &nodes.exchange(&[request])?[..] {
            let id = entries.first().and_then(|entry| items(entry).first()).map_or(&b"0-0"[..], bytes);
            pinned.push((key + streams, id.to_vec()));
        }
    }
    Ok(pinned)
}
