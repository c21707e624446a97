//! Reads the items of one JSON array, holding only one at a time however long the array is.

use serde_json::value::RawValue;

use crate::cli::input::lines::{LineReader, at_line};
use crate::cli::subcommands::each::records::TOO_LONG;
use crate::error::{Error, Result};
use crate::limits::LINE_BYTES;

/// An item that is longer than this is parsed again only once twice as much of it has arrived.
const SHORT_ITEM: usize = 16 << 10;

pub struct Array<'a> {
    input: LineReader<'a>,
    text: Vec<u8>,
    /// How much of `text` has been taken, and the line that this leads to.
    taken: usize,
    line: u64,
    /// Where `text` can be cut without cutting a number, a word or a character in two.
    whole: usize,
}

impl<'a> Array<'a> {
    /// `input` is at the opening bracket, or at spaces before it.
    pub fn new(input: LineReader<'a>) -> Self {
        Self { line: input.number() + 1, input, text: Vec::new(), taken: 0, whole: 0 }
    }

    /// Hands over each item with the line that it starts on.
    pub fn read(mut self, mut take: impl FnMut(u64, &str) -> Result) -> Result {
        self.next_mark()?;
        self.advance(1);
        let mut mark = self.next_mark()?;
        while mark != Some(b']') {
            self.item(&mut take)?;
            mark = self.next_mark()?;
            match mark {
                Some(b']') => {}
                Some(b',') => self.advance(1),
                Some(_) => return Err(self.invalid("expected `,` or `]` after a record")),
                None => return Err(self.invalid("the input ends inside the array")),
            }
        }
        self.advance(1);
        self.next_mark()?.map_or(Ok(()), |_| Err(self.invalid("more follows the array of records")))
    }

    fn item(&mut self, take: &mut impl FnMut(u64, &str) -> Result) -> Result {
        self.next_mark()?;
        let mut has_ended = false;
        loop {
            let end = if has_ended { self.text.len() } else { self.whole.max(self.taken) };
            let mut parser = serde_json::Deserializer::from_slice(&self.text[self.taken..end]);
            let error = match <&RawValue as serde::Deserialize>::deserialize(&mut parser) {
                Ok(item) => {
                    take(self.line, item.get())?;
                    self.advance(item.get().len());
                    return Ok(());
                }
                Err(error) => error,
            };
            if has_ended || !error.is_eof() {
                self.line += error.line().saturating_sub(1) as u64;
                return Err(self.invalid(&super::cause(&error)));
            }
            let held = self.text.len() - self.taken;
            if held > LINE_BYTES {
                return Err(at_line(self.line, TOO_LONG));
            }
            let wanted = if held < SHORT_ITEM { held } else { LINE_BYTES.min(held * 2) };
            while !has_ended && self.text.len() - self.taken <= wanted {
                has_ended = !self.fill()?;
            }
        }
    }

    /// The next byte that is not white space, without taking it.
    fn next_mark(&mut self) -> Result<Option<u8>> {
        loop {
            let rest = &self.text[self.taken..];
            let mark = rest.trim_ascii_start().first().copied();
            self.advance(rest.len() - rest.trim_ascii_start().len());
            if mark.is_some() || !self.fill()? {
                return Ok(mark);
            }
        }
    }

    fn advance(&mut self, len: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.text[self.taken..][..len]).count() as u64;
        self.taken += len;
    }

    /// Waits for more input, and says whether there was any.
    fn fill(&mut self) -> Result<bool> {
        self.text.drain(..self.taken);
        self.whole = self.whole.saturating_sub(std::mem::take(&mut self.taken));
        let more = self.input.peek()?;
        if let Some(at) = more.iter().rposition(|byte| b",]}\n".contains(byte)) {
            self.whole = self.text.len() + at + 1;
        }
        let len = more.len();
        self.text.extend_from_slice(more);
        self.input.advance(len);
        Ok(len > 0)
    }

    fn invalid(&self, why: &str) -> Error {
        at_line(self.line, format_args!("not valid JSON: {why}"))
    }
}
