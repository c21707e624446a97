//! Splits input into numbered lines.

use std::io::{BufRead, BufReader, Cursor, ErrorKind, Read};

use super::encoding::{BYTE_ORDER_MARK, decoded};
use crate::error::{Error, LineOrigin, Result};
use crate::limits::LINE_BYTES;

const READ_BYTES: usize = 64 << 10;

/// What came of reading a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Found {
    Line,
    /// The line took the text past [`LINE_BYTES`]. The rest of it is passed over.
    TooLong,
    End,
}

pub struct LineReader<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    /// Lines that were put back, which come before the rest of the input.
    put_back: Cursor<Vec<u8>>,
    /// Either of these bytes ends a line.
    ends: [u8; 2],
    /// The last line ended with CR, so an LF that comes next belongs to it. Looking for that LF at
    /// once would hold a stream's line back until more input came.
    after_return: bool,
    in_long_line: bool,
    number: u64,
}

impl<'a> LineReader<'a> {
    /// Lines of text, which end with LF, CRLF or CR.
    pub fn of_text(input: impl Read + 'a) -> Self {
        Self::new(Box::new(decoded(input)), *b"\n\r")
    }

    /// Runs of any bytes, which end with NUL.
    pub fn nul_ended(input: impl Read + 'a) -> Self {
        Self::new(Box::new(input), [0, 0])
    }

    fn new(input: Box<dyn Read + 'a>, ends: [u8; 2]) -> Self {
        let input = BufReader::with_capacity(READ_BYTES, input);
        Self { input, put_back: Cursor::default(), ends, after_return: false, in_long_line: false, number: 0 }
    }

    /// The number of the line that was read last.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Replaces `line` with the next line, less its ending.
    pub fn read(&mut self, line: &mut Vec<u8>) -> Result<Found> {
        line.clear();
        let found = self.append(line)?;
        line.pop_if(|last| self.ends.contains(last));
        Ok(found)
    }

    /// Adds the next line, with its ending, to `text`.
    pub fn append(&mut self, text: &mut Vec<u8>) -> Result<Found> {
        let ([one, other], mut start) = (self.ends, text.len());
        loop {
            let (after_return, is_skipped) = (std::mem::take(&mut self.after_return), self.in_long_line);
            let bytes = self.peek()?;
            if after_return && bytes.first() == Some(&b'\n') {
                text.extend((start > 0).then_some(b'\n'));
                start = text.len();
                self.advance(1);
                continue;
            }
            let end = memchr::memchr2(one, other, bytes);
            let (len, ends_in_return) = end.map_or((bytes.len(), false), |at| (at + 1, bytes[at] == b'\r'));
            if len == 0 && text.len() == start {
                return Ok(Found::End);
            }
            if !is_skipped {
                text.extend_from_slice(&bytes[..len]);
            }
            self.advance(len);
            let is_too_long = text.len() > LINE_BYTES + usize::from(end.is_some());
            self.after_return = ends_in_return;
            self.in_long_line = end.is_none() && (is_skipped || is_too_long);
            if is_too_long || !is_skipped && (end.is_some() || len == 0) {
                self.number += 1;
                if start == 0 && one != 0 && text.starts_with(BYTE_ORDER_MARK) {
                    text.drain(..BYTE_ORDER_MARK.len());
                }
                return Ok(if is_too_long { Found::TooLong } else { Found::Line });
            }
        }
    }

    /// Goes back to byte `from` of `text`, where line `number` starts. `text` holds the latest lines.
    pub fn go_back(&mut self, text: &[u8], from: usize, number: u64) {
        if from < text.len() {
            let later = &self.put_back.get_ref()[self.put_back.position() as usize..];
            self.put_back = Cursor::new([&text[from..], later].concat());
            (self.after_return, self.in_long_line) = (text[..from].ends_with(b"\r"), false);
            self.number = number - 1;
        }
    }

    /// The bytes that come next, for input that is not made of lines. Empty at the end.
    pub fn peek(&mut self) -> Result<&[u8]> {
        if self.has_put_back() {
            return Ok(&self.put_back.get_ref()[self.put_back.position() as usize..]);
        }
        loop {
            match self.input.fill_buf() {
                Ok(_) => return Ok(self.input.buffer()),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(at_line(self.number + 1, format_args!("cannot read it: {error}"))),
            }
        }
    }

    /// Takes the first `len` bytes that [`Self::peek`] gave.
    pub fn advance(&mut self, len: usize) {
        if self.has_put_back() { self.put_back.consume(len) } else { self.input.consume(len) }
    }

    fn has_put_back(&self) -> bool {
        (self.put_back.position() as usize) < self.put_back.get_ref().len()
    }
}

/// An error about a line of the only input.
pub fn at_line(line: u64, why: impl ToString) -> Error {
    Error::Line(LineOrigin::new(0, line), why.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives one byte a read, so that every ending is split.
    struct Trickle<'a>(&'a [u8]);

    impl Read for Trickle<'_> {
        fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
            self.0.read(&mut into[..1])
        }
    }

    fn rest(lines: &mut LineReader) -> Vec<String> {
        let (mut line, mut all) = (Vec::new(), Vec::new());
        while lines.read(&mut line).unwrap() == Found::Line {
            all.push(format!("{}:{}", lines.number(), String::from_utf8_lossy(&line)));
        }
        all
    }

    #[test]
    fn every_ending_ends_one_line() {
        let mut lines = LineReader::of_text(Trickle("a\r\n\r\nb\rc\n\n\u{feff}d".as_bytes()));
        assert_eq!(rest(&mut lines), ["1:a", "2:", "3:b", "4:c", "5:", "6:d"]);
    }

    #[test]
    fn lines_can_be_read_again() {
        let (mut lines, mut text) = (LineReader::of_text(&b"a\r\nb\r\nc\r\n"[..]), Vec::new());
        (0..2).for_each(|_| assert_eq!(lines.append(&mut text), Ok(Found::Line)));
        lines.go_back(&text, 2, 2);
        assert_eq!(rest(&mut lines), ["2:b", "3:c"]);
    }
}
