//! A whole script, parsed and spooled before its transaction starts.
//!
//! Commands that touch one key each give the same replies and results in any order that keeps
//! each key's own commands in theirs. A long stretch of them is therefore sorted by key, so that
//! it visits each node of the file once. In a stretch that only reads, any order will do, so
//! commands on several keys are sorted too, by their first.

use super::batch::{Line, Lines};
use super::locality::{Locality, is_scattered, only_key, reads_several_keys};
use super::multi::Multi;
use crate::error::{Error, Result};
use crate::spill::sorter::{Group, Sorter};
use crate::spill::spool::Spool;
use crate::sys::memory;
use crate::sys::progress_bar::ProgressBar;

/// How many lines are looked at together to decide whether sorting would pay.
pub(super) const SAMPLE_LINES: usize = 4096;
/// A longer line is left where it is: its own size outweighs finding its key.
const LONGEST_SORTED_LINE: usize = 16 << 10;
/// Lines that stay in order are read back this much at a time.
const PART_BYTES: usize = 128 << 10;
/// A script of more than this is too long to be run twice.
const LONG_SCRIPT_BYTES: u64 = 128 << 10;
/// This much input at once is a sign that much more follows.
const LARGE_BATCH_BYTES: usize = 64 << 10;

#[derive(Debug)]
enum Part {
    /// This many bytes of the lines that stay in order.
    InOrder(usize),
    /// Each record's payload is the line's number in the group, then the line.
    Sorted { group: Group, lines: u64, bytes: u64 },
}

/// A stretch of a script, as the file runs it.
pub(super) enum Stretch<'a> {
    InOrder(Lines<'a>),
    Sorted(Sorted<'a>),
}

pub(super) struct Sorted<'a> {
    sorter: &'a Sorter,
    group: &'a Group,
    pub lines: u64,
    progress: &'a mut ProgressBar,
}

impl Sorted<'_> {
    /// Shows `take` each line with its number in the stretch.
    pub fn each(self, mut take: impl FnMut(u64, Line) -> Result) -> Result {
        self.sorter.replay(self.group, |_, payload| {
            let (number, line) = payload.split_first_chunk().unwrap_or((&[0; 8], &[]));
            self.progress.advance(line.len() as u64);
            Lines::new(line).try_for_each(|line| take(u64::from_le_bytes(*number), line))
        })
    }
}

#[derive(Debug, Default)]
pub struct Script {
    parts: Vec<Part>,
    in_order: Spool,
    sorter: Sorter,
    planner: Option<Planner>,
    may_write: bool,
}

/// Gathers the current stretch of lines that may be reordered.
#[derive(Debug, Default)]
struct Planner {
    multi: Multi,
    /// A stretch never has both of these, since such a read could pass a write to its other keys.
    has_write: bool,
    has_read_of_several_keys: bool,
    /// Lines that could be sorted, while it is not yet known whether they will be.
    sample: Vec<u8>,
    sample_lines: usize,
    locality: Locality,
    /// How many lines the sorter has been given. Once it has any, there is no sample.
    sorted_lines: u64,
    sorted_bytes: u64,
}

impl Script {
    /// A script that only [`super::FileTarget`] can run. The default one keeps its order.
    pub fn sorting() -> Self {
        Self { planner: Some(Planner::default()), ..Self::default() }
    }

    pub fn push(&mut self, lines: &Lines) -> Result {
        if lines.as_bytes().len() >= LARGE_BATCH_BYTES {
            memory::expect_much();
        }
        let Some(mut planner) = self.planner.take() else {
            return self.keep_in_order(lines.as_bytes());
        };
        lines.clone().try_for_each(|line| self.plan(&mut planner, line))?;
        self.planner = Some(planner);
        Ok(())
    }

    /// Call after the last line.
    pub fn finish(&mut self) -> Result {
        self.planner.take().map_or(Ok(()), |mut planner| self.end_stretch(&mut planner, Sorter::seal_last))
    }

    /// Whether it is long and has a command that can write, so that trying it on a snapshot first
    /// could waste much.
    pub(super) fn is_long_write(&self) -> bool {
        self.may_write && self.bytes() > LONG_SCRIPT_BYTES
    }

    /// How many of its lines will run in the order of their keys.
    pub fn sorted_lines(&self) -> u64 {
        self.parts.iter().map(|part| if let Part::Sorted { lines, .. } = part { *lines } else { 0 }).sum()
    }

