//! Merges sorted runs on one thread while another takes the records.

use std::ops::Range;
use std::sync::mpsc;

use super::{HEADER_BYTES, lengths, no_thread, split_record};
use crate::error::Result;
use crate::spill::spool::Spool;
use crate::text::order::compare;

const READ_BYTES: usize = 64 << 10;
const BATCH_BYTES: usize = 128 << 10;
const BATCHES_AHEAD: usize = 16;

pub(super) fn merge(
    spool: &Spool,
    runs: &[Range<u64>],
    mut take: impl FnMut(&[u8], &[u8]) -> Result,
) -> Result {
    std::thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
        let (recycler, spares) = mpsc::channel();
        let merging = move || {
            let mut tournament = Tournament::new(spool, runs)?;
            loop {
                let mut batch = spares.try_recv().unwrap_or_default();
                tournament.fill(&mut batch)?;
                // A failed send means that the taker has given up.
                if batch.is_empty() || sender.send(batch).is_err() {
                    return Ok(());
                }
            }
        };
        let merger = std::thread::Builder::new().spawn_scoped(scope, merging).map_err(no_thread)?;
        for batch in batches {
            let mut rest = &batch[..];
            while let Some((key, payload, size)) = split_record(rest) {
                take(key, payload)?;
                rest = &rest[size..];
            }
            let _ = recycler.send(batch);
        }
        merger.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

struct Run {
    unread: Range<u64>,
    buffer: Vec<u8>,
    /// The record at the front, and its key. Empty once the run is used up.
    record: Range<usize>,
    key: Range<usize>,
}

impl Run {
    #[inline]
    fn advance(&mut self, spool: &Spool) -> Result {
        loop {
            let start = self.record.end;
            if let Some((key, _, size)) = split_record(&self.buffer[start..]) {
                self.key = start + HEADER_BYTES..start + HEADER_BYTES + key.len();
                self.record = start..start + size;
                return Ok(());
            }
            self.record = 0..0;
            self.buffer.drain(..start);
            if self.unread.is_empty() {
                return Ok(());
            }
            let wanted = lengths(&self.buffer).map_or(0, |[key, payload]| key + payload).max(READ_BYTES);
            let len = (self.unread.end - self.unread.start).min(wanted as u64);
            spool.append_to(self.unread.start..self.unread.start + len, &mut self.buffer)?;
            self.unread.start += len;
        }
    }
}

/// A tree of losers: taking the winner costs one comparison a level.
struct Tournament<'s> {
    spool: &'s Spool,
    runs: Vec<Run>,
    /// The run that lost at each match, with the overall winner at 0.
    losers: Vec<usize>,
}

impl<'s> Tournament<'s> {
    fn new(spool: &'s Spool, ranges: &[Range<u64>]) -> Result<Self> {
        let open = |range: &Range<u64>| {
            let mut run = Run { unread: range.clone(), buffer: Vec::new(), record: 0..0, key: 0..0 };
            run.advance(spool).map(|()| run)
        };
        let runs = ranges.iter().map(open).collect::<Result<_>>()?;
        let mut tournament = Self { spool, runs, losers: vec![0; ranges.len()] };
        if !ranges.is_empty() {
            tournament.losers[0] = tournament.play(1);
        }
        Ok(tournament)
    }

    /// Plays the matches below `node`, and returns their winner.
    fn play(&mut self, node: usize) -> usize {
        if node >= self.runs.len() {
            return node - self.runs.len();
        }
        let (a, b) = (self.play(2 * node), self.play(2 * node + 1));
        let (winner, loser) = if self.beats(a, b) { (a, b) } else { (b, a) };
        self.losers[node] = loser;
        winner
    }

    /// Among equal keys the earlier run wins, which keeps the sort stable.
    #[inline]
    fn beats(&self, a: usize, b: usize) -> bool {
        let (run_a, run_b) = (&self.runs[a], &self.runs[b]);
        if run_a.record.is_empty() || run_b.record.is_empty() {
            return run_b.record.is_empty();
        }
        compare(&run_a.buffer[run_a.key.clone()], &run_b.buffer[run_b.key.clone()]).then(a.cmp(&b)).is_lt()
    }

    fn fill(&mut self, batch: &mut Vec<u8>) -> Result {
        batch.clear();
        while batch.len() < BATCH_BYTES
            && let Some(&(mut winner)) = self.losers.first()
            && !self.runs[winner].record.is_empty()
        {
            let run = &mut self.runs[winner];
            batch.extend_from_slice(&run.buffer[run.record.clone()]);
            run.advance(self.spool)?;
            let mut node = (winner + self.runs.len()) / 2;
            while node > 0 {
                let rival = self.losers[node];
                (winner, self.losers[node]) =
                    if self.beats(rival, winner) { (rival, winner) } else { (winner, rival) };
                node /= 2;
            }
            self.losers[0] = winner;
        }
        Ok(())
    }
}
