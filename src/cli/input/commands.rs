//! Reads a script: lines in redis-cli's quoting, and RESP arrays, in any mix.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use super::encoding::{BYTE_ORDER_MARK, decoded};
use super::placeholders::Parameters;
use crate::engine::{Batch, Lines};
use crate::error::{Error, LineOrigin, Result};
use crate::limits::{COMMAND_BYTES, LINE_BYTES, VALUE_BYTES};
use crate::text::number::parse_int;
use crate::text::quote::Words;

const READ_BYTES: usize = 128 << 10;

/// Parses all of `input`, and hands `take` the commands so far before each wait for more.
///
/// A line that is merely wrong becomes a rejected line. Input that cannot be read any further,
/// such as broken RESP, is an [`Error::Line`].
pub fn read_commands(
    input: impl Read,
    source: usize,
    parameters: Option<&Parameters>,
    take: impl FnMut(Lines) -> Result,
) -> Result {
    let mut reader = CommandReader {
        input: decoded(input),
        buffer: Vec::new(),
        unread: 0..0,
        after_return: false,
        source,
        line: 0,
        batch: Batch::default(),
        scratch: Vec::new(),
        parameters,
        take,
    };
    let result = reader.read_all();
    reader.hand_over().and(result)
}

struct CommandReader<'p, R, F> {
    input: R,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The last line ended with CR, so an LF that comes next belongs to it.
    after_return: bool,
    source: usize,
    /// How many lines have been read.
    line: u64,
    batch: Batch,
    scratch: Vec<u8>,
    parameters: Option<&'p Parameters>,
    take: F,
}

