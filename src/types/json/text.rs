//! JSON text in the one spelling that documents are stored and answered in.
//!
//! Canonical text has no white space, only the escapes that JSON requires, the shortest digits
//! for each number, and no name twice in one object.

use std::fmt;
use std::ops::Deref;

use foldhash::{HashMap, HashSet};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::scan::{self, Child};
use super::{MAX_BYTES, MAX_DEPTH, TOO_DEEP, TOO_LARGE};

/// Canonical text that is within the limits of a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Json(String);

impl Deref for Json {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Json {
    /// The error says where the input went wrong. Reading stops at the first limit that is passed.
    pub fn parse(input: &[u8]) -> serde_json::Result<Self> {
        let input = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input);
        let mut parser = serde_json::Deserializer::from_slice(input);
        // Its own limit is one level short of ours.
        parser.disable_recursion_limit();
        let mut writer =
            Canonical { out: Vec::with_capacity(input.len().min(MAX_BYTES)), names: Vec::new(), depth: 0 };
        writer.deserialize(&mut parser)?;
        parser.end()?;
        String::from_utf8(writer.out).map(Self).map_err(de::Error::custom)
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

/// A string as canonical text.
pub fn quote(string: &str) -> String {
    serde_json::Value::from(string).to_string()
}

/// Writes what the parser reads, without building a tree of it.
struct Canonical {
    out: Vec<u8>,
    /// Where in `out` the names of the objects that are still open start and end.
    names: Vec<(u32, u32)>,
    depth: usize,
}

impl Canonical {
    fn make_room<E: de::Error>(&self, len: usize) -> Result<(), E> {
        if self.out.len() + len > MAX_BYTES { Err(E::custom(TOO_LARGE)) } else { Ok(()) }
    }

    fn put<E: de::Error>(&mut self, text: &str) -> Result<(), E> {
        self.make_room(text.len()).map(|()| self.out.extend_from_slice(text.as_bytes()))
    }

    fn open<E: de::Error>(&mut self, bracket: &str) -> Result<(), E> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(E::custom(TOO_DEEP)) } else { self.put(bracket) }
    }

    /// The bracket takes the place of the comma after the last child.
    fn close<E: de::Error>(&mut self, bracket: &str) -> Result<(), E> {
        self.depth -= 1;
        self.out.pop_if(|last| *last == b',');
        self.put(bracket)
    }

    fn has_repeats(&self, names: &[(u32, u32)]) -> bool {
        let name = |&(start, end): &(u32, u32)| &self.out[start as usize..end as usize];
        if names.len() <= 16 {
            return (1..names.len())
                .any(|at| names[..at].iter().any(|other| name(other) == name(&names[at])));
        }
        names.iter().map(name).collect::<HashSet<_>>().len() < names.len()
    }

    /// In the object from `start` on, each name keeps its first place and takes its last value.
    fn drop_repeats<E: de::Error>(&mut self, start: usize) -> Result<(), E> {
        let object = String::from_utf8(self.out.split_off(start)).map_err(E::custom)?;
        let mut last: HashMap<_, _> =
            scan::children(&object).map(|child| (child.name, child.value)).collect();
        let kept = scan::children(&object)
            .filter_map(|Child { name, .. }| last.remove(name).map(|value| Child { name, value }));
        self.put(&scan::join(scan::Type::Object, kept))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Canonical {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Canonical {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.put("null")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.put(scan::boolean(value))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.put(itoa::Buffer::new().format(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.put(itoa::Buffer::new().format(number))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.put(ryu::Buffer::new().format_finite(number))
    }

    fn visit_str<E: de::Error>(self, string: &str) -> Result<(), E> {
        self.make_room(string.len())?;
        serde_json::to_writer(&mut self.out, string).map_err(E::custom)?;
        self.make_room(0)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        self.open("[")?;
        while elements.next_element_seed(&mut *self)?.is_some() {
            self.out.push(b',');
        }
        self.close("]")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (start, first_name) = (self.out.len(), self.names.len());
        self.open("{")?;
        loop {
            let name_start = self.out.len() as u32;
            if members.next_key_seed(&mut *self)?.is_none() {
                break;
            }
            self.names.push((name_start, self.out.len() as u32));
            self.out.push(b':');
            members.next_value_seed(&mut *self)?;
            self.out.push(b',');
        }
        self.close("}")?;
        let has_repeats = self.has_repeats(&self.names[first_name..]);
        self.names.truncate(first_name);
        if has_repeats { self.drop_repeats(start) } else { Ok(()) }
    }
}
