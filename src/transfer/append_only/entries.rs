//! Reads the commands of an append-only file, each a RESP array of strings.

use std::io::{BufRead, Read};
use std::ops::Range;

use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::limits::COMMAND_BYTES;

/// Far longer than any line that holds a length or an annotation.
const LINE_BYTES: u64 = 4096;

/// A command's name, then its arguments.
pub(super) type Words<'a> = SmallVec<&'a [u8], 8>;

/// Whether a file that starts so is an append-only file without a snapshot.
pub fn starts_with_commands(start: &[u8]) -> bool {
    matches!(start, [b'*', b'0'..=b'9', ..] | [b'#', b'T', b'S', b':', ..])
}

/// The error for a file that ends in the middle of `what`.
pub fn cut_off(what: &str) -> Error {
    Error::usage(format_args!(
        "the file ends inside {what}, as after a crash or an unfinished copy; \
         --allow-truncated loads all before it, as Redis does"
    ))
}

pub(super) enum Step {
    /// A command, or an annotation such as a timestamp, which has no words.
    Entry,
    End,
    /// The input ends inside an entry.
    Cut,
}

pub(super) struct Entries<R> {
    source: R,
    /// Where the latest entry starts in the file.
    pub position: u64,
    /// That entry as it was written.
    pub bytes: Vec<u8>,
    words: Vec<Range<usize>>,
}

impl<R: BufRead> Entries<R> {
    pub fn new(source: R, position: u64) -> Self {
        Self { source, position, bytes: Vec::new(), words: Vec::new() }
    }

    pub fn words(&self) -> Words<'_> {
        self.words.iter().map(|word| &self.bytes[word.clone()]).collect()
    }

    pub fn advance(&mut self) -> Result<Step> {
        self.position += self.bytes.len() as u64;
        self.bytes.clear();
        self.words.clear();
        let is_whole = match self.source.fill_buf().map_err(Error::usage)? {
            [] => return Ok(Step::End),
            [b'#', ..] => self.line()?,
            _ => self.command()?,
        };
        Ok(if is_whole { Step::Entry } else { Step::Cut })
    }

    /// This and the next two say whether all of it was there.
    fn command(&mut self) -> Result<bool> {
        let Some(count) = self.length(b'*')? else { return Ok(false) };
        for _ in 0..count {
            if !self.word()? {
                return Ok(false);
            }
        }
        if count == 0 { Err(malformed()) } else { Ok(true) }
    }

    fn word(&mut self) -> Result<bool> {
        let Some(len) = self.length(b'$')? else { return Ok(false) };
        let start = self.bytes.len();
        if start.saturating_add(len) > COMMAND_BYTES {
            return Err(Error::usage("a command may be 1 GB at most"));
        }
        // Memory is taken as bytes arrive, never on a length's word alone.
        self.source.by_ref().take(len as u64 + 2).read_to_end(&mut self.bytes).map_err(Error::usage)?;
        self.words.push(start..start + len);
        match self.bytes.get(start + len..) {
            Some(b"\r\n") => Ok(true),
            None | Some(b"" | b"\r") => Ok(false),
            Some(_) => Err(malformed()),
        }
    }

    fn line(&mut self) -> Result<bool> {
        let len = self.source.by_ref().take(LINE_BYTES).read_until(b'\n', &mut self.bytes);
        match len.map_err(Error::usage)? as u64 {
            LINE_BYTES => Err(malformed()),
            len => Ok(len > 0 && self.bytes.ends_with(b"\n")),
        }
    }

    /// Reads a line such as `$5`. `None` if the input ends first.
    fn length(&mut self, marker: u8) -> Result<Option<usize>> {
        let start = self.bytes.len();
        let is_whole = self.line()?;
        match &self.bytes[start..] {
            [first, ..] if *first != marker => Err(malformed()),
            _ if !is_whole => Ok(None),
            [_, digits @ .., b'\r', b'\n'] => str::from_utf8(digits)
                .ok()
                .and_then(|digits| digits.parse().ok())
                .map(Some)
                .ok_or_else(malformed),
            _ => Err(malformed()),
        }
    }
}

fn malformed() -> Error {
    Error::usage("this command is not in Redis's protocol, so the file is damaged")
}
