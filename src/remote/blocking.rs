//! Blocking commands, which wait on the server a short while at a time.
//!
//! Between two waits nothing is in flight, so a signal can end rkv there without losing a popped
//! value, and a server that has gone silent is told apart from a list that stays empty.

use std::time::{Duration, Instant};

use super::nodes::Nodes;
use super::request::Request;
use super::resp::Value;
use crate::commands::{self, Command, KeyArgs, TimeoutArg};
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
        let argument = command.timeout?;
        let (at, is_in_seconds) = (argument.position(args)?, argument != TimeoutArg::BlockOption);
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
        let request = Request::new(command, &args, line.place(), db);
        let reply = nodes.with_more_patience(ALLOWANCE, |nodes| nodes.exchange_one(&request))?;
        if reply != Value::Nil || left <= ONE_WAIT {
            return Ok((request, reply));
        }
        signals::check()?;
        nodes.discover()?;
    }
}

/// The IDs that XREAD's `$` and `+` arguments stand for now, so that no entry slips between two waits.
fn pin_latest(
    command: &Command,
    line: Line,
    db: DbIndex,
    nodes: &mut Nodes,
) -> Result<Vec<(usize, Vec<u8>)>> {
    let (args, mut pinned) = (line.args(), Vec::new());
    let reads_streams = command.keys == KeyArgs::Streams && !command.may_write();
    let Some(newest) = commands::find(b"xrevrange").filter(|_| reads_streams) else {
        return Ok(pinned);
    };
    let streams = command.keys.positions(&args).count();
    for key in command.keys.positions(&args) {
        let Some(&id @ (b"$" | b"+")) = args.get(key + streams) else { continue };
        let request = Request::new(newest, &[args[key], b"+", b"-", b"count", b"1"], line.place(), db);
        // After an error the argument stays, and XREAD gives its own.
        if let Value::Array(entries) = nodes.exchange_one(&request)? {
            match entries.first().and_then(|entry| entry.items().first()) {
                None => pinned.push((key + streams, b"0-0".into())),
                Some(last) if id == b"$" => pinned.push((key + streams, last.bytes().to_vec())),
                // With an entry to return, `+` does not wait.
                Some(_) => {}
            }
        }
    }
    Ok(pinned)
}
