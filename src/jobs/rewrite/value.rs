//! A value as it was read, and the write that replaces it only if it is still there.

use std::borrow::Cow;

use crate::error::{Error, Result};
use crate::jobs::Keys;
use crate::jobs::keys::Commands;
use crate::limits::VALUE_BYTES;
use crate::reply::Reply;
use crate::store::Kind;
use crate::text::quote::{is_text, printable};
use crate::types::json::{Indentation, Json};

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
    /// As JSON.GET gives it.
    Json(Vec<u8>),
}

impl Original {
    /// Reads the key, and watches it.
    pub fn read(keys: &mut Keys, key: &[u8]) -> Result<Self> {
        let found = |[reply]: [Reply; 1], wrap: fn(Vec<u8>) -> Self| match reply {
            Reply::Bytes(bytes) => wrap(bytes),
            _ => Self::Missing,
        };
        match keys.read(&[key], [&[b"get", key]]) {
            Err(error) if error == Error::WRONG_TYPE => {}
            read => return Ok(found(read?, Self::String)),
        }
        let [name] = keys.read(&[], [&[b"type", key]])?;
        let name = name.as_bytes().unwrap_or_default();
        match Kind::from_name(name) {
            Some(Kind::Json) => Ok(found(keys.read(&[key], [&[b"json.get", key]])?, Self::Json)),
            // It has changed since GET.
            kind if kind == Some(Kind::String) || name == b"none" => {
                Ok(found(keys.read(&[key], [&[b"get", key]])?, Self::String))
            }
            _ => Err(Error::usage(format_args!(
                "WRONGTYPE {} holds a {}, and this needs a string or a JSON document",
                printable(key),
                printable(name)
            ))),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Missing => &[],
            Self::String(bytes) | Self::Json(bytes) => bytes,
        }
    }

    /// The value as a file for a person to edit, and the ending for that file's name.
    pub fn as_file(&self, rules: Rules) -> Result<(Vec<u8>, &'static str)> {
        let Self::Json(text) = self else {
            let gains_newline = !rules.is_exact && !self.bytes().is_empty() && self.lacks_newline();
            return Ok(([self.bytes(), if gains_newline { b"\n" } else { b"" }].concat(), ""));
        };
        let mut file = Vec::new();
        Indentation::FOR_PEOPLE.apply(&String::from_utf8_lossy(text), |part| {
            file.extend_from_slice(part);
            Ok(())
        })?;
        file.push(b'\n');
        Ok((file, ".json"))
    }

    /// Whether it is text with no final newline. Programs add one to such text unasked.
    fn lacks_newline(&self) -> bool {
        !self.bytes().ends_with(b"\n") && is_text(self.bytes())
    }

    /// The value that a program's `output` stands for.
    pub fn successor<'o>(&self, output: &'o [u8], rules: Rules) -> Result<Cow<'o, [u8]>> {
        if let Self::Json(_) = self {
            let json = Json::parse(output).map_err(|why| {
                Error::usage(format_args!(
                    "the new value is not one JSON document, so nothing changed: {why}"
                ))
            })?;
            return Ok(json.into_string().into_bytes().into());
        }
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
        Ok(value.into())
    }

    /// Stores `value` and keeps the deadline, if the key holds what it did. Says whether it did.
    pub fn replace(&self, keys: &mut Keys, key: &[u8], value: &[u8]) -> Result<bool> {
        let write: [&[u8]; 4] = match self {
            Self::Json(_) => [b"json.set", key, b"$", value],
            Self::Missing | Self::String(_) => [b"set", key, value, b"keepttl"],
        };
        // Values are compared, so a new deadline or a lost connection meanwhile is no conflict.
        while Self::read(keys, key)? == *self {
            if *self != Self::Missing && value == self.bytes() {
                return Ok(true);
            }
            if keys.commit(Commands::default().add(&write))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
