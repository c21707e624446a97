//! What a cache stores. KEY holds the output and nothing else, so that GET can read it. What made
//! it and when is in a key beside it, which names the output by its hash, since on a cluster the
//! two cannot be written at once.

use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Error, Result};
use crate::jobs::keys::to_millis;
use crate::jobs::{Keys, unique_id};
use crate::reply::Reply;
use crate::store::Millis;
use crate::text::quote::printable;

/// How long a failure is kept for those who waited for the run.
const FAILURE_LIFETIME: Millis = 60_000;
/// A failed run's output is passed on to them only if it is no longer than this.
const FAILURE_OUTPUT_BYTES: usize = 1 << 20;
const ORIGIN_MARK: &str = "command ";
const FAILURE_MARK: &str = "run ";

pub(super) struct Entry {
    pub output: Vec<u8>,
    /// The hash of the command that made it, and when. A value that came from SET has none.
    pub origin: Option<(u128, Millis)>,
}

pub(super) struct Failure {
    pub run: String,
    pub command: u128,
    pub status: u8,
    pub output: Vec<u8>,
}

/// The entry under `key`, and the time now.
pub(super) fn read(keys: &mut Keys, key: &[u8]) -> Result<(Option<Entry>, Millis)> {
    let origin_key = origin_key(key);
    let [output, origin, time] = keys.read(&[], [&[b"get", key], &[b"get", &origin_key], &[b"time"]])?;
    let origin = own_record(&origin, &origin_key, ORIGIN_MARK)?;
    let Reply::Bytes(output) = output else {
        return Ok((None, to_millis(&time)?));
    };
    let origin = origin.and_then(|record| match words(record)?[..] {
        [command, "at", time, "output", hash] if from_hex(hash)? == xxh3_128(&output) => {
            from_hex(command).zip(time.parse().ok())
        }
        _ => None,
    });
    Ok((Some(Entry { output, origin }), to_millis(&time)?))
}

pub(super) fn store(keys: &mut Keys, key: &[u8], command: u128, output: &[u8], lifetime: Millis) -> Result {
    let origin = format!("{ORIGIN_MARK}{command:032x} at {} output {:032x}", keys.now()?, xxh3_128(output));
    keys.set_strings(&[(key, output), (&origin_key(key), origin.as_bytes())], Some(lifetime))
}

/// Fails if `key` holds a string that has no deadline, unless it is stored output that was made to persist.
pub(super) fn refuse_if_foreign(keys: &mut Keys, key: &[u8]) -> Result {
    if keys.read(&[], [&[b"pttl", key]])? == [Reply::Int(-1)]
        && read(keys, key)?.0.is_some_and(|entry| entry.origin.is_none())
    {
        let key = printable(key);
        return Err(Error::usage(format_args!(
            "{key} holds a value that no cache made; --refresh replaces it"
        )));
    }
    Ok(())
}

fn origin_key(key: &[u8]) -> Vec<u8> {
    [key, b":made"].concat()
}

fn failure_key(key: &[u8]) -> Vec<u8> {
    [key, b":failure"].concat()
}

/// The last run under `key` that failed, if that was lately.
pub(super) fn read_failure(keys: &mut Keys, key: &[u8]) -> Result<Option<Failure>> {
    let key = failure_key(key);
    let [record] = keys.read(&[], [&[b"get", &key]])?;
    Ok(own_record(&record, &key, FAILURE_MARK)?.and_then(|record| {
        let (line, output) = record.split_at(memchr::memchr(b'\n', record)?);
        let [run, "command", command, "status", status] = words(line)?[..] else { return None };
        let (run, output) = (run.to_owned(), output[1..].to_vec());
        Some(Failure { run, command: from_hex(command)?, status: status.parse().ok()?, output })
    }))
}

pub(super) fn store_failure(keys: &mut Keys, key: &[u8], command: u128, status: u8, output: &[u8]) -> Result {
    let line = format!("{FAILURE_MARK}{} command {command:032x} status {status}\n", unique_id());
    let output = if output.len() <= FAILURE_OUTPUT_BYTES { output } else { &[] };
    let record = [line.as_bytes(), output].concat();
    keys.set_strings(&[(&failure_key(key), &record)], Some(FAILURE_LIFETIME))
}

/// What follows `mark` in a value. A value without it is somebody else's, and must not be overwritten.
fn own_record<'r>(value: &'r Reply, key: &[u8], mark: &str) -> Result<Option<&'r [u8]>> {
    let foreign = || {
        Error::usage(format_args!("the cache needs the key {}, which holds something else", printable(key)))
    };
    value.as_bytes().map(|value| value.strip_prefix(mark.as_bytes()).ok_or_else(foreign)).transpose()
}

fn words(line: &[u8]) -> Option<Vec<&str>> {
    Some(str::from_utf8(line).ok()?.split(' ').collect())
}

fn from_hex(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok()
}
