//! Sorts the records that are in memory.

use super::{HEADER_BYTES, lengths, split_record};
use crate::error::Result;

/// How many bytes of a key one pass looks at.
const STEP: usize = 11;

#[derive(Debug, Default)]
pub(super) struct Window {
    records: Vec<u8>,
    /// From the top: [`STEP`] bytes of the key, how many of them are real (one more if the key
    /// goes on), and the record's offset. Sorting these as numbers never touches the records.
    order: Vec<u128>,
}

impl Window {
    pub fn bytes(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn push(&mut self, key: &[&[u8]], payload: &[&[u8]]) {
        let len = |parts: &[&[u8]]| parts.iter().map(|part| part.len() as u64).sum::<u64>();
        self.order.push(self.records.len() as u128);
        self.records.extend_from_slice(&(len(key) | len(payload) << 32).to_le_bytes());
        key.iter().for_each(|part| self.records.extend_from_slice(part));
        payload.iter().for_each(|part| self.records.extend_from_slice(part));
    }

    /// Each whole record, in the order that [`Self::sort`] gave them.
    pub fn records(&self) -> impl Iterator<Item = &[u8]> {
        // Looking at many first lets the processor wait for memory once, not once a record.
        let prefetch = |items: &&[u128]| {
            let byte = |at: usize| self.records.get(at).copied().unwrap_or_default();
            let starts = items.iter().map(|&item| item as u32 as usize);
            std::hint::black_box(starts.fold(0, |all, start| all ^ byte(start) ^ byte(start + 64)));
        };
        self.order.chunks(32).inspect(prefetch).flatten().filter_map(|&item| {
            let rest = &self.records[item as u32 as usize..];
            split_record(rest).map(|(.., size)| &rest[..size])
        })
    }

    /// Shows `take` the key and the payload of each of [`Self::records`].
    pub fn replay(&self, mut take: impl FnMut(&[u8], &[u8]) -> Result) -> Result {
        self.records().filter_map(split_record).try_for_each(|(key, payload, _)| take(key, payload))
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.order.clear();
    }

    /// Sorts by the first bytes, then each group that ties by the next, and so on.
    pub fn sort(&mut self) {
        if self.order.len() < 2 {
            return;
        }
        // Lets every key be read sixteen bytes at a time.
        self.records.extend_from_slice(&[0; 16]);
        let mut unsorted = vec![(0..self.order.len(), 0)];
        while let Some((range, depth)) = unsorted.pop() {
            let items = &mut self.order[range.clone()];
            items.iter_mut().for_each(|item| *item = sort_item(&self.records, *item as u32, depth));
            items.sort_unstable();
            let mut start = range.start;
            for ties in items.chunk_by(|a, b| a >> 32 == b >> 32) {
                if ties.len() > 1 && usize::from((ties[0] >> 32) as u8) > STEP {
                    unsorted.push((start..start + ties.len(), depth + STEP));
                }
                start += ties.len();
            }
        }
    }
}

#[inline]
fn sort_item(records: &[u8], offset: u32, depth: usize) -> u128 {
    let record = &records[offset as usize..];
    let left = lengths(record).map_or(0, |[key_len, _]| key_len - depth);
    let bytes =
        u128::from_be_bytes(record[HEADER_BYTES + depth..].first_chunk().copied().unwrap_or_default());
    let real = bytes & !(u128::MAX >> (8 * left.min(STEP)));
    real | (left.min(STEP + 1) as u128) << 32 | u128::from(offset)
}
