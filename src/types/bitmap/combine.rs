//! Bitwise operations between strings, a window at a time, skipping what no source stores.

use crate::error::Result;
use crate::store::{Reader, Writer};
use crate::types::chunks::{CHUNK_BYTES, Pieces};
use crate::types::string::Str;

const WINDOW_BYTES: usize = CHUNK_BYTES as usize;
type Window = [u8; WINDOW_BYTES];

/// Each says when a bit of the result is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    And,
    Or,
    Xor,
    Not,
    /// In the first source and in no other.
    FirstOnly,
    /// In another source and not in the first.
    OthersOnly,
    /// In the first source and in another.
    FirstAndAnother,
    /// In exactly one source.
    One,
}

/// A new string as long as the longest source. Shorter ones count as padded with zeros.
pub fn combine(db: &mut Writer, operation: Operation, sources: &[Str]) -> Result<Str> {
    let len = sources.iter().map(Str::len).max().unwrap_or(0);
    let mut feeds = sources.iter().map(|source| Feed::new(db, source)).collect::<Result<Vec<_>>>()?;
    let mut result = Str::default();
    result.grow(db, len)?;
    let mut start = 0;
    loop {
        // Only NOT makes anything of zeros.
        if operation != Operation::Not {
            let stored = feeds.iter().filter_map(|feed| feed.offset).min();
            start = stored.map_or(len, |offset| offset - offset % CHUNK_BYTES);
        }
        if start >= len {
            return Ok(result);
        }
        let window = combine_window(db, operation, &mut feeds, start)?;
        result.write(db, start, &window[..CHUNK_BYTES.min(len - start) as usize])?;
        start += CHUNK_BYTES;
    }
}

fn combine_window(db: &mut Reader, operation: Operation, feeds: &mut [Feed], start: u64) -> Result<Window> {
    let [mut result, mut source, mut aside] = [[0; WINDOW_BYTES]; 3];
    let Some((first, others)) = feeds.split_first_mut() else {
        return Ok(result);
    };
    first.take(db, start, &mut result)?;
    for other in others {
        if !other.take(db, start, &mut source)? {
            if operation == Operation::And {
                result.fill(0);
            }
            continue;
        }
        match operation {
            Operation::And => fold(&mut result, &source, |a, b| a & b),
            Operation::Or => fold(&mut result, &source, |a, b| a | b),
            Operation::Xor => fold(&mut result, &source, |a, b| a ^ b),
            // Sets aside the bits that come a second time.
            Operation::One => {
                for ((seen, repeated), byte) in result.iter_mut().zip(&mut aside).zip(source) {
                    *repeated |= *seen & byte;
                    *seen |= byte;
                }
            }
            _ => fold(&mut aside, &source, |a, b| a | b),
        }
    }
    match operation {
        Operation::And | Operation::Or | Operation::Xor => {}
        Operation::Not => result = result.map(|byte| !byte),
        Operation::FirstOnly | Operation::One => fold(&mut result, &aside, |a, b| a & !b),
        Operation::OthersOnly => fold(&mut result, &aside, |a, b| !a & b),
        Operation::FirstAndAnother => fold(&mut result, &aside, |a, b| a & b),
    }
    Ok(result)
}

fn fold(into: &mut Window, other: &Window, operation: impl Fn(u64, u64) -> u64) {
    for (word, other) in into.as_chunks_mut().0.iter_mut().zip(other.as_chunks().0) {
        *word = operation(u64::from_ne_bytes(*word), u64::from_ne_bytes(*other)).to_ne_bytes();
    }
}

/// A source's stored bytes, read once from first to last.
struct Feed {
    pieces: Pieces,
    /// Where `unread` starts, or `None` after the last piece.
    offset: Option<u64>,
    unread: Vec<u8>,
}

impl Feed {
    fn new(db: &mut Reader, source: &Str) -> Result<Self> {
        let mut feed = Self { pieces: source.pieces(db, 0..source.len())?, offset: None, unread: Vec::new() };
        feed.load(db)?;
        Ok(feed)
    }

    fn load(&mut self, db: &mut Reader) -> Result {
        self.offset = self.pieces.next(db)?.map(|(offset, piece)| {
            piece.clone_into(&mut self.unread);
            offset
        });
        Ok(())
    }

    /// Fills the window at `start`, unless nothing is stored there. Pieces start where windows do.
    fn take(&mut self, db: &mut Reader, start: u64, window: &mut Window) -> Result<bool> {
        if self.offset != Some(start) {
            return Ok(false);
        }
        let (stored, absent) = window.split_at_mut(self.unread.len().min(WINDOW_BYTES));
        stored.copy_from_slice(&self.unread[..stored.len()]);
        absent.fill(0);
        self.unread.drain(..stored.len());
        self.offset = Some(start + CHUNK_BYTES);
        if self.unread.is_empty() {
            self.load(db)?;
        }
        Ok(true)
    }
}
