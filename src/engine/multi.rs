//! What may stand where around MULTI. A file follows these rules, and so does a plan for a server.

use super::batch::Line;
use crate::commands::Control::{Discard, Exec, Multi, Quit, Watch};
use crate::commands::{Command, Handler};
use crate::error::{Error, Result};

/// EXEC's answer when a queued command was rejected.
pub const DOOMED: Error = Error::fixed("EXECABORT Transaction discarded because of previous errors.");
pub const BROKEN_EXEC: Error =
    Error::fixed("EXECABORT Transaction discarded because of: wrong number of arguments for 'exec' command");
pub const NO_MULTI_TO_EXEC: Error = Error::fixed("ERR EXEC without MULTI");
pub const NO_MULTI_TO_DISCARD: Error = Error::fixed("ERR DISCARD without MULTI");

/// What becomes of a line.
pub enum Admission {
    Run(&'static Command),
    /// It waits for EXEC.
    Queue,
    /// An EXEC with arguments: it ends any MULTI and WATCH, and fails with [`BROKEN_EXEC`].
    Abort,
}

/// `is_doomed` belongs to the open MULTI, if there is one. A rejected line sets it.
#[inline]
pub fn admit(line: Line, is_doomed: Option<&mut bool>) -> Result<Admission> {
    let Some(command) = line.known_command() else {
        if line.misused_command().is_some_and(|command| matches!(command.handler, Handler::Control(Exec))) {
            return Ok(Admission::Abort);
        }
        is_doomed.into_iter().for_each(|is_doomed| *is_doomed = true);
        return Err(line.rejection());
    };
    match (is_doomed, command.handler) {
        (None, _) | (_, Handler::Control(Exec | Discard | Quit)) => Ok(Admission::Run(command)),
        (_, Handler::Control(Multi)) => Err(Error::fixed("ERR MULTI calls can not be nested")),
        (_, Handler::Control(Watch)) => Err(Error::fixed("ERR WATCH inside MULTI is not allowed")),
        _ => Ok(Admission::Queue),
    }
}
