//! Writes JSON Lines. The output depends on the data alone, and a small change to a large
//! collection changes few lines.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::shapes::{self, Bytes, Double, Id};
use super::{FIRST_VERSION, FORMAT, JSON_VERSION, type_name};
use crate::codec::model::{Head, Part, Sink};
use crate::error::{Error, Result};
use crate::spill::spool::Spool;
use crate::store::Kind;

/// How much of a string goes on one line.
const PIECE_BYTES: usize = 48 << 10;
/// A line of items ends once it is this long, or earlier at an item whose hash says so. Since
/// that goes by content, the lines after an insertion soon fall as they did before.
const LINE_BYTES: usize = 16 << 10;
const LEAST_ITEMS: usize = 16;
const ITEMS_PER_BREAK: u64 = 64;

pub struct Writer {
    out: Spool,
    /// How far `out` holds whole keys, and how many lines that is.
    settled_bytes: u64,
    settled_lines: u64,
    keys: u64,
    /// Whether the latest key is a JSON document.
    is_json: bool,
    /// Whether any finished key is one.
    has_json: bool,
    lines: u64,
    /// The line being made. Its first `shared` bytes start every line of this key.
    line: Vec<u8>,
    shared: usize,
    state: State,
    /// A string's bytes that do not fill a line yet, and the length of the run of zeros before them.
    piece: Vec<u8>,
    zeros: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Nothing of the value is on the line yet.
    Fresh,
    List {
        name: &'static str,
        items: usize,
    },
    Full,
}

fn append(line: &mut Vec<u8>, label: &str, value: &impl Serialize) -> Result {
    line.extend_from_slice(label.as_bytes());
    serde_json::to_writer(line, value).map_err(Error::unusable)
}

fn header(version: u64) -> String {
    format!("{{\"format\":\"{FORMAT}\",\"version\":{version}}}\n")
}

impl Writer {
    pub fn new() -> Result<Self> {
        let mut out = Spool::default();
        out.push(header(FIRST_VERSION).as_bytes())?;
        Ok(Self {
            settled_bytes: out.len(),
            settled_lines: 0,
            out,
            keys: 0,
            is_json: false,
            has_json: false,
            lines: 0,
            line: Vec::new(),
            shared: 0,
            state: State::Fresh,
            piece: Vec::new(),
            zeros: 0,
        })
    }

    pub fn finish(mut self) -> Result<Spool> {
        self.forget_unfinished_key();
        if self.has_json {
            self.out.patch(0, header(JSON_VERSION).as_bytes())?;
        }
        let Self { keys, lines, .. } = self;
        self.out.push(format!("{{\"end\":true,\"keys\":{keys},\"lines\":{lines}}}\n").as_bytes())?;
        Ok(self.out)
    }

    fn forget_unfinished_key(&mut self) {
        self.out.truncate(self.settled_bytes);
        self.lines = self.settled_lines;
        self.line.clear();
        self.piece.clear();
        (self.state, self.zeros) = (State::Fresh, 0);
    }

    fn end_line(&mut self, ending: &str) -> Result {
        if let State::List { .. } = self.state {
            self.line.push(b']');
        }
        self.line.extend_from_slice(ending.as_bytes());
        self.out.push(&self.line)?;
        self.line.truncate(self.shared);
        self.lines += 1;
        Ok(())
    }

    /// Starts `"name":` on a line that holds nothing else of the value.
    fn start(&mut self, name: &str) -> Result {
        if self.state != State::Fresh {
            self.end_line(",\"more\":true}\n")?;
        }
        self.state = State::Full;
        for text in [",\"", name, "\":"] {
            self.line.extend_from_slice(text.as_bytes());
        }
        Ok(())
    }

    fn single(&mut self, name: &str, value: &impl Serialize) -> Result {
        self.start(name)?;
        append(&mut self.line, "", value)
    }

