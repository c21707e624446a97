//! A stable sort of records by a key of bytes, in bounded memory and on the second core.
//!
//! Work that reaches a tree in key order touches each node once, however large the tree is.
//! Records are sorted a window at a time into runs in a spool, and the runs are merged.

mod merge;
mod window;

use std::ops::Range;
use std::thread::JoinHandle;

use window::Window;

use crate::error::{Error, Result};
use crate::spill::spool::Spool;

/// Small enough to sort within the processor's cache.
const WINDOW_BYTES: usize = 6 << 20;
/// A record is its key's length and its payload's, four bytes each, then the two.
const HEADER_BYTES: usize = 8;

/// The key, the payload and the size of the record that `bytes` starts with, if all of it is there.
#[inline]
fn split_record(bytes: &[u8]) -> Option<(&[u8], &[u8], usize)> {
    let [key_len, payload_len] = lengths(bytes)?;
    let size = HEADER_BYTES + key_len + payload_len;
    let (key, payload) = bytes.get(HEADER_BYTES..size)?.split_at(key_len);
    Some((key, payload, size))
}

#[inline]
fn lengths(bytes: &[u8]) -> Option<[usize; 2]> {
    let header = u64::from_le_bytes(*bytes.first_chunk()?);
    Some([header as u32 as usize, (header >> 32) as usize])
}

/// Records that are sorted together.
#[derive(Debug)]
pub struct Group(Stored);

#[derive(Debug)]
enum Stored {
    /// Where its runs are in the spool.
    Runs(Vec<Range<u64>>),
    InMemory(Window),
}

#[derive(Debug, Default)]
struct Runs {
    spool: Spool,
    open: Vec<Range<u64>>,
    /// A window's buffers, kept for the next.
    spare: Window,
}

impl Runs {
    fn add(&mut self, mut window: Window) -> Result {
        let start = self.spool.len();
        window.sort();
        window.records().try_for_each(|record| self.spool.push(record))?;
        window.clear();
        self.open.push(start..self.spool.len());
        self.spare = window;
        Ok(())
    }
}

#[derive(Debug, Default)]
pub struct Sorter {
    window: Window,
    /// Empty while `worker` has them.
    runs: Runs,
    worker: Option<JoinHandle<Result<Runs>>>,
}

impl Sorter {
    /// Adds a record whose key and payload are these parts, joined.
    #[inline]
    pub fn push(&mut self, key: &[&[u8]], payload: &[&[u8]]) -> Result {
        self.window.push(key, payload);
        if self.window.bytes() > WINDOW_BYTES { self.start_run() } else { Ok(()) }
    }

    /// Ends a group: the records pushed since the last one.
    pub fn seal(&mut self) -> Result<Group> {
        self.join()?;
        let window = std::mem::replace(&mut self.window, std::mem::take(&mut self.runs.spare));
        self.runs.add(window)?;
        Ok(Group(Stored::Runs(std::mem::take(&mut self.runs.open))))
    }

    /// As [`Self::seal`], but a group that fits one window stays there. Memory is bounded only
    /// if no other group follows.
    pub fn seal_last(&mut self) -> Result<Group> {
        if self.worker.is_some() {
            return self.seal();
        }
        self.window.sort();
        Ok(Group(Stored::InMemory(std::mem::take(&mut self.window))))
    }

    /// Shows `take` a sealed group's keys and payloads in key order, equal keys as they came.
    pub fn replay(&self, group: &Group, take: impl FnMut(&[u8], &[u8]) -> Result) -> Result {
        match &group.0 {
            Stored::Runs(runs) => merge::merge(&self.runs.spool, runs, take),
            Stored::InMemory(window) => window.replay(take),
        }
    }

    /// As [`Self::replay`] for all that has been pushed, which is then forgotten.
    pub fn drain(&mut self, take: impl FnMut(&[u8], &[u8]) -> Result) -> Result {
        let group = self.seal_last()?;
        self.replay(&group, take)?;
        match group.0 {
            Stored::Runs(_) => self.runs.spool = Spool::default(),
            Stored::InMemory(window) => {
                self.window = window;
                self.window.clear();
            }
        }
        Ok(())
    }

    #[cold]
    fn start_run(&mut self) -> Result {
        self.join()?;
        let window = std::mem::replace(&mut self.window, std::mem::take(&mut self.runs.spare));
        let mut runs = std::mem::take(&mut self.runs);
        let worker = std::thread::Builder::new().spawn(move || runs.add(window).map(|()| runs));
        self.worker = Some(worker.map_err(no_thread)?);
        Ok(())
    }

    fn join(&mut self) -> Result {
        if let Some(worker) = self.worker.take() {
            self.runs = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(())
    }
}

fn no_thread(error: std::io::Error) -> Error {
    Error::unusable(format_args!("cannot start a thread: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::order::tests::random_key;

    #[test]
    fn sorts_stably_within_a_window_and_across_runs() {
        let (mut rng, mut sorter) = (fastrand::Rng::with_seed(2), Sorter::default());
        for (count, padding) in [(0, 0), (3000, 0), (20_000, 1000), (40, 500_000), (10, 0)] {
            let mut model: Vec<_> =
                (0..count).map(|order: u32| (random_key(&mut rng), order.to_be_bytes())).collect();
            for (key, order) in &model {
                sorter.push(&[key], &[order, &vec![0; padding]]).unwrap();
            }
            model.sort();
            let mut sorted = Vec::new();
            let take = |key: &[u8], payload: &[u8]| {
                assert_eq!(payload.len(), 4 + padding);
                sorted.push((key.to_vec(), *payload.first_chunk().unwrap()));
                Ok(())
            };
            sorter.drain(take).unwrap();
            assert!(sorted == model);
        }
    }
}