    /// Hands over the lines of a script that keeps its order, while `take` returns true.
    pub fn replay(&self, mut take: impl FnMut(Lines) -> Result<bool>) -> Result {
        self.stretches(|stretch| match stretch {
            Stretch::InOrder(lines) => take(lines),
            Stretch::Sorted(_) => Err(Error::usage("this script was prepared for a file")),
        })
    }

    pub(super) fn stretches(&self, mut take: impl FnMut(Stretch) -> Result<bool>) -> Result {
        let mut progress = ProgressBar::new("running", Some(self.bytes()));
        let mut reader = self.in_order.reader();
        for part in &self.parts {
            let stretch = match *part {
                Part::InOrder(size) => {
                    progress.advance(size as u64);
                    Stretch::InOrder(Lines::new(reader.next_bytes(size)?))
                }
                Part::Sorted { ref group, lines, .. } => {
                    Stretch::Sorted(Sorted { sorter: &self.sorter, group, lines, progress: &mut progress })
                }
            };
            if !take(stretch)? {
                break;
            }
        }
        Ok(())
    }

    fn bytes(&self) -> u64 {
        let sorted = |part: &Part| if let Part::Sorted { bytes, .. } = part { *bytes } else { 0 };
        self.in_order.len() + self.parts.iter().map(sorted).sum::<u64>()
    }

    #[inline]
    fn plan(&mut self, planner: &mut Planner, line: Line) -> Result {
        let may_write = line.known_command().is_some_and(|command| command.may_write());
        self.may_write |= may_write;
        let has_one_key = only_key(line).is_some();
        let is_movable = has_one_key || (!planner.has_write && reads_several_keys(line));
        let is_queued = planner.multi.opened_at().is_some();
        if is_queued || line.as_bytes().len() > LONGEST_SORTED_LINE || !is_movable {
            // Only the state matters here. Any error is reported when the line runs.
            let _ = planner.multi.advance(line);
            self.end_stretch(planner, Sorter::seal)?;
            return self.keep_in_order(line.as_bytes());
        }
        if may_write && planner.has_read_of_several_keys {
            self.end_stretch(planner, Sorter::seal)?;
        }
        planner.has_write |= may_write;
        planner.has_read_of_several_keys |= !has_one_key;
        if planner.sorted_lines > 0 {
            return self.sort(planner, line);
        }
        planner.sample.extend_from_slice(line.as_bytes());
        planner.sample_lines += 1;
        if planner.sample_lines == SAMPLE_LINES {
            if !is_scattered(Lines::new(&planner.sample)) {
                return self.end_stretch(planner, Sorter::seal);
            }
            planner.sample_lines = 0;
            Lines::new(&std::mem::take(&mut planner.sample)).try_for_each(|line| self.sort(planner, line))?;
        }
        Ok(())
    }

    #[inline]
    fn sort(&mut self, planner: &mut Planner, line: Line) -> Result {
        let payload = [&planner.sorted_lines.to_le_bytes(), line.as_bytes()];
        planner.locality.with_sort_key(line, |key| self.sorter.push(key, &payload))?;
        planner.sorted_lines += 1;
        planner.sorted_bytes += line.as_bytes().len() as u64;
        Ok(())
    }

    fn end_stretch(&mut self, planner: &mut Planner, seal: fn(&mut Sorter) -> Result<Group>) -> Result {
        (planner.has_write, planner.has_read_of_several_keys) = (false, false);
        if planner.sorted_lines > 0 {
            let (lines, bytes) =
                (std::mem::take(&mut planner.sorted_lines), std::mem::take(&mut planner.sorted_bytes));
            self.parts.push(Part::Sorted { group: seal(&mut self.sorter)?, lines, bytes });
            planner.locality = Locality::default();
        } else if std::mem::take(&mut planner.sample_lines) > 0 {
            self.keep_in_order(&planner.sample)?;
            planner.sample.clear();
        }
        Ok(())
    }

    fn keep_in_order(&mut self, lines: &[u8]) -> Result {
        match self.parts.last_mut() {
            Some(Part::InOrder(size)) if *size + lines.len() <= PART_BYTES => *size += lines.len(),
            _ => self.parts.push(Part::InOrder(lines.len())),
        }
        self.in_order.push(lines)
    }
}
