//! The states and transitions of MULTI. Running on a file, sorting a script and planning for a
//! server all follow this one machine, and differ only in where they keep the queued lines.

use super::batch::Line;
use crate::commands::{Command, Control, Handler};
use crate::error::{Error, LineOrigin, Result};

/// EXEC's answer when a queued command was rejected.
pub const DOOMED: Error = Error::fixed("EXECABORT Transaction discarded because of previous errors.");
const BROKEN_EXEC: Error =
    Error::fixed("EXECABORT Transaction discarded because of: wrong number of arguments for 'exec' command");

/// What the session must do with a line.
pub enum Action {
    /// Run this command on the database.
    Run(&'static Command),
    /// Start an empty queue.
    Begin,
    /// Add the line to the queue.
    Queue,
    /// Run the queue, which has this many lines, unless a watched key has changed. Then stop watching.
    Exec(u64),
    /// Drop the queue and stop watching.
    Discard,
    /// As [`Self::Discard`], and fail with this error.
    Abort(Error),
    Select,
    Watch,
    Unwatch,
    Quit,
}

/// Whether a session is between MULTI and EXEC.
#[derive(Debug, Clone, Copy, Default)]
pub struct Multi(Option<Block>);

#[derive(Debug, Clone, Copy)]
struct Block {
    place: LineOrigin,
    len: u64,
    /// A command was rejected, so EXEC will refuse.
    is_doomed: bool,
}

impl Multi {
    /// Where the MULTI that is still open was given.
    pub fn opened_at(self) -> Option<LineOrigin> {
        self.0.map(|block| block.place)
    }

    /// Moves to the state after `line`. An error is the line's reply, and asks nothing of the session.
    #[inline]
    pub fn advance(&mut self, line: Line) -> Result<Action> {
        let Some(command) = line.known_command() else {
            return self.reject(line);
        };
        let control = if let Handler::Control(control) = command.handler { Some(control) } else { None };
        Ok(match (&mut self.0, control) {
            (None, None) => Action::Run(command),
            (_, Some(Control::Quit)) => Action::Quit,
            (None, Some(Control::Select)) => Action::Select,
            (None, Some(Control::Watch)) => Action::Watch,
            (None, Some(Control::Unwatch)) => Action::Unwatch,
            (None, Some(Control::Exec)) => return Err(Error::fixed("ERR EXEC without MULTI")),
            (None, Some(Control::Discard)) => return Err(Error::fixed("ERR DISCARD without MULTI")),
            (None, Some(Control::Multi)) => {
                self.0 = Some(Block { place: line.place(), len: 0, is_doomed: false });
                Action::Begin
            }
            (Some(_), Some(Control::Multi)) => return Err(Error::fixed("ERR MULTI calls can not be nested")),
            (Some(_), Some(Control::Watch)) => {
                return Err(Error::fixed("ERR WATCH inside MULTI is not allowed"));
            }
            (Some(_), Some(Control::Discard)) => self.close(Action::Discard),
            (Some(Block { is_doomed: true, .. }), Some(Control::Exec)) => self.close(Action::Abort(DOOMED)),
            (&mut Some(Block { len, .. }), Some(Control::Exec)) => self.close(Action::Exec(len)),
            (Some(block), None | Some(Control::Select | Control::Unwatch)) => {
                block.len += 1;
                Action::Queue
            }
        })
    }

    #[cold]
    fn reject(&mut self, line: Line) -> Result<Action> {
        let is_exec = |command: &Command| matches!(command.handler, Handler::Control(Control::Exec));
        if line.misused_command().is_some_and(is_exec) {
            return Ok(self.close(Action::Abort(BROKEN_EXEC)));
        }
        if let Some(block) = &mut self.0 {
            block.is_doomed = true;
        }
        Err(line.rejection())
    }

    fn close(&mut self, action: Action) -> Action {
        self.0 = None;
        action
    }
}
