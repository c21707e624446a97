//! Picks values out of a JSON record by paths such as `req.url` and `items[0].id`.
//!
//! The record is read once for all the paths, and no value is converted, so digits stay as written.

use std::borrow::Cow;

use serde::Deserializer as _;
use serde::de::{Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use smallvec::SmallVec;

/// A path as names and indexes with a dot before each: `items[0].id` is `.items.0.id`.
pub struct Path {
    pub as_written: String,
    steps: String,
}

impl Path {
    pub fn new(text: &[u8]) -> Self {
        let as_written = String::from_utf8_lossy(text).into_owned();
        let (mut steps, mut rest) = (String::new(), as_written.strip_prefix('.').unwrap_or(&as_written));
        while let Some((before, after)) = rest.split_once('[')
            && let Some((index, after)) = after.split_once(']')
            && index.parse::<usize>().is_ok()
        {
            steps.extend([before, if steps.is_empty() && before.is_empty() { "" } else { "." }, index]);
            rest = after;
        }
        Self { steps: format!(".{steps}{rest}"), as_written }
    }

    pub fn starts_with_index(&self) -> bool {
        self.steps[1..].split('.').next().is_some_and(|step| step.parse::<usize>().is_ok())
    }
}

/// For each path, the JSON that it leads to and how deep that lies.
type Picked<'j> = SmallVec<Option<(&'j str, usize)>, 8>;
/// Paths that lead on from a value: each one's number, and what is left of it.
type Wanted<'p> = SmallVec<(usize, &'p str), 8>;

/// Checks that `record` is one JSON value, and gives the JSON at each of `paths` that it has.
pub fn pick<'j>(
    record: &'j str,
    paths: &[Path],
) -> serde_json::Result<impl Iterator<Item = Option<&'j str>> + use<'j>> {
    let mut picked: Picked = std::iter::repeat_n(None, paths.len()).collect();
    let wanted = paths.iter().map(|path| &*path.steps).enumerate().collect();
    Picker { wanted: &wanted, depth: 0, picked: &mut picked }.read(record)?;
    Ok(picked.into_iter().map(|found| found.map(|(json, _)| json)))
}

/// A string without its quotes and escapes, and any other value as it is written.
pub fn bare(json: &str) -> serde_json::Result<Cow<'_, str>> {
    match json.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        Some(text) if text.contains('\\') => serde_json::from_str(json).map(Cow::Owned),
        text => Ok(Cow::Borrowed(text.unwrap_or(json))),
    }
}

struct Picker<'a, 'p, 'j> {
    wanted: &'a Wanted<'p>,
    depth: usize,
    picked: &'a mut Picked<'j>,
}

impl<'p, 'j> Picker<'_, 'p, 'j> {
    fn read(self, json: &'j str) -> serde_json::Result<()> {
        let mut parser = serde_json::Deserializer::from_str(json);
        match json.trim_ascii_start().as_bytes() {
            [b'{' | b'[', ..] => parser.deserialize_any(self)?,
            _ => _ = parser.deserialize_ignored_any(IgnoredAny)?,
        }
        parser.end()
    }

    /// Follows the paths whose next step is `name`, which may itself hold dots, as `log.level` does.
    fn follow(&mut self, name: &str, value: &'j RawValue) -> serde_json::Result<()> {
        let mut onward = Wanted::new();
        for &(number, steps) in self.wanted {
            match steps[1..].strip_prefix(name) {
                // A member called `a.b` wins over `b` inside `a`, and of two alike the later wins.
                Some("") if self.picked[number].is_none_or(|(_, depth)| self.depth <= depth) => {
                    self.picked[number] = Some((value.get(), self.depth));
                }
                Some(rest) if rest.starts_with('.') => onward.push((number, rest)),
                _ => {}
            }
        }
        if onward.is_empty() {
            return Ok(());
        }
        Picker { wanted: &onward, depth: self.depth + 1, picked: self.picked }.read(value.get())
    }
}

impl<'j> Visitor<'j> for Picker<'_, '_, 'j> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'j>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((name, value)) = members.next_entry::<&RawValue, _>()? {
            // A name with half a surrogate pair is no text, so no path names it.
            if let Ok(name) = bare(name.get()) {
                self.follow(&name, value).map_err(A::Error::custom)?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'j>>(mut self, mut items: A) -> Result<(), A::Error> {
        let (mut index, mut digits) = (0usize, itoa::Buffer::new());
        while let Some(value) = items.next_element()? {
            self.follow(digits.format(index), value).map_err(A::Error::custom)?;
            index += 1;
        }
        Ok(())
    }
}