impl<R: Read, F: FnMut(Lines) -> Result> CommandReader<'_, R, F> {
    fn read_all(&mut self) -> Result {
        while let Some(line) = self.next_line()? {
            let place = LineOrigin::new(self.source, self.line);
            let text = &self.buffer[line];
            let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
            if let [b'*', count @ ..] = text {
                let count = parse_int(count);
                self.read_array(place, count).map_err(|error| match error {
                    Error::Command(why) => Error::Line(place, why.into_owned()),
                    other => other,
                })?;
            } else if let Err(error) =
                split_line(text, place, &mut self.batch, &mut self.scratch, self.parameters)
            {
                self.batch.reject(place, &error.to_string());
            }
        }
        Ok(())
    }

    fn read_array(&mut self, place: LineOrigin, count: Option<i64>) -> Result {
        let count = count.filter(|&count| count <= (COMMAND_BYTES / 4) as i64);
        for index in 0..count.ok_or_else(|| protocol("invalid multibulk length"))? {
            let header = self.next_line()?.ok_or_else(cut_short)?;
            let [b'$', len @ ..] = &self.buffer[header] else {
                return Err(protocol("expected '$' and a length"));
            };
            let len = parse_int(len).and_then(|len| usize::try_from(len).ok());
            let len = len.ok_or_else(|| protocol("invalid bulk length"))?;
            if len > VALUE_BYTES || index == 0 && len > READ_BYTES {
                return Err(protocol("invalid bulk length: a value may be 512 MB at most"));
            }
            self.skip_line_feed()?;
            if len <= READ_BYTES {
                let word = self.next_bytes(len, len)?;
                match index {
                    0 => self.batch.begin(place, &self.buffer[word]),
                    _ => self.batch.arg(&self.buffer[word])?,
                }
            } else {
                self.read_long_arg(len)?;
            }
            if !self.next_line()?.unwrap_or_default().is_empty() {
                return Err(protocol("a value is longer than its declared length"));
            }
        }
        if count > Some(0) {
            self.batch.end();
        }
        Ok(())
    }

    /// Takes memory as the bytes arrive, not as they are declared.
    fn read_long_arg(&mut self, len: usize) -> Result {
        self.batch.arg(&[])?;
        let mut done = 0;
        while done < len {
            let part = self.next_bytes(1, len - done)?;
            self.batch.extend_arg(done, &self.buffer[part.clone()])?;
            done += part.len();
        }
        Ok(())
    }

    #[inline]
    fn next_bytes(&mut self, least: usize, most: usize) -> Result<Range<usize>> {
        while self.unread.len() < least {
            if !self.fill()? {
                return Err(cut_short());
            }
        }
        let bytes = self.unread.start..self.unread.start + most.min(self.unread.len());
        self.unread.start = bytes.end;
        self.line += self.buffer[bytes.clone()].iter().filter(|&&byte| byte == b'\n').count() as u64;
        Ok(bytes)
    }

    #[inline]
    fn skip_line_feed(&mut self) -> Result {
        if std::mem::take(&mut self.after_return)
            && (!self.unread.is_empty() || self.fill()?)
            && self.buffer[self.unread.start] == b'\n'
        {
            self.unread.start += 1;
        }
        Ok(())
    }

    /// The next line, without its LF, CRLF or CR.
    #[inline]
    fn next_line(&mut self) -> Result<Option<Range<usize>>> {
        self.skip_line_feed()?;
        let mut searched = 0;
        let len = loop {
            if let Some(at) =
                memchr::memchr2(b'\n', b'\r', &self.buffer[self.unread.start + searched..self.unread.end])
            {
                break searched + at;
            }
            searched = self.unread.len();
            if searched > LINE_BYTES {
                let why = "a line may be 128 MB at most; give a larger value with -x or as RESP";
                return Err(Error::Line(LineOrigin::new(self.source, self.line + 1), why.to_owned()));
            }
            match self.fill()? {
                true => {}
                false if searched == 0 => return Ok(None),
                false => break searched,
            }
        };
        let line = self.unread.start..self.unread.start + len;
        self.after_return = line.end < self.unread.end && self.buffer[line.end] == b'\r';
        self.unread.start = self.unread.end.min(line.end + 1);
        self.line += 1;
        Ok(Some(line))
    }

    /// Waits for more input, and says whether there was any.
    #[cold]
    fn fill(&mut self) -> Result<bool> {
        self.hand_over()?;
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        // Starts small, since most scripts are, and grows as reads fill it.
        let room = (self.buffer.len() * 4).clamp(4096, READ_BYTES);
        self.buffer.resize(self.buffer.len().max(self.unread.end + room), 0);
        loop {
            match self.input.read(&mut self.buffer[self.unread.end..][..room]) {
                Ok(read) => {
                    self.unread.end += read;
                    return Ok(read > 0);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => {
                    return Err(Error::Line(
                        LineOrigin::new(self.source, self.line + 1),
                        format!("cannot read it: {error}"),
                    ));
                }
            }
        }
    }

    fn hand_over(&mut self) -> Result {
        if self.batch.bytes() > 0 {
            let taken = (self.take)(self.batch.lines());
            self.batch.clear();
            taken?;
        }
        Ok(())
    }
}

#[inline]
fn split_line(
    text: &[u8],
    place: LineOrigin,
    batch: &mut Batch,
    scratch: &mut Vec<u8>,
    parameters: Option<&Parameters>,
) -> Result {
    if text.trim_ascii_start().starts_with(b"#") {
        return Ok(());
    }
    let mut words = Words::new(text, scratch);
    let Some(name) = words.next_word().map_err(Error::err)? else {
        return Ok(());
    };
    batch.begin(place, name);
    while let Some(word) = words.next_word().map_err(Error::err)? {
        match parameters {
            Some(parameters) => batch.arg(&parameters.fill(word)?)?,
            None => batch.arg(word)?,
        }
    }
    batch.end();
    Ok(())
}

fn protocol(why: &str) -> Error {
    Error::err(format_args!("Protocol error: {why}"))
}

fn cut_short() -> Error {
    protocol("the input ends inside a command")
}
