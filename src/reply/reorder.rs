//! Puts replies that were made out of order back in order, in bounded memory.

use std::ops::Range;

use super::Replies;
use crate::error::Result;
use crate::spill::spool::Spool;

/// This many neighbouring replies are put in order together.
const BUCKET_BITS: u32 = 15;
/// The buckets share this much memory, and spool what does not fit.
const MEMORY_BYTES: usize = 2 << 20;
const SMALLEST_BLOCK: usize = 16 << 10;
/// A longer reply stays where it was written, and its bucket only points to it.
const LONGEST_COPIED: u64 = 255;

/// Notes of replies: the number within the bucket (2 bytes), then a length (1) and the tokens,
/// or a length of 0 and where the tokens start and end (8 each).
#[derive(Default)]
struct Bucket {
    blocks: Vec<Range<u64>>,
    latest: Vec<u8>,
}

pub struct Reorder {
    buckets: Vec<Bucket>,
    blocks: Spool,
    block_bytes: usize,
    /// Where the long replies written so far end.
    settled: u64,
}

impl Reorder {
    /// For the replies numbered from 0 up to `count`, which are written to a `Replies` that starts empty.
    pub fn new(count: u64) -> Self {
        let buckets: Vec<_> = (0..count.div_ceil(1 << BUCKET_BITS)).map(|_| Bucket::default()).collect();
        let block_bytes = (MEMORY_BYTES / buckets.len().max(1)).max(SMALLEST_BLOCK);
        Self { buckets, blocks: Spool::default(), block_bytes, settled: 0 }
    }

    /// Takes the reply that has just been written to `unordered`.
    #[inline]
    pub fn take(&mut self, number: u64, unordered: &mut Replies) -> Result {
        let bucket = &mut self.buckets[(number >> BUCKET_BITS) as usize];
        let (start, end) = (self.settled, unordered.spool.len());
        let [low, high] = ((number & ((1 << BUCKET_BITS) - 1)) as u16).to_le_bytes();
        match unordered.spool.in_memory_from(start).filter(|_| (1..=LONGEST_COPIED).contains(&(end - start)))
        {
            Some(tokens) => {
                bucket.latest.extend_from_slice(&[low, high, tokens.len() as u8]);
                bucket.latest.extend_from_slice(tokens);
                unordered.spool.truncate(start);
            }
            None => {
                bucket.latest.extend_from_slice(&[low, high, 0]);
                bucket.latest.extend([start, end].into_iter().flat_map(u64::to_le_bytes));
                self.settled = end;
            }
        }
        if bucket.latest.len() > self.block_bytes {
            bucket.blocks.push(self.blocks.len()..self.blocks.len() + bucket.latest.len() as u64);
            self.blocks.push(&bucket.latest)?;
            bucket.latest.clear();
        }
        Ok(())
    }

    /// Writes every reply to `out`, by number.
    pub fn finish(self, unordered: &Replies, out: &mut Replies) -> Result {
        out.may_hold_failures |= unordered.may_hold_failures;
        let (mut notes, mut starts, mut long) = (Vec::new(), Vec::new(), Vec::new());
        for bucket in self.buckets {
            if bucket.blocks.is_empty() {
                notes = bucket.latest;
            } else {
                notes.clear();
                notes.extend(bucket.latest);
            }
            bucket.blocks.into_iter().try_for_each(|block| self.blocks.append_to(block, &mut notes))?;
            starts.clear();
            starts.resize(1 << BUCKET_BITS, 0);
            let (mut at, mut count) = (0, 0);
            while let [low, high, len, ..] = notes[at..] {
                starts[usize::from(u16::from_le_bytes([low, high]))] = at as u32 + 2;
                at += 3 + if len == 0 { 16 } else { usize::from(len) };
                count += 1;
            }
            for start in starts[..count].iter().map(|&start| start as usize) {
                let (len, note) = (usize::from(notes[start]), &notes[start + 1..]);
                if len > 0 {
                    out.spool.push(&note[..len])?;
                    continue;
                }
                let [from, to] = [0, 8]
                    .map(|at| u64::from_le_bytes(note[at..].first_chunk().copied().unwrap_or_default()));
                for piece in (from..to).step_by(1 << 20) {
                    long.clear();
                    unordered.spool.append_to(piece..to.min(piece + (1 << 20)), &mut long)?;
                    out.spool.push(&long)?;
                }
            }
        }
        Ok(())
    }
}
