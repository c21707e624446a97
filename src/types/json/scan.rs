//! Finds its way in canonical text without decoding it.
//!
//! The text was checked when it was stored. Given anything else, these functions answer nonsense
//! but never panic.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use super::number::Number;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Null,
    Boolean,
    Integer,
    /// A number that was written with a fraction or an exponent.
    Float,
    String,
    Array,
    Object,
}

impl Type {
    pub fn of(text: &str) -> Self {
        match text.as_bytes().first() {
            Some(b'{') => Self::Object,
            Some(b'[') => Self::Array,
            Some(b'"') => Self::String,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'n') | None => Self::Null,
            Some(_) if text.contains(['.', 'e']) => Self::Float,
            Some(_) => Self::Integer,
        }
    }

    /// As JSON.TYPE gives it.
    pub fn name(self) -> &'static str {
        ["null", "boolean", "integer", "number", "string", "array", "object"][self as usize]
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Float)
    }

    pub fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Object)
    }

    /// What a string's or a container's text starts and ends with.
    pub fn brackets(self) -> [&'static str; 2] {
        match self {
            Self::Object => ["{", "}"],
            Self::Array => ["[", "]"],
            _ => ["\"", "\""],
        }
    }
}

pub fn boolean(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

/// An object's member or an array's element.
#[derive(Debug, Clone, Copy)]
pub struct Child<'a> {
    /// As canonical text, quotes and all. An element's is empty.
    pub name: &'a str,
    pub value: &'a str,
}

impl<'a> Child<'a> {
    pub fn element(value: &'a str) -> Self {
        Self { name: "", value }
    }
}

/// A scalar has none.
pub fn children(text: &str) -> impl Iterator<Item = Child<'_>> {
    children_knowing(text, |_| None)
}

/// `known_len` may give the length of the value that a part of the text starts with, to spare reading it.
pub(super) fn children_knowing(
    text: &str,
    known_len: impl Fn(&str) -> Option<usize>,
) -> impl Iterator<Item = Child<'_>> {
    let kind = Type::of(text);
    let mut rest = if kind.is_container() { inside(text) } else { "" };
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let name = if kind == Type::Object { take_value(&mut rest, None) } else { "" };
        let len = known_len(rest);
        Some(Child { name, value: take_value(&mut rest, len) })
    })
}

/// The text of a container with these children.
pub fn join<'a>(kind: Type, children: impl Iterator<Item = Child<'a>>) -> String {
    let [open, close] = kind.brackets();
    let mut text = String::from(open);
    for Child { name, value } in children {
        let comma = if text.len() > open.len() { "," } else { "" };
        text.extend([comma, name, if name.is_empty() { "" } else { ":" }, value]);
    }
    text + close
}

/// What is between a string's quotes or a container's brackets.
pub fn inside(text: &str) -> &str {
    text.get(1..text.len().saturating_sub(1)).unwrap_or_default()
}

/// The string that this text stands for.
pub fn unquote(text: &str) -> Cow<'_, str> {
    match memchr::memchr(b'\\', text.as_bytes()) {
        None => inside(text).into(),
        Some(_) => serde_json::from_str(text).unwrap_or_default(),
    }
}

/// A string's bytes or a container's children.
pub fn len(text: &str) -> u64 {
    (if Type::of(text) == Type::String { unquote(text).len() } else { children(text).count() }) as u64
}

/// Where `part`, which is a slice of `whole`, lies in it.
pub fn range_of(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The length, quotes and all, of the string that `bytes` start with.
pub fn string_len(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(skipped) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += skipped;
        if bytes[at] == b'"' {
            return at + 1;
        }
        at += 2;
    }
    bytes.len()
}

/// The brackets, commas and colons that are outside strings, with their positions.
pub fn punctuation(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            let mark = *bytes.get(at)?;
            at += if mark == b'"' { string_len(&bytes[at..]) } else { 1 };
            if matches!(mark, b'[' | b']' | b'{' | b'}' | b',' | b':') {
                return Some((at - 1, mark));
            }
        }
    })
}

/// Each mark of [`punctuation`] by its position, with how many containers are open after it.
fn levels(text: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    punctuation(text).scan(0usize, |level, (at, mark)| {
        match mark {
            b'[' | b'{' => *level += 1,
            b']' | b'}' => *level = level.saturating_sub(1),
            _ => {}
        }
        Some((at, mark, *level))
    })
}

/// How many containers deep it goes.
pub fn depth(text: &str) -> usize {
    levels(text).map(|(.., level)| level).max().unwrap_or(0)
}

/// Takes a value or a name off the front, and the separator after it.
#[inline]
fn take_value<'a>(rest: &mut &'a str, known_len: Option<usize>) -> &'a str {
    let text = *rest;
    let separator = || levels(text).find(|&(_, mark, level)| level == 0 && matches!(mark, b',' | b':'));
    let len = known_len.or_else(|| separator().map(|(at, ..)| at)).unwrap_or(text.len());
    *rest = text.get(len + 1..).unwrap_or_default();
    text.get(..len).unwrap_or(text)
}

/// Members may be in any order, but an integer never equals a float.
pub fn are_equal(a: &str, b: &str) -> bool {
    let sorted = |text| {
        let mut children: Vec<_> = children(text).collect();
        children.sort_by_key(|child| child.name);
        children
    };
    if a.len() != b.len() || a == b {
        return a == b;
    }
    let kind = Type::of(a);
    kind.is_container() && kind == Type::of(b) && {
        let (a, b) = (sorted(a), sorted(b));
        a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| a.name == b.name && are_equal(a.value, b.value))
    }
}

/// As a filter sees two values: numbers, strings and booleans have an order, and the rest are
/// equal or cannot be compared.
pub fn compare(a: &str, b: &str) -> Option<Ordering> {
    match (Type::of(a), Type::of(b)) {
        (left, right) if left.is_number() && right.is_number() => Number::of(a)?.compare(Number::of(b)?),
        (Type::String, Type::String) => Some(unquote(a).cmp(&unquote(b))),
        (Type::Boolean, Type::Boolean) => Some(a.cmp(b)),
        _ => are_equal(a, b).then_some(Ordering::Equal),
    }
}
