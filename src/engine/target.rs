//! What commands run on.

use super::batch::{Batch, Lines};
use super::script::Script;
use crate::error::{Error, LineOrigin, Result};
use crate::reply::{Replies, Reply};
use crate::store::DbIndex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnError {
    Stop,
    /// Put the error among the replies and go on, as Redis does.
    KeepGoing,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub place: LineOrigin,
    pub error: String,
}

impl Failure {
    /// Input that ends inside the MULTI at `place`.
    pub fn unfinished_multi(place: LineOrigin) -> Self {
        Self { place, error: "the input ended inside this MULTI, so its commands were dropped".to_owned() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// Whether a change was committed, or may have been.
    pub wrote: bool,
    /// Whether the replies hold data that a committed command removed or handed out for good, as
    /// a pop does. Asking again will not bring it back, so such replies must reach their reader.
    pub took_data: bool,
    /// How many errors [`OnError::KeepGoing`] put among the replies.
    pub skipped: u64,
    /// Whether QUIT ended the run.
    pub quit: bool,
    /// The error that ended the run. It has no place among the replies.
    pub stopped: Option<Failure>,
}

/// A database with a session on it: the selected database, an open MULTI, watched keys.
pub trait Target {
    /// Runs a whole script as one transaction. Blocking commands do not wait. When
    /// [`OnError::Stop`] stops it, nothing is stored and `out` gains nothing.
    fn script(&mut self, script: &Script, on_error: OnError, out: &mut Replies) -> Result<Outcome>;

    /// Takes at least one command from `lines`, runs what it took and commits it. Blocking
    /// commands wait. When [`OnError::Stop`] stops it, the commands before the failed one stay.
    fn step(&mut self, lines: &mut Lines, on_error: OnError, out: &mut Replies) -> Result<Outcome>;

    fn selected(&self) -> DbIndex;

    /// Where the MULTI that is still open was given.
    fn open_multi(&self) -> Option<LineOrigin>;

    /// Runs every command of `batch` and returns the replies. The first error ends it.
    fn run(&mut self, batch: &Batch) -> Result<Vec<Reply>> {
        let (mut lines, mut out) = (batch.lines(), Replies::default());
        while !lines.is_empty() {
            if let Some(failure) = self.step(&mut lines, OnError::Stop, &mut out)?.stopped {
                return Err(Error::prefixed(failure.error));
            }
        }
        let mut tokens = out.tokens();
        std::iter::from_fn(|| (!tokens.is_done()).then(|| Reply::read(&mut tokens))).collect()
    }

    /// Runs one command, given as its name and arguments.
    fn call(&mut self, words: &[&[u8]]) -> Result<Reply> {
        Ok(self.run(&Batch::of(words)?)?.pop().unwrap_or(Reply::Nil))
    }
}
