//! Finds the lines of a value that match. Only one line, item or document is in memory at a time.

use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::LookSet;

use super::matches::{Matches, Place};
use crate::codec::{Part, stored};
use crate::error::Result;
use crate::store::{Kind, Reader, Record};
use crate::types::Value;
use crate::types::json::{Document, Type, each_scalar, scan};

/// The regex, and ways to rule many lines out with one look at the bytes that hold them.
struct Pattern {
    regex: Regex,
    /// What it asks of a match's surroundings, such as `^` and `\b`.
    looks: LookSet,
}

impl Pattern {
    fn may_match_between_punctuation(&self, bytes: &[u8]) -> bool {
        self.looks.contains_anchor() || self.regex.is_match(bytes)
    }

    fn may_match_between_any_bytes(&self, bytes: &[u8]) -> bool {
        !self.looks.is_empty() || self.regex.is_match(bytes)
    }
}

pub struct Search {
    pattern: Pattern,
    /// The start of a string's line whose end is yet to come.
    unfinished: Vec<u8>,
}

/// The search of one key.
struct InKey<'a> {
    pattern: &'a Pattern,
    key: &'a [u8],
    matches: &'a mut Matches,
    /// How many of a string's lines, or of a collection's items, have been searched.
    count: u64,
    /// Set once the key's name has been listed, and nothing more is wanted.
    is_settled: bool,
}

impl Search {
    pub fn new(regex: Regex) -> Self {
        let parsed = ParserBuilder::new().utf8(false).build().parse(regex.as_str());
        let looks = parsed.map_or(LookSet::full(), |parsed| parsed.properties().look_set());
        Self { pattern: Pattern { regex, looks }, unfinished: Vec::new() }
    }

    pub fn key(
        &mut self,
        db: &mut Reader,
        key: &[u8],
        record: &Record<&[u8]>,
        matches: &mut Matches,
    ) -> Result {
        let mut search = InKey { pattern: &self.pattern, key, matches, count: 0, is_settled: false };
        match record.kind {
            // Most keys are short strings, and those are whole in the record.
            Kind::String if record.trees.is_empty() => search.string_lines(record.bytes),
            Kind::String => {
                self.unfinished.clear();
                stored::parts(db, record, &mut |part| match part {
                    Part::Bytes(piece) if !search.is_settled => search.piece(piece, &mut self.unfinished),
                    _ => Ok(()),
                })?;
                match self.unfinished.is_empty() && search.count > 0 {
                    true => Ok(()),
                    false => search.string_lines(&self.unfinished),
                }
            }
            Kind::Json => {
                let document = Document::from_record(record, db.now())?;
                let text = document.text(db)?;
                // An escape could hide a match.
                let may_match = memchr(b'\\', text.as_bytes()).is_some()
                    || self.pattern.may_match_between_punctuation(text.as_bytes());
                if may_match { search.document(&text) } else { Ok(()) }
            }
            // A small hash's values are in its record as they are.
            Kind::Hash
                if record.trees.is_empty() && !self.pattern.may_match_between_any_bytes(record.bytes) =>
            {
                Ok(())
            }
            // A filter keeps none of what was added to it.
            Kind::Bloom => Ok(()),
            Kind::List | Kind::Set | Kind::SortedSet | Kind::Hash | Kind::Stream => {
                stored::parts(db, record, &mut |part| search.item(part))
            }
        }
    }
}

impl InKey<'_> {
    /// Searches the lines that end in this piece of a string.
    fn piece(&mut self, piece: &[u8], unfinished: &mut Vec<u8>) -> Result {
        let Some(last_end) = memrchr(b'\n', piece) else {
            unfinished.extend_from_slice(piece);
            return Ok(());
        };
        unfinished.extend_from_slice(&piece[..=last_end]);
        if self.pattern.may_match_between_punctuation(unfinished) {
            self.string_lines(unfinished)?;
        } else {
            self.count += memchr_iter(b'\n', unfinished).count() as u64;
        }
        piece[last_end + 1..].clone_into(unfinished);
        Ok(())
    }

    fn string_lines(&mut self, text: &[u8]) -> Result {
        lines(text).try_for_each(|line| {
            self.count += 1;
            self.line(Place::Number(self.count), line)
        })
    }

    fn document(&mut self, text: &str) -> Result {
        each_scalar(text, |path, value| {
            let value = if Type::of(value) == Type::String { scan::unquote(value) } else { value.into() };
            self.text(Place::Name(path.as_bytes()), value.as_bytes())
        })
    }

    fn item(&mut self, part: Part) -> Result {
        let position = Place::Number(self.count);
        self.count += 1;
        match part {
            Part::Element(text) | Part::Scored(text, _) => self.text(position, text),
            Part::Member(text) => self.text(Place::None, text),
            Part::Field(name, field) => self.text(Place::Name(name), field.value),
            Part::Entry(id, words) => words
                .as_chunks()
                .0
                .iter()
                .try_for_each(|[name, text]| self.text(Place::InEntry(id, name), text)),
            _ => Ok(()),
        }
    }

    #[inline]
    fn text(&mut self, place: Place, text: &[u8]) -> Result {
        lines(text).try_for_each(|line| self.line(place, line))
    }

    #[inline]
    fn line(&mut self, place: Place, line: &[u8]) -> Result {
        if self.is_settled || !self.pattern.regex.is_match(line) {
            return Ok(());
        }
        self.is_settled = self.matches.wants_only_keys();
        self.matches.add(self.key, place, line)
    }
}

/// The lines without their LF or CRLF. Empty text is one line, and a final newline starts no other.
#[inline]
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(end) = memchr(b'\n', text) else { return Some(text) };
        rest = Some(&text[end + 1..]).filter(|rest| !rest.is_empty());
        Some(text[..end].strip_suffix(b"\r").unwrap_or(&text[..end]))
    })
}
