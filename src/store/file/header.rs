//! The first page of the file: redb's header, where the log is, and how much of it is durable.
//!
//! Each of the three has a sector to itself, since a disk writes a sector whole or not at all.

use std::ops::Range;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::device::{Device, LockKind, cut_short, failure};
use super::locks;
use super::patience::Patience;
use crate::error::{Error, Result};

pub const FORMAT_VERSION: u32 = 2;

/// How a redb file starts, and so a file of format 1.
pub const REDB_MAGIC: [u8; 9] = *b"redb\x1a\x0a\xa9\x0d\x0a";
/// How a file with a log starts. It differs in one byte, so that one write turns the first into it.
pub const MAGIC: [u8; 9] = *b"rkdb\x1a\x0a\xa9\x0d\x0a";
/// How a file starts while it is being filled in place; see `create`.
pub const UNFINISHED_MAGIC: [u8; 9] = *b"rkv\0new\0\n";

pub const PAGE_BYTES: u64 = 4096;
pub const REDB_HEADER_BYTES: usize = 320;
pub const LOG_BYTES: u64 = 128 << 10;
/// A larger log would be no mistake of a disk's, but its size is memory that readers ask for.
const MOST_LOG_BYTES: u64 = 4 << 20;

const LAYOUT_AT: usize = 512;
const MARK_AT: usize = 1024;
/// Three numbers and their checksum.
const FIELDS_BYTES: usize = 32;

/// The log of this generation is on disk up to `end`. Marks only ever move forward.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub generation: u64,
    pub end: usize,
}

#[derive(Debug, Clone)]
pub struct Header {
    /// As redb wrote it, with its own magic number.
    pub redb: [u8; REDB_HEADER_BYTES],
    /// Where the log is in the file. Format 1 has none.
    pub log: Option<Range<u64>>,
    /// `None` if it fails its checksum.
    pub mark: Option<Mark>,
}

impl Header {
    /// `None` if the file holds nothing yet. Anything but a database is refused.
    pub fn read(device: &dyn Device, patience: Patience) -> Result<Option<Self>> {
        Self::read_now(device).or_else(|error| match error {
            // The read may have overlapped the write that moves the log.
            Error::Damaged(_) => {
                let again = || Self::read_now(device);
                locks::holding(device, locks::REDB_HEADER, LockKind::Shared, patience.for_a_moment(), again)
            }
            other => Err(other),
        })
    }

    /// As [`Self::read`], for a caller whose locks keep the log where it is.
    pub fn read_now(device: &dyn Device) -> Result<Option<Self>> {
        let mut start = [0; MARK_AT + FIELDS_BYTES];
        let len = device.read_up_to(0, &mut start).map_err(failure)?;
        let has_log = match &start[..len] {
            [] => return Ok(None),
            // A power cut can keep the marker's length and lose its bytes.
            bytes if bytes.starts_with(&UNFINISHED_MAGIC) || bytes == [0; MAGIC.len()] => return Ok(None),
            bytes if bytes.starts_with(&MAGIC) => true,
            bytes if bytes.starts_with(&REDB_MAGIC) => false,
            _ => return Err(Error::unusable("not an rkv database")),
        };
        if len < start.len() {
            return Err(cut_short());
        }
        let mut redb = [0; REDB_HEADER_BYTES];
        redb.copy_from_slice(&start[..REDB_HEADER_BYTES]);
        redb[..MAGIC.len()].copy_from_slice(&REDB_MAGIC);
        let log = has_log.then(|| log_place(&start[LAYOUT_AT..])).transpose()?;
        let mark = match has_log {
            true => {
                decode(&start[MARK_AT..]).map(|[generation, end, _]| Mark { generation, end: end as usize })
            }
            false => Some(Mark::default()),
        };
        Ok(Some(Self { redb, log, mark }))
    }

    /// The mark, or `None` if it is damaged. A read that overlapped its write is repeated.
    pub fn sound_mark(&self, device: &dyn Device, patience: Patience) -> Result<Option<Mark>> {
        if self.mark.is_some() {
            return Ok(self.mark);
        }
        let again = || Ok(Self::read_now(device)?.and_then(|header| header.mark));
        locks::holding(device, locks::MARK, LockKind::Shared, patience.for_a_moment(), again)
    }

    pub fn format_version(&self) -> u32 {
        if self.log.is_some() { FORMAT_VERSION } else { 1 }
    }
}

fn log_place(layout: &[u8]) -> Result<Range<u64>> {
    match decode(layout) {
        Some([version, ..]) if version > FORMAT_VERSION.into() => Err(newer_format(version)),
        Some([_, start, len]) if (PAGE_BYTES..1 << 60).contains(&start) && len <= MOST_LOG_BYTES => {
            Ok(start..start + len)
        }
        _ => Err(Error::damaged("its header fails its checksum")),
    }
}

pub fn newer_format(version: u64) -> Error {
    Error::TooNew(format!("it is in format {version}, which"))
}

/// Makes an empty log at `start`, and says so in the header.
pub fn write_layout(device: &dyn Device, start: u64) -> Result<Range<u64>> {
    let log = start..start + LOG_BYTES;
    device.store_zeros(log.clone()).map_err(failure)?;
    device.store(LAYOUT_AT as u64, &encode([FORMAT_VERSION.into(), start, LOG_BYTES])).map_err(failure)?;
    Ok(log)
}

/// Makes a file's first log, with a mark that vouches for nothing yet.
pub fn start_log(device: &dyn Device, start: u64) -> Result<Range<u64>> {
    write_mark(device, Mark::default()).and_then(|()| write_layout(device, start))
}

pub fn write_mark(device: &dyn Device, mark: Mark) -> Result {
    device.store(MARK_AT as u64, &encode([mark.generation, mark.end as u64, 0])).map_err(failure)
}

/// Records what a flush has made durable. The mark itself reaches the disk with a later flush.
pub fn advance_mark(device: &dyn Device, mark: Mark) -> Result {
    // The commit stands without it, so a stopped process that holds the lock is not waited for.
    locks::holding(
        device,
        locks::MARK,
        LockKind::Exclusive,
        Patience::new(Duration::ZERO).after_commit(),
        || {
            // Flushes overlap, so a later commit may have been marked already.
            if Header::read_now(device)?.is_some_and(|header| header.mark < Some(mark)) {
                write_mark(device, mark)?;
            }
            Ok(())
        },
    )
}

fn encode(numbers: [u64; 3]) -> Vec<u8> {
    let mut bytes = numbers.map(u64::to_le_bytes).concat();
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

fn decode(bytes: &[u8]) -> Option<[u64; 3]> {
    let [numbers @ .., checksum] = bytes.as_chunks().0.first_chunk::<4>()?.map(u64::from_le_bytes);
    (xxh3_64(&bytes[..size_of_val(&numbers)]) == checksum).then_some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let file = tempfile::tempfile().unwrap();
        file.resize(PAGE_BYTES).unwrap();
        file.store(0, &MAGIC).unwrap();
        file.store(LAYOUT_AT as u64, &encode([3, 0, 0])).unwrap();
        let refusal = Header::read_now(&file).unwrap_err().to_string();
        assert_eq!(refusal, "it is in format 3, which was made by a newer rkv; upgrade rkv");
    }
}
