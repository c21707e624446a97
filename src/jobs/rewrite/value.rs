//! A value as it was read, and the write that replaces it only if it is still there.

use crate::error::{Error, Result};
use crate::jobs::Keys;
use crate::jobs::keys::Commands;
use crate::limits::VALUE_BYTES;
use crate::reply::Reply;
use crate::text::quote::printable;

/// How a program's output becomes a value.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    /// Whether a final newline always counts as part of the value.
    pub is_exact: bool,
    pub allows_empty: bool,
}

/// What a key held when it was read.
#[derive(Debug, PartialEq, Eq)]
pub enum Original {
    Missing,
    String(Vec<u8>),
}

impl Original {
    /// Reads the key, and watches it.
    pub fn read(keys: &mut Keys, key: &[u8]) -> Result<Self> {
        match keys.read(&[key], [&[b"get", key]]) {
            Ok([Reply::Bytes(bytes)]) => Ok(Self::String(bytes)),
            Ok(_) => Ok(Self::Missing),
            Err(error) if error == Error::WRONG_TYPE => {
                let [kind] = keys.read(&[], [&[b"type", key]])?;
                let (key, kind) = (printable(key), printable(kind.as_bytes().unwrap_or_default()));
                Err(Error::usage(format_args!("WRONGTYPE {key} holds a {kind}, and this needs a string")))
            }
            Err(error) => Err(error),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Missing => &[],
            Self::String(bytes) => bytes,
        }
    }

    /// Whether it is text with no final newline. Programs add one to such text unasked.
    pub fn lacks_newline(&self) -> bool {
        !self.bytes().ends_with(b"\n") && is_text(self.bytes())
    }

    /// The value that a program's `output` stands for.
    pub fn successor<'o>(&self, output: &'o [u8], rules: Rules) -> Result<&'o [u8]> {
        let value = match output.strip_suffix(b"\n") {
            Some(text) if !rules.is_exact && self.lacks_newline() && is_text(text) => text,
            _ => output,
        };
        if value.len() > VALUE_BYTES {
            let most = VALUE_BYTES >> 20;
            return Err(Error::usage(format_args!("a value may be {most} MB at most, so nothing changed")));
        }
        // Many programs print nothing, and still succeed, when a filter has a mistake in it.
        let is_emptied = value.is_empty() && *self != Self::String(Vec::new());
        if is_emptied && !rules.allows_empty {
            let what = if *self == Self::Missing { "the key is missing and " } else { "" };
            return Err(Error::usage(format_args!(
                "{what}the new value is empty, so nothing changed; --allow-empty would store it"
            )));
        }
        Ok(value)
    }

    /// Stores `value` and keeps the deadline, if the key holds what it did. Says whether it did.
    pub fn replace(&self, keys: &mut Keys, key: &[u8], value: &[u8]) -> Result<bool> {
        // Values are compared, so a new deadline or a lost connection meanwhile is no conflict.
        while Self::read(keys, key)? == *self {
            if *self != Self::Missing && value == self.bytes() {
                return Ok(true);
            }
            if keys.commit(Commands::default().add(&[b"set", key, value, b"keepttl"]))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn is_text(bytes: &[u8]) -> bool {
    memchr::memchr(0, bytes).is_none() && str::from_utf8(bytes).is_ok()
}
