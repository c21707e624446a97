//! JSON Lines, or one JSON array, as records. A record's columns are the values at the template's paths.

mod array;
mod paths;

use std::borrow::Cow;

use serde::de::IgnoredAny;
use smallvec::SmallVec;

use self::array::Array;
use self::paths::{Path, bare, pick};
use super::records::{Cells, Record, Sink, TOO_LONG, is_blank};
use super::template::Template;
use crate::cli::input::lines::{Found, LineReader};
use crate::error::{Error, Result};

/// A first line that starts with `[` and is longer than this is taken for one array of records.
const LONGEST_LOOK: usize = 1 << 20;

pub struct JsonRecords {
    paths: Vec<Path>,
    uses_whole: bool,
}

impl JsonRecords {
    /// Binds each of the template's placeholders to a path.
    pub fn new(template: &mut Template) -> Result<Self> {
        let mut paths = Vec::new();
        let column_of = |name: &[u8]| {
            paths.push(Path::new(name));
            Ok(paths.len() - 1)
        };
        template.bind(column_of).map_err(Error::usage)?;
        Ok(Self { paths, uses_whole: template.uses_whole() })
    }

    pub fn read(&self, mut lines: LineReader, mut take: impl Sink) -> Result {
        if self.is_one_array(&mut lines)? {
            return Array::new(lines).read(|line, json| self.hand_over(line, json, &mut take));
        }
        let mut line = Vec::new();
        loop {
            match (lines.read(&mut line)?, str::from_utf8(&line)) {
                (Found::End, _) => return Ok(()),
                (Found::TooLong, _) => take(lines.number(), Err(TOO_LONG.to_owned()))?,
                _ if is_blank(&line) => {}
                (_, Ok(json)) => self.hand_over(lines.number(), json, &mut take)?,
                (_, Err(_)) => take(lines.number(), Err("not valid JSON: it is not UTF-8".to_owned()))?,
            }
        }
    }

    /// Looks at the start of the input without taking it.
    fn is_one_array(&self, lines: &mut LineReader) -> Result<bool> {
        let (mut text, mut has_ended) = (Vec::new(), false);
        loop {
            if let Some(answer) = self.starts_one_array(text.trim_ascii_start(), has_ended) {
                lines.go_back(&text, 0, 1);
                return Ok(answer);
            }
            let more = lines.peek()?;
            let len = more.len();
            text.extend_from_slice(more);
            lines.advance(len);
            has_ended = len == 0 || text.len() > LONGEST_LOOK;
        }
    }

    /// `None` if more input is needed to tell. A line of JSON Lines may be an array too.
    fn starts_one_array(&self, start: &[u8], has_ended: bool) -> Option<bool> {
        let [b'[', inside @ ..] = start else {
            return (has_ended || !start.is_empty()).then_some(false);
        };
        let line_len = memchr::memchr2(b'\n', b'\r', start).or(has_ended.then_some(start.len()))?;
        let (line, rest) = start.split_at(line_len);
        let has_plain_items = inside.trim_ascii_start().first().is_some_and(|first| !b"[{]".contains(first));
        match serde_json::from_slice::<IgnoredAny>(line) {
            // A line such as `[info] starting` is a bad line, not a bad array.
            Err(error) => Some(error.is_eof() || !has_plain_items || error.column() >= line.len()),
            Ok(_) if has_plain_items && self.paths.iter().any(Path::starts_with_index) => Some(false),
            Ok(_) if is_blank(rest) => has_ended.then_some(true),
            Ok(_) => Some(false),
        }
    }

    fn hand_over(&self, line: u64, json: &str, take: &mut impl Sink) -> Result {
        match self.values(json) {
            Ok(values) => {
                let cells: Cells = values.iter().map(|value| value.as_bytes()).collect();
                let (columns, whole) = cells.split_at(self.paths.len());
                take(line, Ok(Record { whole: whole.first().copied(), columns }))
            }
            Err(why) => take(line, Err(why)),
        }
    }

    /// The value at each path, then the whole record if the template uses it.
    fn values<'j>(&self, json: &'j str) -> Result<SmallVec<Cow<'j, str>, 8>, String> {
        let picked = pick(json, &self.paths).map_err(|error| {
            let hint = if error.is_eof() { "\neach record must be on one line, as from `jq -c`" } else { "" };
            format!("not valid JSON: {} at column {}{hint}", cause(&error), error.column())
        })?;
        let text = |json| bare(json).map_err(|error| format!("a string is not valid: {}", cause(&error)));
        let value = |(path, found): (&Path, Option<&'j str>)| {
            text(found.ok_or_else(|| format!("the record has no member '{}'", path.as_written))?)
        };
        let whole = self.uses_whole.then(|| text(json.trim_ascii()));
        self.paths.iter().zip(picked).map(value).chain(whole).collect()
    }
}

/// The parser's message without its position, which counts from the record and not the input.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}
