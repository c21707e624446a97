//! Read, decide, then write unless something changed: the one way in which jobs alter keys.

use std::path::PathBuf;

use crate::engine::{Batch, Target};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::Reply;
use crate::store::Millis;

/// A command's name and arguments.
pub(super) type Words<'a> = &'a [&'a [u8]];

/// The file or server on which a job keeps its state.
pub struct Keys {
    pub(super) target: Box<dyn Target>,
    /// `None` for a server.
    pub(super) path: Option<PathBuf>,
}

impl Keys {
    pub fn new(target: Box<dyn Target>, path: Option<PathBuf>) -> Self {
        Self { target, path }
    }

    /// Runs `reads`. A change to any of `watched` from now on makes [`Self::commit`] refuse.
    pub(super) fn read<const N: usize>(&mut self, watched: Words, reads: [Words; N]) -> Result<[Reply; N]> {
        let mut batch = Batch::default();
        // An earlier round may have ended at any point.
        let reset: &[u8] = if self.target.open_multi().is_some() { b"discard" } else { b"unwatch" };
        batch.push(LineOrigin::default(), &[reset])?;
        if !watched.is_empty() {
            batch.push(LineOrigin::default(), &[&[b"watch".as_slice()], watched].concat())?;
        }
        reads.iter().try_for_each(|words| batch.push(LineOrigin::default(), words))?;
        let mut replies = self.target.run(&batch)?;
        replies.split_off(replies.len().saturating_sub(N)).try_into().map_err(|_| unexpected())
    }

    /// Runs `writes` as one transaction, and returns their replies unless a watched key changed.
    pub(super) fn commit(&mut self, writes: &[Words]) -> Result<Option<Vec<Reply>>> {
        let mut batch = Batch::of(&["multi"])?;
        writes.iter().try_for_each(|words| batch.push(LineOrigin::default(), words))?;
        batch.push(LineOrigin::default(), &["exec"])?;
        Ok(match self.target.run(&batch)?.pop() {
            Some(Reply::Aggregate(_, replies)) => Some(replies),
            _ => None,
        })
    }
}

/// TIME's reply. Every process goes by the target's clock, so theirs need not agree.
pub(super) fn to_millis(time: &Reply) -> Result<Millis> {
    let part = |at: usize| time.values().get(at)?.as_bytes().and_then(crate::text::number::parse_int);
    part(0)
        .zip(part(1))
        .map(|(seconds, micros)| seconds.saturating_mul(1000) + micros / 1000)
        .ok_or_else(unexpected)
}

fn unexpected() -> Error {
    Error::unusable("the server's reply is not of the expected form")
}
