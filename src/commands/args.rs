//! A cursor over a command's arguments, whose errors are Redis's.

use std::ops::RangeBounds;

use arrayvec::ArrayString;

use crate::error::{Error, Result};
use crate::store::DbIndex;
use crate::text::number::{Extended, parse_double, parse_int};

/// A word in lower case, to `match` on with `as_str()`. What cannot be a keyword is empty.
pub type Keyword = ArrayString<24>;

pub fn keyword(word: &[u8]) -> Keyword {
    let mut keyword = str::from_utf8(word).ok().and_then(|word| Keyword::from(word).ok()).unwrap_or_default();
    keyword.make_ascii_lowercase();
    keyword
}

pub fn to_int(word: &[u8]) -> Result<i64> {
    parse_int(word).ok_or_else(|| Error::NOT_INTEGER.blamed_on_arguments())
}

pub fn to_double(word: &[u8]) -> Result<f64> {
    parse_double(word).ok_or_else(|| Error::NOT_FLOAT.blamed_on_arguments())
}

pub fn to_extended(word: &[u8]) -> Result<Extended> {
    Extended::parse(word).ok_or_else(|| Error::NOT_FLOAT.blamed_on_arguments())
}

/// Whether `word` is among `args`, in any letter case.
pub fn mentions(args: &[&[u8]], word: &str) -> bool {
    args.iter().any(|arg| arg.eq_ignore_ascii_case(word.as_bytes()))
}

#[derive(Debug, Clone)]
pub struct Args<'a> {
    /// The command's name, in lower case.
    pub name: &'static str,
    rest: &'a [&'a [u8]],
}

impl<'a> Args<'a> {
    pub fn new(name: &'static str, args: &'a [&'a [u8]]) -> Self {
        Self { name, rest: args }
    }

    pub fn len(&self) -> usize {
        self.rest.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// The arguments not taken yet.
    pub fn rest(&self) -> &'a [&'a [u8]] {
        self.rest
    }

    /// The next argument; a syntax error if there is none.
    #[inline]
    pub fn word(&mut self) -> Result<&'a [u8]> {
        self.optional().ok_or(Error::SYNTAX)
    }

    #[inline]
    pub fn optional(&mut self) -> Option<&'a [u8]> {
        self.rest.split_off_first().copied()
    }

    /// The next `count` arguments; a syntax error if there are fewer.
    pub fn words(&mut self, count: usize) -> Result<&'a [&'a [u8]]> {
        self.rest.split_off(..count).ok_or(Error::SYNTAX)
    }

    /// Takes the last argument.
    pub fn last(&mut self) -> Result<&'a [u8]> {
        self.rest.split_off_last().copied().ok_or(Error::SYNTAX)
    }

    /// All the rest, two at a time; an arity error if one is left over.
    pub fn pairs(&mut self) -> Result<&'a [[&'a [u8]; 2]]> {
        match std::mem::take(&mut self.rest).as_chunks() {
            (pairs, []) => Ok(pairs),
            _ => Err(Error::arity(self.name)),
        }
    }

    pub fn keyword(&mut self) -> Option<Keyword> {
        self.optional().map(keyword)
    }

    /// Takes the next argument if it is this keyword.
    pub fn flag(&mut self, keyword: &str) -> bool {
        self.rest.first().is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
            && self.optional().is_some()
    }

    pub fn int(&mut self) -> Result<i64> {
        to_int(self.word()?)
    }

    /// An integer within `range`; anything else is the error `ERR {otherwise}`.
    pub fn int_in(&mut self, range: impl RangeBounds<i64>, otherwise: &str) -> Result<i64> {
        parse_int(self.word()?)
            .filter(|value| range.contains(value))
            .ok_or_else(|| Error::argument_err(otherwise))
    }

    /// An integer from `min` to `max`, with Redis's stock error for one outside them.
    pub fn int_between(&mut self, min: i64, max: i64) -> Result<i64> {
        let value = self.int()?;
        if !(min..=max).contains(&value) {
            return Err(Error::argument_err(format_args!(
                "value is out of range, value must between {min} and {max}"
            )));
        }
        Ok(value)
    }

    /// A number of items, which may be zero.
    pub fn count(&mut self) -> Result<u64> {
        Ok(self.int_in(0.., "value is out of range, must be positive")? as u64)
    }

    pub fn double(&mut self) -> Result<f64> {
        to_double(self.word()?)
    }

    pub fn db_index(&mut self) -> Result<DbIndex> {
        let number = self.int_between(i32::MIN.into(), i32::MAX.into())?;
        DbIndex::new(number).ok_or(Error::argument("ERR DB index is out of range"))
    }

    /// The database that SELECT with these arguments chooses.
    pub fn selected_by(words: &'a [&'a [u8]]) -> Result<DbIndex> {
        Self::new("select", words).db_index().map_err(Error::into_command_error)
    }

    /// A syntax error if any argument is left.
    pub fn end(&self) -> Result {
        if self.rest.is_empty() { Ok(()) } else { Err(Error::SYNTAX) }
    }
}
