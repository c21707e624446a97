//! Placeholders such as `{1}`, in a script's lines and in the templates of `each`.
//!
//! They are looked for in words that have already been split, and never in what fills them, so
//! that data stays data.

use std::ffi::OsString;

use crate::error::{Error, Result};

/// Which braces make a placeholder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Braces {
    /// Only those around a number. Any others are text, as in JSON.
    AroundNumbers,
    /// All of them, so a plain brace is written twice. A `}` that closes nothing is text too.
    All,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a [u8]),
    /// What stands between the braces.
    Placeholder(&'a [u8]),
}

/// Splits a word into text and placeholders.
pub fn pieces(mut word: &[u8], braces: Braces) -> impl Iterator<Item = Result<Piece<'_>>> {
    std::iter::from_fn(move || {
        let inside_len = |inside: &[u8]| match braces {
            Braces::All => memchr::memchr(b'}', inside),
            Braces::AroundNumbers => inside
                .iter()
                .position(|byte| !byte.is_ascii_digit())
                .filter(|&at| at > 0 && inside[at] == b'}'),
        };
        let (piece, len) = match word {
            [] => return None,
            [b'{', b'{', ..] | [b'}', b'}', ..] if braces == Braces::All => (Ok(Piece::Text(&word[..1])), 2),
            [b'{', inside @ ..] if let Some(len) = inside_len(inside) => {
                (Ok(Piece::Placeholder(&inside[..len])), len + 2)
            }
            [b'{', ..] if braces == Braces::All => {
                let why = "the template has a { that is not closed; for a plain brace write {{";
                (Err(Error::usage(why)), word.len())
            }
            [_, rest @ ..] => {
                let len = 1 + memchr::memchr2(b'{', b'}', rest).unwrap_or(rest.len());
                (Ok(Piece::Text(&word[..len])), len)
            }
        };
        word = &word[len..];
        Some(piece)
    })
}

/// The number that a placeholder's name is, if it is one.
pub fn number(name: &[u8]) -> Option<usize> {
    str::from_utf8(name).ok().filter(|name| !name.starts_with('+'))?.parse().ok()
}

/// The arguments after a script's `--`, which fill `{1}`, `{2}` and so on.
#[derive(Debug, Clone)]
pub struct Parameters(Vec<Vec<u8>>);

impl Parameters {
    pub fn new(values: &[OsString]) -> Self {
        Self(values.iter().map(|value| value.as_encoded_bytes().to_vec()).collect())
    }

    pub fn fill(&self, word: &[u8]) -> Result<Vec<u8>> {
        let mut filled = Vec::new();
        for piece in pieces(word, Braces::AroundNumbers) {
            filled.extend_from_slice(match piece? {
                Piece::Text(text) => text,
                Piece::Placeholder(name) => self.value(name)?,
            });
        }
        Ok(filled)
    }

    fn value(&self, name: &[u8]) -> Result<&[u8]> {
        let value = number(name).and_then(|number| self.0.get(number.checked_sub(1)?));
        value.map(Vec::as_slice).ok_or_else(|| {
            let (name, given) = (String::from_utf8_lossy(name), self.0.len());
            Error::err(format_args!("nothing fills {{{name}}}: {given} given after --"))
        })
    }
}
