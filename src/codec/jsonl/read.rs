//! Reads JSON Lines. Anything unknown is refused, since passing over it could lose data.

use std::io::{BufRead, Read};

use serde::Deserialize;
use smallvec::SmallVec;

use super::shapes::{self, Bytes, Double, Id};
use super::{FIRST_VERSION, FORMAT, JSON_VERSION, type_name};
use crate::codec::build::check_len;
use crate::codec::model::{Head, KeyName, Part, Sink};
use crate::error::{Error, Result};
use crate::store::{DbIndex, Kind, Millis};
use crate::types::bloom;
use crate::types::hash::Field;
use crate::types::stream::Counters;

/// Room for a hash's longest field and value, as base64.
const LINE_BYTES: u64 = 3 << 29;
const HEADER_BYTES: u64 = 4 << 10;
const NOT_AN_EXPORT: &str =
    r#"this is neither an RDB file nor an rkv export, which starts with {"format":"rkv","version":1}"#;

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

/// Any line after the first.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    db: i64,
    key: Option<Bytes<'a>>,
    #[serde(rename = "type")]
    kind: Option<Bytes<'a>>,
    expires: Option<Millis>,
    more: bool,

    zeros: Option<usize>,
    value: Option<Bytes<'a>>,
    elements: Vec<Bytes<'a>>,
    members: Vec<Bytes<'a>>,
    scores: Vec<(Bytes<'a>, Double)>,
    fields: Vec<shapes::Field<'a>>,
    entries: Vec<(Id, Vec<Bytes<'a>>)>,
    counters: Option<shapes::Counters>,
    group: Option<shapes::Group<'a>>,
    consumers: Vec<shapes::Consumer<'a>>,
    pending: Vec<shapes::Pending<'a>>,
    filter: Option<bloom::Head>,
    blocks: Vec<(u32, Bytes<'a>)>,

    end: bool,
    keys: Option<u64>,
    lines: Option<u64>,
}

/// The lines that are not blank.
struct Lines<R> {
    source: R,
    line: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    /// A line longer than `limit` comes cut short.
    fn next(&mut self, limit: u64) -> Result<Option<&[u8]>> {
        loop {
            self.line.clear();
            self.number += 1;
            match self.source.by_ref().take(limit).read_until(b'\n', &mut self.line).map_err(Error::usage)? {
                0 => return Ok(None),
                _ if self.line.trim_ascii_start().is_empty() => {}
                _ => return Ok(Some(&self.line)),
            }
        }
    }

    fn header(&mut self) -> Result {
        let line = self.next(HEADER_BYTES)?.ok_or_else(|| Error::usage("the input is empty"))?;
        match serde_json::from_slice(line) {
            Ok(Header { format, version: FIRST_VERSION..=JSON_VERSION }) if format == FORMAT => Ok(()),
            Ok(Header { format, version }) if format == FORMAT => Err(Error::usage(format_args!(
                "this export has format version {version}, and this rkv reads versions {FIRST_VERSION} and {JSON_VERSION}"
            ))),
            _ => Err(Error::usage(NOT_AN_EXPORT)),
        }
    }

    fn all(&mut self, sink: &mut dyn Sink) -> Result {
        self.header()?;
        let mut progress = Progress::default();
        loop {
            let text = self.next(LINE_BYTES)?;
            let line =
                parse(text.ok_or_else(|| Error::usage("the input is cut off: it has no closing line"))?)?;
            if line.end {
                progress.check_closing(&line)?;
                break;
            }
            progress.take(&line, sink)?;
        }
        self.next(HEADER_BYTES)?.map_or(Ok(()), |_| Err(Error::usage("there is more after the closing line")))
    }
}

/// Runs `read`, and says at which line it failed.
fn located<R>(source: R, read: impl FnOnce(&mut Lines<R>) -> Result) -> Result {
    let mut lines = Lines { source, line: Vec::new(), number: 0 };
    read(&mut lines).map_err(|error| match error {
        Error::Usage(why) => Error::usage(format_args!("line {}: {why}", lines.number)),
        other => other,
    })
}

/// Reads a whole export, given as UTF-8.
pub fn read(source: impl BufRead, sink: &mut dyn Sink) -> Result {
    located(source, |lines| lines.all(sink))
}

/// Refuses input that is no export, by its first line alone.
pub fn check_start(source: impl BufRead) -> Result {
    located(source, Lines::header)
}

fn parse(text: &[u8]) -> Result<Line<'_>> {
    // serde would also take a list of the members' values.
    if !text.trim_ascii_start().starts_with(b"{") {
        return Err(Error::usage("a line must be an object"));
    }
    // Checking the whole line at once is faster than checking each string in it.
    let parsed = match str::from_utf8(text) {
        Ok(text) => serde_json::from_str(text.trim_ascii_end()),
        Err(_) => serde_json::from_slice(text),
    };
    parsed.map_err(|error| {
        if text.len() as u64 == LINE_BYTES {
            return Error::usage("a line may be 1.5 GB at most");
        }
        if error.is_eof() {
            return Error::usage("the line is cut off");
        }
        let message = error.to_string();
        let why = message.rsplit_once(" at line ").map_or(&*message, |(why, _)| why);
        Error::usage(format_args!("column {}: {}", error.column(), &why[..why.floor_char_boundary(400)]))
    })
}

#[derive(Default)]
struct Progress {
    keys: u64,
    lines: u64,
    /// The key whose last line said that more follows.
    open: Option<(DbIndex, Vec<u8>, Kind)>,
}

impl Progress {
    fn take(&mut self, line: &Line, sink: &mut dyn Sink) -> Result {
        let head = line.head()?;
        match &self.open {
            None => sink.begin(head)?,
            Some((db, key, kind)) if (*db, &key[..], *kind) != (head.db, head.key, head.kind) => {
                return self.check_between_keys();
            }
            Some(_) if head.deadline.is_some() => {
                return Err(Error::usage("\"expires\" belongs on a key's first line"));
            }
            Some(_) => {}
        }
        let blame = |error| KeyName::of(head.db, head.key).blame(error);
        line.parts(sink).map_err(blame)?;
        self.lines += 1;
        if line.more {
            self.open.get_or_insert_with(|| (head.db, head.key.to_vec(), head.kind));
            return Ok(());
        }
        self.open = None;
        self.keys += 1;
        sink.end().map_err(blame)
    }

    fn check_between_keys(&self) -> Result {
        match &self.open {
            Some((db, key, _)) => {
                Err(Error::usage(format_args!("the rest of {} is missing", KeyName::of(*db, key))))
            }
            None => Ok(()),
        }
    }

    fn check_closing(&self, line: &Line) -> Result {
        self.check_between_keys()?;
        if line.key.is_some() {
            return Err(Error::usage("the closing line cannot hold a key"));
        }
        for (name, stated, found) in [("keys", line.keys, self.keys), ("lines", line.lines, self.lines)] {
            if let Some(stated) = stated.filter(|&stated| stated != found) {
                return Err(Error::usage(format_args!(
                    "the export had {stated} {name}, and the input has {found}; \
                     if it was edited on purpose, end it with {{\"end\":true}}"
                )));
            }
        }
        Ok(())
    }
}

impl Line<'_> {
    fn head(&self) -> Result<Head<'_>> {
        let (Some(Bytes(key)), Some(Bytes(name))) = (&self.key, &self.kind) else {
            return Err(Error::usage("a line needs \"key\" and \"type\""));
        };
        let kind = Kind::ALL.into_iter().find(|&kind| name.eq_ignore_ascii_case(type_name(kind).as_bytes()));
        let unknown =
            || Error::usage(format_args!("the type must be one of {}", Kind::ALL.map(type_name).join(", ")));
        let db = DbIndex::new(self.db).ok_or_else(|| Error::usage("\"db\" must be from 0 to 15"))?;
        Ok(Head { db, key, kind: kind.ok_or_else(unknown)?, deadline: self.expires })
    }

    fn parts(&self, sink: &mut dyn Sink) -> Result {
        static ZEROS: [u8; 4096] = [0; 4096];
        let zeros = self.zeros.unwrap_or(0);
        check_len(zeros)?;
        for done in (0..zeros).step_by(ZEROS.len()) {
            sink.part(Part::Bytes(&ZEROS[..ZEROS.len().min(zeros - done)]))?;
        }
        self.value.iter().try_for_each(|value| sink.part(Part::Bytes(&value.0)))?;
        self.elements.iter().try_for_each(|element| sink.part(Part::Element(&element.0)))?;
        self.members.iter().try_for_each(|member| sink.part(Part::Member(&member.0)))?;
        self.scores.iter().try_for_each(|(member, score)| sink.part(Part::Scored(&member.0, score.0)))?;
        for shapes::Field(name, value, deadline) in &self.fields {
            sink.part(Part::Field(&name.0, Field { value: &value.0, deadline: *deadline }))?;
        }
        for (Id(id), words) in &self.entries {
            let words: SmallVec<_, 16> = words.iter().map(|word| &*word.0).collect();
            sink.part(Part::Entry(*id, &words))?;
        }
        if let Some(shapes::Counters { last_id: Id(last_id), max_deleted_id, entries_added }) = self.counters
        {
            sink.part(Part::Counters(Counters { last_id, max_deleted_id: max_deleted_id.0, entries_added }))?;
        }
        if let Some(shapes::Group { ref name, last_id: Id(last_id), entries_read }) = self.group {
            sink.part(Part::Group { name: &name.0, last_id, entries_read })?;
        }
        for &shapes::Consumer { ref name, seen, active } in &self.consumers {
            sink.part(Part::Consumer { name: &name.0, seen, active })?;
        }
        for &shapes::Pending { id: Id(id), ref consumer, delivered, count } in &self.pending {
            let consumer = consumer.as_ref().map(|name| &*name.0);
            sink.part(Part::Pending { id, consumer, delivered, count })?;
        }
        self.filter.iter().try_for_each(|head| sink.part(Part::Filter(*head)))?;
        self.blocks.iter().try_for_each(|(number, bits)| sink.part(Part::Block(*number, &bits.0)))
    }
}
