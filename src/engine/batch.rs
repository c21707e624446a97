//! Commands that have been split into words and looked up, packed into one buffer.
//!
//! A line is its size (4 bytes), its command's id (3), its [`Standing`] (1) and its place
//! (8), then each argument as a length (4) and bytes. A rejected line's one word is its error.

use std::io::{self, Read};

use smallvec::SmallVec;

use crate::commands::{Command, CommandId};
use crate::error::{Error, LineOrigin, Result, shown};
use crate::limits::{COMMAND_BYTES, KEY_BYTES, VALUE_BYTES};

const HEADER_BYTES: usize = 16;
/// How Redis's error for an unknown command starts; the name follows.
pub const UNKNOWN_COMMAND: &str = "ERR unknown command '";

pub type Words<'a> = SmallVec<&'a [u8], 8>;

#[derive(Debug, Clone, Copy)]
enum Standing {
    Runnable,
    /// Rejected, for arguments that its command does not take.
    Misused,
    /// Rejected, with no command known.
    Unreadable,
}

#[derive(Debug, Clone, Copy)]
pub struct Line<'a>(&'a [u8]);

fn length(bytes: &[u8]) -> Option<usize> {
    bytes.first_chunk().map(|len| u32::from_le_bytes(*len) as usize)
}

impl<'a> Line<'a> {
    pub fn place(self) -> LineOrigin {
        LineOrigin::from_bytes(self.0[8..].first_chunk().copied().unwrap_or_default())
    }

    /// The command, or the error for a line that cannot run: unknown, malformed or of wrong arity.
    #[inline]
    pub fn command(self) -> Result<&'static Command> {
        self.known_command().ok_or_else(|| self.rejection())
    }

    /// `None` for a rejected line.
    #[inline]
    pub(super) fn known_command(self) -> Option<&'static Command> {
        (self.0[7] == Standing::Runnable as u8).then(|| self.id().command())
    }

    /// The command of a line that was rejected for its arguments.
    pub(super) fn misused_command(self) -> Option<&'static Command> {
        (self.0[7] == Standing::Misused as u8).then(|| self.id().command())
    }

    /// The error of a rejected line.
    #[cold]
    pub(super) fn rejection(self) -> Error {
        Error::prefixed(String::from_utf8_lossy(&self.args().concat()))
    }

    pub(super) fn id(self) -> CommandId {
        CommandId([self.0[4], self.0[5], self.0[6]])
    }

    /// The words after the command's name.
    pub fn args(self) -> Words<'a> {
        let mut words = Words::new();
        self.args_into(&mut words);
        words
    }

    /// As [`Self::args`], in place: moving the words would cost more than finding them.
    #[inline]
    pub(super) fn args_into(self, words: &mut Words<'a>) {
        self.words().for_each(|word| words.push(word));
    }

    #[inline]
    pub(super) fn words(self) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = &self.0[HEADER_BYTES..];
        std::iter::from_fn(move || rest.split_off(..4 + length(rest)?).map(|word| &word[4..]))
    }

    pub(super) fn as_bytes(self) -> &'a [u8] {
        self.0
    }
}

/// The lines of a batch that have not been taken yet.
#[derive(Debug, Clone, Default)]
pub struct Lines<'a>(&'a [u8]);

impl<'a> Lines<'a> {
    /// `bytes` must be whole lines, as [`Self::as_bytes`] gives them.
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first `count` lines, and the others.
    pub(super) fn split_at(&self, count: usize) -> (Self, Self) {
        let (first, rest) = self.0.split_at(self.clone().take(count).map(|line| line.0.len()).sum());
        (Self(first), Self(rest))
    }

    pub(super) fn as_bytes(&self) -> &'a [u8] {
        self.0
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline]
    fn next(&mut self) -> Option<Line<'a>> {
        self.0.split_off(..length(self.0)?).map(Line)
    }
}

/// The line being built.
#[derive(Debug, Default)]
struct Open {
    place: LineOrigin,
    command: Option<CommandId>,
    args: usize,
}

#[derive(Debug, Default)]
pub struct Batch {
    bytes: Vec<u8>,
    /// Where the finished lines end.
    finished: usize,
    open: Open,
    /// What the open line is called, if that is no command.
    unknown_name: Vec<u8>,
    /// Names seen before, as they were spelled. A script repeats a few.
    known: Vec<(Box<[u8]>, CommandId)>,
}

impl Batch {
    /// One command: its name, then its arguments.
    pub fn of(words: &[impl AsRef<[u8]>]) -> Result<Self> {
        let mut batch = Self::default();
        batch.push(LineOrigin::default(), words)?;
        Ok(batch)
    }

