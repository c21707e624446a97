//! Finds a script's malformed arguments before a server, which cannot roll back, gets any of it.
//!
//! A server checks only names and arities when it queues a command. rkv's own handlers check all
//! their arguments before their first change, so each is tried on an empty, read-only snapshot.

use super::session::Plan;
use crate::commands::{Args, Handler};
use crate::engine::{Line, Script};
use crate::error::{Error, Result};
use crate::reply::Replies;
use crate::store::{Database, Intent, Writer};

/// Errors that depend on the arguments alone, when no key exists.
const ABOUT_ARGUMENTS: &[&str] = &[
    "syntax error",
    "wrong number of arguments",
    "is not an integer",
    "is not a valid float",
    "is not a float",
    "out of range",
    "invalid expire time",
    "not compatible",
    "Unsupported option",
    "Invalid stream ID",
    "not valid string range item",
];

/// Fails with an [`Error::Line`] at the first malformed command that `plan` would send.
pub(super) fn rehearse(script: &Script, plan: &Plan) -> Result {
    // A file that does not exist reads as empty, and is not made as long as no write gets through.
    let nowhere = Database::new(format!("/rkv-{:032x}", fastrand::u128(..)));
    let mut out = Replies::default();
    let rehearsed = nowhere.transact(Intent::TryReading, |db| {
        script.replay(|lines| {
            for line in lines {
                out.clear();
                if let Err(Error::Command(error)) = try_line(db, line, &mut out)
                    && ABOUT_ARGUMENTS.iter().any(|words| error.contains(words))
                    && plan.requests.binary_search_by_key(&line.place(), |request| request.place).is_ok()
                {
                    return Err(Error::Line(line.place(), error.into()));
                }
            }
            Ok(true)
        })
    });
    rehearsed.map(drop)
}

fn try_line(db: &mut Writer, line: Line, out: &mut Replies) -> Result {
    let (command, words) = (line.command()?, line.args());
    let args = &mut Args::new(command.name, &words);
    match command.handler {
        Handler::Read(handler) => handler(db, args, out),
        Handler::Write(handler) => handler(db, args, out),
        Handler::BlockingRead(handler) => handler(db, args, out).map(drop),
        Handler::BlockingWrite(handler) => handler(db, args, out).map(drop),
        Handler::Control(_) => Ok(()),
    }
}