    fn item(&mut self, name: &'static str, value: &impl Serialize) -> Result {
        let before = match self.state {
            State::List { name: open, items } if open == name => items,
            _ => self.start(name).map(|()| 0)?,
        };
        let start = self.line.len() + 1;
        append(&mut self.line, if before == 0 { "[" } else { "," }, value)?;
        self.state = State::List { name, items: before + 1 };
        let len = self.line.len() - self.shared;
        let is_break =
            || before >= LEAST_ITEMS && xxh3_64(&self.line[start..]).is_multiple_of(ITEMS_PER_BREAK);
        // A very long key name must not make up most of the output.
        if len > self.shared && (len >= LINE_BYTES || is_break()) {
            self.line.push(b']');
            self.state = State::Full;
        }
        Ok(())
    }

    fn bytes(&mut self, mut bytes: &[u8]) -> Result {
        while self.piece.len() + bytes.len() > PIECE_BYTES {
            let filling;
            (filling, bytes) = bytes.split_at(PIECE_BYTES - self.piece.len());
            self.piece.extend_from_slice(filling);
            if self.piece == [0; PIECE_BYTES] {
                self.zeros += PIECE_BYTES as u64;
                self.piece.clear();
                continue;
            }
            // Text stays text: a character that the line would cut goes to the next.
            let cut = str::from_utf8(&self.piece).err().filter(|error| error.error_len().is_none());
            self.write_piece(cut.map_or(PIECE_BYTES, |error| error.valid_up_to()))?;
        }
        self.piece.extend_from_slice(bytes);
        Ok(())
    }

    fn write_piece(&mut self, len: usize) -> Result {
        if let zeros @ 1.. = std::mem::take(&mut self.zeros) {
            self.single("zeros", &zeros)?;
        }
        self.start("value")?;
        append(&mut self.line, "", &Bytes::of(&self.piece[..len]))?;
        self.piece.drain(..len);
        Ok(())
    }
}

impl Sink for Writer {
    fn begin(&mut self, head: Head) -> Result {
        self.forget_unfinished_key();
        self.is_json = head.kind == Kind::Json;
        append(&mut self.line, "{\"db\":", &head.db.number())?;
        append(&mut self.line, ",\"key\":", &Bytes::of(head.key))?;
        append(&mut self.line, ",\"type\":", &type_name(head.kind))?;
        self.shared = self.line.len();
        head.deadline.map_or(Ok(()), |deadline| append(&mut self.line, ",\"expires\":", &deadline))
    }

    fn part(&mut self, part: Part) -> Result {
        match part {
            Part::Bytes(bytes) => self.bytes(bytes),
            Part::Element(element) => self.item("elements", &Bytes::of(element)),
            Part::Member(member) => self.item("members", &Bytes::of(member)),
            Part::Scored(member, score) => self.item("scores", &(Bytes::of(member), Double(score))),
            Part::Field(name, field) | Part::LooseField(name, field) => {
                self.item("fields", &shapes::Field(Bytes::of(name), Bytes::of(field.value), field.deadline))
            }
            Part::Entry(id, words) => self.item("entries", &(Id(id), shapes::EntryWords(words))),
            Part::Counters(counters) => {
                let (last_id, max_deleted_id) = (Id(counters.last_id), Id(counters.max_deleted_id));
                let entries_added = counters.entries_added;
                self.single("counters", &shapes::Counters { last_id, max_deleted_id, entries_added })
            }
            Part::Group { name, last_id, entries_read } => self.single(
                "group",
                &shapes::Group { name: Bytes::of(name), last_id: Id(last_id), entries_read },
            ),
            Part::Consumer { name, seen, active } => {
                self.item("consumers", &shapes::Consumer { name: Bytes::of(name), seen, active })
            }
            Part::Pending { id, consumer, delivered, count } => {
                let consumer = consumer.map(Bytes::of);
                self.item("pending", &shapes::Pending { id: Id(id), consumer, delivered, count })
            }
            Part::Filter(head) => self.single("filter", &head),
            Part::Block(number, bits) => self.item("blocks", &(number, Bytes::of(bits))),
        }
    }

    fn end(&mut self) -> Result {
        // Only the empty string has nothing on its line by now.
        if !self.piece.is_empty() || self.state == State::Fresh {
            self.write_piece(self.piece.len())?;
        }
        self.end_line("}\n")?;
        self.keys += 1;
        self.has_json |= self.is_json;
        (self.settled_bytes, self.settled_lines) = (self.out.len(), self.lines);
        Ok(())
    }
}