    pub fn lines(&self) -> Lines<'_> {
        Lines(&self.bytes[..self.finished])
    }

    /// The size of the finished lines.
    pub fn bytes(&self) -> usize {
        self.finished
    }

    /// Forgets the finished lines. One that is being built stays.
    pub fn clear(&mut self) {
        self.bytes.drain(..std::mem::take(&mut self.finished));
    }

    pub fn add(&mut self, line: Line) {
        self.extend(&Lines(line.0));
    }

    pub fn extend(&mut self, lines: &Lines) {
        self.bytes.splice(self.finished..self.finished, lines.0.iter().copied());
        self.finished += lines.0.len();
    }

    /// Adds a whole command: its name, then its arguments.
    pub fn push(&mut self, place: LineOrigin, words: &[impl AsRef<[u8]>]) -> Result {
        if let Some((name, args)) = words.split_first() {
            self.begin(place, name.as_ref());
            args.iter().try_for_each(|arg| self.arg(arg.as_ref()))?;
            self.end();
        }
        Ok(())
    }

    /// Starts a command. Its arguments follow, then [`Self::end`] or [`Self::reject`].
    #[inline]
    pub fn begin(&mut self, place: LineOrigin, name: &[u8]) {
        let command = self.look_up(name);
        if command.is_none() {
            self.unknown_name = name[..name.len().min(128)].to_vec();
        }
        self.open = Open { place, command, args: 0 };
        self.write_header(place, command, Standing::Runnable);
    }

    #[inline]
    pub fn arg(&mut self, word: &[u8]) -> Result {
        self.check_room(word.len())?;
        self.bytes.extend_from_slice(&(word.len() as u32).to_le_bytes());
        self.bytes.extend_from_slice(word);
        self.open.args += 1;
        Ok(())
    }

    /// Adds bytes to the end of the latest argument, which is `so_far` bytes long.
    pub fn extend_arg(&mut self, so_far: usize, more: &[u8]) -> Result {
        if so_far + more.len() > VALUE_BYTES {
            return Err(too_long());
        }
        self.check_room(more.len())?;
        let len_at = self.bytes.len() - so_far - 4;
        self.bytes[len_at..][..4].copy_from_slice(&((so_far + more.len()) as u32).to_le_bytes());
        // Doubling would ask for 1 GB on the way to the longest value.
        if self.bytes.capacity() - self.bytes.len() < more.len() {
            self.bytes.reserve_exact(more.len() + self.bytes.len() / 8);
        }
        self.bytes.extend_from_slice(more);
        Ok(())
    }

    /// Adds all that `source` holds as one argument.
    pub fn arg_from(&mut self, mut source: impl Read) -> Result {
        self.arg(&[])?;
        let (mut buffer, mut len) = (vec![0; 64 << 10], 0);
        loop {
            match source.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(read) => {
                    self.extend_arg(len, &buffer[..read])?;
                    len += read;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Error::usage(format_args!("cannot read the value: {error}"))),
            }
        }
    }

    /// Finishes the command. One that cannot run becomes a rejected line.
    #[inline]
    pub fn end(&mut self) {
        let is_short = self.bytes.len() - self.finished <= KEY_BYTES;
        match self.open.command.map(CommandId::command) {
            Some(command)
                if is_short && command.subcommands.is_empty() && command.accepts(self.open.args) =>
            {
                self.seal()
            }
            command => self.check_and_seal(command),
        }
    }

    #[cold]
    fn check_and_seal(&mut self, command: Option<&Command>) {
        let checked = {
            let args = Line(&self.bytes[self.finished..]).args();
            command.map_or_else(
                || Err(unknown_command(&self.unknown_name, &args)),
                |command| command.check(&args),
            )
        };
        match checked {
            Ok(()) => self.seal(),
            Err(error) => self.write_rejection(self.open.place, self.open.command, &error.to_string()),
        }
    }

    /// Adds a line that fails with `error` when its turn comes, in place of any that was begun.
    #[cold]
    pub fn reject(&mut self, place: LineOrigin, error: &str) {
        self.write_rejection(place, None, error);
    }

    fn write_rejection(&mut self, place: LineOrigin, command: Option<CommandId>, error: &str) {
        self.write_header(place, command, Standing::Misused);
        self.bytes.extend_from_slice(&(error.len() as u32).to_le_bytes());
        self.bytes.extend_from_slice(error.as_bytes());
        self.seal();
    }

    #[inline]
    fn write_header(&mut self, place: LineOrigin, command: Option<CommandId>, standing: Standing) {
        let mut header = [0; HEADER_BYTES];
        header[4..7].copy_from_slice(&command.map_or([0; 3], |CommandId(id)| id));
        header[7] = if command.is_some() { standing } else { Standing::Unreadable } as u8;
        header[8..].copy_from_slice(&place.to_bytes());
        self.bytes.truncate(self.finished);
        self.bytes.extend_from_slice(&header);
    }

    #[inline]
    fn seal(&mut self) {
        let size = (self.bytes.len() - self.finished) as u32;
        self.bytes[self.finished..][..4].copy_from_slice(&size.to_le_bytes());
        self.finished = self.bytes.len();
    }

    #[inline]
    fn check_room(&self, more: usize) -> Result {
        if more > VALUE_BYTES {
            Err(too_long())
        } else if self.bytes.len() - self.finished + more > COMMAND_BYTES {
            Err(Error::fixed("ERR a command's arguments may add up to 1 GB at most"))
        } else {
            Ok(())
        }
    }

    #[inline]
    fn look_up(&mut self, name: &[u8]) -> Option<CommandId> {
        if let Some((_, id)) = self.known.iter().find(|(known, _)| **known == *name) {
            return Some(*id);
        }
        let id = CommandId::find(name)?;
        self.known.truncate(63);
        self.known.push((name.into(), id));
        Some(id)
    }
}

fn too_long() -> Error {
    Error::fixed("ERR a value may be 512 MB at most")
}

fn unknown_command(name: &[u8], args: &[&[u8]]) -> Error {
    let mut quoted = String::new();
    for arg in args {
        let Some(room @ 1..) = 128usize.checked_sub(quoted.len()) else { break };
        quoted += &format!("'{}' ", shown(&arg[..arg.len().min(room)]));
    }
    let introduction = if args.is_empty() { "" } else { ", with args beginning with: " };
    Error::prefixed(format_args!("{UNKNOWN_COMMAND}{}'{introduction}{quoted}", shown(name)))
}
