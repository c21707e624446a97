//! Read, decide, then write unless something changed: the one way in which jobs alter keys.

use std::path::Path;

use crate::engine::{Batch, Target};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::Reply;
use crate::store::Millis;

/// A command's name and arguments.
pub(super) type Words<'a> = &'a [&'a [u8]];

type Connect<'a> = &'a dyn Fn() -> Result<Box<dyn Target>>;

/// The file or server on which a job keeps its state.
pub struct Keys<'a> {
    pub(super) target: Box<dyn Target>,
    /// `None` for a server.
    pub(super) path: Option<&'a Path>,
    connect: Connect<'a>,
}

/// Commands that are gathered first and run together.
#[derive(Default, Clone)]
pub(super) struct Commands(Vec<Vec<Vec<u8>>>);

impl Commands {
    pub fn add(&mut self, words: Words) -> &mut Self {
        self.0.push(words.iter().map(|word| word.to_vec()).collect());
        self
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// `batch`, and then these commands as one transaction.
    fn after(&self, mut batch: Batch) -> Result<Batch> {
        batch.push(LineOrigin::default(), &["multi"])?;
        self.0.iter().try_for_each(|words| batch.push(LineOrigin::default(), words))?;
        batch.push(LineOrigin::default(), &["exec"]).map(|()| batch)
    }
}

impl<'a> Keys<'a> {
    pub fn new(connect: Connect<'a>, path: Option<&'a Path>) -> Result<Self> {
        Ok(Self { target: connect()?, path, connect })
    }

    /// The same keys for a forked process, which must not share a connection.
    pub(super) fn reconnect(&self) -> Result<Self> {
        Self::new(self.connect, self.path)
    }

    pub(super) fn db(&self) -> usize {
        self.target.selected().number()
    }

    /// A batch that starts afresh, since an earlier round may have ended at any point.
    fn begin(&self) -> Result<Batch> {
        Batch::of(&[if self.target.open_multi().is_some() { "discard" } else { "unwatch" }])
    }

    /// Runs `reads`. A change to any of `watched` from now on makes [`Self::commit`] refuse.
    pub(super) fn read<const N: usize>(&mut self, watched: Words, reads: [Words; N]) -> Result<[Reply; N]> {
        let mut batch = self.begin()?;
        if !watched.is_empty() {
            batch.push(LineOrigin::default(), &[&[b"watch".as_slice()], watched].concat())?;
        }
        reads.iter().try_for_each(|words| batch.push(LineOrigin::default(), words))?;
        let mut replies = self.target.run(&batch)?;
        replies.split_off(replies.len().saturating_sub(N)).try_into().map_err(|_| unexpected())
    }

    /// Runs `commands` as one transaction, and returns their replies unless a watched key changed.
    pub(super) fn commit(&mut self, commands: &Commands) -> Result<Option<Vec<Reply>>> {
        self.transaction(&commands.after(Batch::default())?)
    }

    /// As [`Self::commit`], whatever was read before.
    pub(super) fn write(&mut self, commands: Commands) -> Result<Vec<Reply>> {
        let batch = commands.after(self.begin()?)?;
        // They may hold large items, which the batch has too.
        drop(commands);
        self.transaction(&batch)?.ok_or_else(unexpected)
    }

    fn transaction(&mut self, batch: &Batch) -> Result<Option<Vec<Reply>>> {
        Ok(match self.target.run(batch)?.pop() {
            Some(Reply::Aggregate(_, replies)) => Some(replies),
            _ => None,
        })
    }

    pub(super) fn now(&mut self) -> Result<Millis> {
        let [time] = self.read(&[], [&[b"time"]])?;
        to_millis(&time)
    }

    /// Stores strings for `lifetime`, or for good, unless a key holds another type. On a file that
    /// is one transaction. On a server it is one for each, since a cluster may keep them apart.
    pub(super) fn set_strings(&mut self, pairs: &[(&[u8], &[u8])], lifetime: Option<Millis>) -> Result {
        let lifetime = lifetime.map(|millis| millis.to_string());
        for pairs in pairs.chunks(if self.path.is_some() { usize::MAX } else { 1 }) {
            let (mut commands, first_key) = (Commands::default(), pairs[0].0);
            for (key, value) in pairs {
                // SET would replace a key of any type. STRLEN refuses all but a string, which on a
                // file undoes the transaction.
                commands.add(&[b"strlen", key]);
                match &lifetime {
                    Some(millis) => commands.add(&[b"set", key, value, b"px", millis.as_bytes()]),
                    None => commands.add(&[b"set", key, value]),
                };
            }
            self.read(&[first_key], [&[b"strlen", first_key]])?;
            while self.commit(&commands)?.is_none() {
                self.read(&[first_key], [&[b"strlen", first_key]])?;
            }
        }
        Ok(())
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

pub(super) fn unexpected() -> Error {
    Error::unusable("the server's reply is not of the expected form")
}
