//! Commands for JSON documents. Their errors, and the order in which they look for them, are
//! those of the RedisJSON module.

mod arrays;
mod get;
mod inspect;
mod matches;
mod scalars;
mod set;

pub use scalars::numbers_as_json;

use super::{Args, Group};
use crate::error::{Error, Result};
use crate::store::{Kind, Reader};
use crate::text::number::parse_int;
use crate::types::Value;
use crate::types::json::{Document, Json};

pub static GROUP: Group = Group {
    name: "json",
    summary: "Documents whose parts are read and changed by path",
    kind: Some(Kind::Json),
    parts: &[get::COMMANDS, set::COMMANDS, inspect::COMMANDS, scalars::COMMANDS, arrays::COMMANDS],
};

const WRONG_TYPE: Error = Error::fixed("Existing key has wrong Redis type");
const NO_KEY: Error = Error::fixed("ERR could not perform this operation on a key that doesn't exist");
const NO_PATH: Error = Error::fixed("ERR Path does not exist");
const NO_ARRAY: Error = Error::fixed("ERR Path does not exist or not an array");
const NOT_STRING: Error = Error::fixed("WRONGTYPE wrong type of path value - expected string");

fn open(db: &mut Reader, key: &[u8]) -> Result<Option<Document>> {
    Document::open(db, key).map_err(|error| if error == Error::WRONG_TYPE { WRONG_TYPE } else { error })
}

/// A value to store. The module's error for one has no prefix.
fn value(text: &[u8]) -> Result<Json> {
    parse(text, "")
}

/// A value to calculate or compare with.
fn operand(text: &[u8]) -> Result<Json> {
    parse(text, "ERR ")
}

fn parse(text: &[u8], prefix: &str) -> Result<Json> {
    Json::parse(text).map_err(|cause| {
        let error = Error::prefixed(format_args!("{prefix}{cause}"));
        // Those about data are rkv's limits, which a server may not share.
        if cause.is_data() { error } else { error.blamed_on_arguments() }
    })
}

fn integer(word: &[u8]) -> Result<i64> {
    parse_int(word).ok_or(Error::argument("Couldn't parse as integer"))
}

/// The position among `len` elements that is nearest to `index`, which may count from the end.
fn nearest(index: i64, len: u64) -> u64 {
    if index < 0 { len.saturating_add_signed(index) } else { len.saturating_sub(1).min(index as u64) }
}

/// The arguments of a command that takes `key [path]`.
fn key_and_path<'a>(args: &mut Args<'a>) -> Result<(&'a [u8], &'a [u8])> {
    let (key, path) = (args.word()?, args.optional().unwrap_or(b"."));
    no_more(args).map(|()| (key, path))
}

fn no_more(args: &Args) -> Result {
    if args.is_empty() { Ok(()) } else { Err(Error::arity(args.name)) }
}
