//! Finds a script's malformed arguments before a server, which cannot roll back, gets any of it.
//!
//! A server checks only names and arities when it queues a command. rkv's own handlers check all
//! their arguments before their first change, so each is tried on an empty database.

use super::session::Plan;
use crate::engine::Script;
use crate::error::{Error, Result};
use crate::store::{Database, Intent};

/// Fails with an [`Error::Line`] at the first malformed command that `plan` would send.
pub(super) fn rehearse(script: &Script, plan: &Plan) -> Result {
    let rehearsed = Database::empty().transact(Intent::TryReading, |db| {
        script.replay(|lines| {
            for line in lines {
                if let Some(fault) =
                    line.command().ok().and_then(|command| command.argument_error(db, &line.args()))
                    && plan.requests.binary_search_by_key(&line.place(), |request| request.place).is_ok()
                {
                    return Err(Error::Line(line.place(), fault));
                }
            }
            Ok(true)
        })
    });
    rehearsed.map(drop)
}
