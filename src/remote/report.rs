//! Says what a server applied, since it cannot roll back, and hands over its replies.

use super::request::Request;
use super::resp::Value;
use super::retry::is_turned_away;
use crate::engine::{Failure, OnError, Outcome};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::Replies;
use crate::sys::signals;

/// The most runs of lines that a message lists.
const LISTED_RUNS: usize = 20;

/// Such as ` (lines 1 to 3, 7)`; nothing for commands that came from no line.
fn lines(places: impl Iterator<Item = LineOrigin>) -> String {
    let mut runs: Vec<(LineOrigin, u64)> = Vec::new();
    for place in places.filter(|place| place.line() > 0) {
        match runs.last_mut() {
            Some((first, last)) if first.source() == place.source() && place.line() <= *last + 1 => {
                *last = place.line();
            }
            _ => runs.push((place, place.line())),
        }
    }
    let names_inputs = runs.iter().any(|(first, _)| first.source() > 0);
    let describe = |&(first, last): &(LineOrigin, u64)| {
        let end = if last > first.line() { format!(" to {last}") } else { String::new() };
        let input = if names_inputs { format!(" of input {}", first.source() + 1) } else { String::new() };
        format!("{}{end}{input}", first.line())
    };
    let listed = runs.iter().take(LISTED_RUNS).map(describe).collect::<Vec<_>>().join(", ");
    match runs[..] {
        [] => String::new(),
        [(first, last)] if first.line() == last => format!(" (line {listed})"),
        _ if runs.len() > LISTED_RUNS => format!(" (lines {listed} and so on)"),
        _ => format!(" (lines {listed})"),
    }
}

/// The error for a connection that failed once the requests from these places, a write among them, had left.
pub(super) fn in_doubt(error: Error, places: impl Iterator<Item = LineOrigin>) -> Error {
    Error::ReplyLost(format!(
        "{error}\nwhat was sent{} may or may not have been applied, and was not sent again",
        lines(places)
    ))
}

/// Fails if `reply` means that the database cannot be used. Only for when nothing has changed.
pub(super) fn check_usable(reply: &Value, on_error: OnError) -> Result {
    let code = reply.error_code();
    let is_outage =
        is_turned_away(reply) || matches!(code, "READONLY" | "OOM" | "MISCONF" | "NOREPLICAS" | "NOAUTH");
    // Lacking permission for one key is no reason to give up on the others.
    if is_outage || on_error == OnError::Stop && code == "NOPERM" {
        signals::check()?;
        let error = reply.error().unwrap_or_default();
        return Err(Error::unusable(format_args!("the server cannot be used: {error}")));
    }
    Ok(())
}

/// Requests that the server has answered.
pub(super) struct Answered<'a> {
    pub requests: &'a [Request],
    pub replies: &'a [Value],
}

impl Answered<'_> {
    fn succeeded(&self, from: usize) -> impl Iterator<Item = &Request> {
        let pairs = self.requests.iter().zip(self.replies).skip(from);
        pairs.filter(|(_, reply)| !reply.is_error()).map(|(request, _)| request)
    }

    /// Whether a write succeeded, at this position or later.
    pub fn wrote(&self, from: usize) -> bool {
        self.succeeded(from).any(|request| request.may_write)
    }

    pub fn first_failure(&self) -> Option<(usize, Failure)> {
        let at = self.replies.iter().position(Value::is_error)?;
        Some((at, Failure { place: self.requests[at].place, error: self.replies[at].error()?.to_owned() }))
    }

    /// Such as `2 commands (lines 1, 3)`: those that succeeded, from this position on.
    pub fn applied(&self, from: usize) -> String {
        let count = self.succeeded(from).count();
        format!(
            "{count} command{}{}",
            if count == 1 { "" } else { "s" },
            lines(self.succeeded(from).map(|request| request.place))
        )
    }
}

/// Writes replies, and counts the errors among them.
pub(super) struct Delivery<'a> {
    pub out: &'a mut Replies,
    pub outcome: Outcome,
}

impl<'a> Delivery<'a> {
    pub fn new(out: &'a mut Replies, outcome: Outcome) -> Self {
        Self { out, outcome }
    }

    pub fn reply(&mut self, request: &Request, reply: Value) -> Result {
        if let Some(error) = reply.error() {
            return self.error(request.place, error);
        }
        let start = self.out.mark();
        request.form.write(reply, self.out)?;
        if let (Some(depth), false) = (request.taken_depth, self.outcome.took_data) {
            self.outcome.took_data = self.out.has_string(start, depth)?;
        }
        Ok(())
    }

    pub fn error(&mut self, place: LineOrigin, error: &str) -> Result {
        self.outcome.skipped += 1;
        self.out.error(error, Some(place))
    }

    /// The outcome, given how writing the replies went.
    pub fn finish(self, written: Result) -> Result<Outcome> {
        match written {
            Err(why) if self.outcome.wrote => {
                Err(Error::ReplyLost(format!("the write was applied, but its reply was lost: {why}")))
            }
            written => written.map(|()| self.outcome),
        }
    }
}

/// Hands over the replies to a pipeline.
pub(super) fn deliver(
    requests: &[Request],
    mut replies: Vec<Value>,
    on_error: OnError,
    out: &mut Replies,
) -> Result<Outcome> {
    let answered = Answered { requests, replies: &replies };
    let mut outcome = Outcome { wrote: answered.wrote(0), ..Outcome::default() };
    if !outcome.wrote {
        replies.iter().try_for_each(|reply| check_usable(reply, on_error))?;
    }
    if let (OnError::Stop, Some((at, mut failure))) = (on_error, answered.first_failure()) {
        if answered.wrote(at) {
            let applied = answered.applied(at);
            failure.error +=
                &format!("; a server cannot roll back, and it also applied {applied} sent behind this one");
        } else {
            replies.truncate(at);
        }
        outcome.stopped = Some(failure);
    }
    let mut delivery = Delivery::new(out, outcome);
    let written =
        requests.iter().zip(replies).try_for_each(|(request, reply)| delivery.reply(request, reply));
    delivery.finish(written)
}
