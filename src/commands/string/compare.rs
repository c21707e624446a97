//! Conditions on a string's value: IFEQ, IFNE, IFDEQ and IFDNE.

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::commands::prelude::*;
use crate::types::string::Str;

pub const COMMANDS: &[Command] = &[
    Command::write("delex", -2, delex)
        .keys(KeyArgs::First)
        .zero_is_no()
        .syntax("key [IFEQ value|IFNE value|IFDEQ digest|IFDNE digest]")
        .about(
            "Delete a key only if its value, or its DIGEST, is or is not the one given.",
            "O(log N + length)",
        )
        .example("set job:lock owner-a\ndelex job:lock ifeq owner-a"),
    Command::read("digest", 2, |db, args, out| {
        out.bulk_or_nil(Str::open(db, args.word()?)?.map(|string| digest(db, &string)).transpose()?)
    })
    .keys(KeyArgs::First)
    .syntax("key")
    .about("Return the XXH3 hash of a string, as 16 hexadecimal digits.", "O(log N + length)")
    .example("set greeting hello\ndigest greeting"),
];

fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}

fn digest(db: &mut Reader, string: &Str) -> Result<String> {
    let mut hasher = Xxh3::new();
    string.stream(db, 0..string.len(), |part| {
        hasher.update(part);
        Ok(())
    })?;
    Ok(hex(hasher.digest()))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Comparison {
    by_digest: bool,
    /// Whether the condition is met by a match, rather than by a difference.
    pub wants_match: bool,
}

impl Comparison {
    pub fn from_keyword(keyword: &str) -> Option<Self> {
        let (by_digest, wants_match) = match keyword {
            "ifeq" => (false, true),
            "ifne" => (false, false),
            "ifdeq" => (true, true),
            "ifdne" => (true, false),
            _ => return None,
        };
        Some(Self { by_digest, wants_match })
    }

    pub fn holds(self, db: &mut Reader, string: &Str, given: &[u8]) -> Result<bool> {
        let matches = match self.by_digest {
            false => string.equals(db, given)?,
            true if given.len() == 16 => digest(db, string)?.as_bytes().eq_ignore_ascii_case(given),
            true => return Err(Error::argument("ERR must be exactly 16 hexadecimal characters")),
        };
        Ok(matches == self.wants_match)
    }

    /// As [`Self::holds`], for a value that has been read.
    pub fn held_for(self, value: &[u8], given: &[u8]) -> bool {
        let matches = match self.by_digest {
            false => value == given,
            true => hex(xxh3_64(value)).as_bytes().eq_ignore_ascii_case(given),
        };
        matches == self.wants_match
    }
}

fn delex(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    if !matches!(args.len(), 0 | 2) {
        return Err(Error::arity(args.name));
    }
    if let Some(keyword) = args.keyword() {
        let not_string =
            |error: Error| error.reworded("Key should be of string type if conditions are specified");
        let Some(string) = Str::open(db, key).map_err(not_string)? else {
            return out.int(0);
        };
        let invalid = Error::argument("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
        if !Comparison::from_keyword(&keyword).ok_or(invalid)?.holds(db, &string, args.word()?)? {
            return out.int(0);
        }
    }
    out.int(db.remove(key)?)
}
