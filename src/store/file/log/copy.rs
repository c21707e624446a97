//! Reading the log, and telling its commits from a torn end, old bytes and damage.

use super::Log;
use super::record::{self, HEAD_BYTES, Head};
use crate::error::Result;
use crate::store::file::device::{Device, failure};
use crate::store::file::header::{Header, LOG_BYTES, Mark};
use crate::store::file::patience::Patience;

/// Each read takes this much more than it needs, which usually reaches the end.
const LOOK_AHEAD: usize = 2048;

/// The log's bytes, not yet checked. They must be read before redb's snapshot is taken: a record is
/// overwritten only once redb has moved on, so if the snapshot is of their generation they are whole.
#[derive(Debug, Clone)]
pub struct LogCopy {
    bytes: Vec<u8>,
    capacity: usize,
    /// `None` if it is damaged, so that nobody can tell whether commits are missing.
    mark: Option<Mark>,
}

/// What is checked of a record that is known to be durable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scrutiny {
    /// Its literals are left to the checksums of their rows, so that damage to one spoils little.
    Frames,
    Everything,
}

/// The log up to the end of a sound record.
#[derive(Clone, Copy, Default)]
struct Boundary {
    end: usize,
    checksum: u64,
    change_count: usize,
}

impl LogCopy {
    pub fn read(device: &dyn Device, header: &Header, patience: Patience) -> Result<Self> {
        let Some(place) = &header.log else {
            // This is the log that the upgrade will make.
            return Ok(Self { bytes: Vec::new(), capacity: LOG_BYTES as usize, mark: header.mark });
        };
        let (capacity, mark) = ((place.end - place.start) as usize, header.sound_mark(device, patience)?);
        let known = mark.unwrap_or_default();
        let (mut bytes, mut at) = (Vec::new(), 0);
        let reach = |bytes: &mut Vec<u8>, end: usize| -> Result {
            let start = bytes.len();
            if start < end.min(capacity) {
                bytes.resize(end.saturating_add(LOOK_AHEAD).min(capacity), 0);
                let read = device.read_up_to(place.start + start as u64, &mut bytes[start..]);
                bytes.truncate(start + read.map_err(failure)?);
            }
            Ok(())
        };
        reach(&mut bytes, known.end.saturating_add(HEAD_BYTES))?;
        let generation = Head::at(&bytes, 0).map_or(0, |first| first.generation).max(known.generation);
        while let Some(head) = Head::at(&bytes, at).filter(|head| head.generation == generation) {
            at = head.end;
            reach(&mut bytes, at + HEAD_BYTES)?;
        }
        Ok(Self { bytes, capacity, mark })
    }

    /// The log that belongs to a snapshot of this generation.
    ///
    /// Records past the durable mark count up to the last one for whose end `counts` says so.
    pub fn into_log(
        self,
        generation: u64,
        scrutiny: Scrutiny,
        mut counts: impl FnMut(usize) -> Result<bool>,
    ) -> Result<Log> {
        let Self { mut bytes, capacity, mark } = self;
        let durable = mark.filter(|mark| mark.generation == generation).map_or(0, |mark| mark.end);
        let (mut changes, mut last, mut earlier) = (Vec::new(), Boundary::default(), Vec::new());
        while let Some(head) = Head::at(&bytes, last.end).filter(|head| head.generation == generation) {
            let Boundary { end: at, checksum: previous, .. } = last;
            let is_durable = head.end <= durable;
            let frame = bytes
                .get(..head.end)
                .and_then(|log| record::walk(log, at, previous, |change| changes.push(change)));
            let trusts_body = is_durable && scrutiny == Scrutiny::Frames;
            if frame != Some(head.frame_checksum) || !(trusts_body || head.has_sound_body(&bytes, at)) {
                break;
            }
            earlier.extend((!is_durable).then_some(last));
            last = Boundary { end: head.end, checksum: head.frame_checksum, change_count: changes.len() };
        }
        while let Some(before) = earlier.pop()
            && !counts(last.end)?
        {
            last = before;
        }
        let Boundary { end, checksum: last_checksum, change_count } = last;
        bytes.truncate(end);
        changes.truncate(change_count);
        changes.sort_unstable_by_key(|change| (change.row, change.literals_end));
        let has_lost_commits = mark.is_none_or(|mark| Mark { generation, end } < mark);
        let durable = durable.min(end);
        Ok(Log { generation, bytes, capacity, changes, durable, end, last_checksum, has_lost_commits })
    }
}
