//! Bytes that wait their turn: in memory at first, then in an unnamed temporary file.
//!
//! Input and replies are spooled so that no transaction stays open while a pipe is slow.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::error::{Error, Result};

const MEMORY_BYTES: usize = 8 << 20;
/// Once there is a file, a buffer that fits the processor's cache is the faster one.
const BUFFER_BYTES: usize = 256 << 10;
const WINDOW_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub struct Spool {
    file: Option<File>,
    file_len: u64,
    /// The bytes after those in the file.
    tail: Vec<u8>,
}

fn failed(error: io::Error) -> Error {
    let folder = tempfile::env::temp_dir();
    Error::unusable(format_args!("cannot use a temporary file in {}: {error}", folder.display()))
}

impl Spool {
    pub fn len(&self) -> u64 {
        self.file_len + self.tail.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result {
        if bytes.len() > self.tail.capacity() - self.tail.len() {
            return self.push_past_capacity(bytes);
        }
        self.tail.extend_from_slice(bytes);
        Ok(())
    }

    #[cold]
    fn push_past_capacity(&mut self, bytes: &[u8]) -> Result {
        if self.file.is_none() && self.tail.len() + bytes.len() <= MEMORY_BYTES {
            self.tail.extend_from_slice(bytes);
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile().map_err(failed)?),
        };
        for part in [&self.tail, bytes] {
            file.write_all_at(part, self.file_len).map_err(failed)?;
            self.file_len += part.len() as u64;
        }
        self.tail.clear();
        self.tail.shrink_to(BUFFER_BYTES);
        self.tail.reserve_exact(BUFFER_BYTES);
        Ok(())
    }

    pub fn truncate(&mut self, len: u64) {
        self.file_len = self.file_len.min(len);
        self.tail.truncate((len - self.file_len) as usize);
    }

    /// How many of the `len` bytes at `offset` are in the file, and where the others are in memory.
    fn locate(&self, offset: u64, len: usize) -> (usize, std::ops::Range<usize>) {
        let in_file = self.file_len.saturating_sub(offset).min(len as u64) as usize;
        let start = offset.saturating_sub(self.file_len) as usize;
        (in_file, start..start + len - in_file)
    }

    /// Overwrites bytes that were pushed before.
    pub fn patch(&mut self, offset: u64, bytes: &[u8]) -> Result {
        let (in_file, in_memory) = self.locate(offset, bytes.len());
        self.tail[in_memory].copy_from_slice(&bytes[in_file..]);
        let write = |file: &File| file.write_all_at(&bytes[..in_file], offset).map_err(failed);
        self.file.as_ref().map_or(Ok(()), write)
    }

    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> Result {
        let (in_file, in_memory) = self.locate(offset, into.len());
        into[in_file..].copy_from_slice(&self.tail[in_memory]);
        let read = |file: &File| file.read_exact_at(&mut into[..in_file], offset).map_err(failed);
        self.file.as_ref().map_or(Ok(()), read)
    }

    pub fn append_to(&self, range: std::ops::Range<u64>, buffer: &mut Vec<u8>) -> Result {
        let kept = buffer.len();
        buffer.resize(kept + (range.end - range.start) as usize, 0);
        self.read_at(range.start, &mut buffer[kept..])
    }

    /// The bytes from `offset` to the end, unless some of them are in the file.
    #[inline]
    pub fn in_memory_from(&self, offset: u64) -> Option<&[u8]> {
        self.tail.get(offset.checked_sub(self.file_len)? as usize..)
    }

    pub fn reader(&self) -> SpoolReader<'_> {
        SpoolReader { spool: self, position: 0, window: Vec::new(), window_start: 0 }
    }
}

/// Lends out a spool's bytes in order.
pub struct SpoolReader<'a> {
    spool: &'a Spool,
    position: u64,
    window: Vec<u8>,
    window_start: u64,
}

impl SpoolReader<'_> {
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn seek(&mut self, position: u64) {
        self.position = position;
    }

    pub fn remaining(&self) -> u64 {
        self.spool.len() - self.position
    }

    /// The next `len` bytes, which must have been pushed.
    #[inline]
    pub fn next_bytes(&mut self, len: usize) -> Result<&[u8]> {
        let start = self.position;
        self.position += len as u64;
        if let Some(in_tail) = start.checked_sub(self.spool.file_len) {
            return Ok(&self.spool.tail[in_tail as usize..][..len]);
        }
        if start < self.window_start || self.position > self.window_start + self.window.len() as u64 {
            self.slide(start, len)?;
        }
        Ok(&self.window[(start - self.window_start) as usize..][..len])
    }

    #[inline]
    pub fn next_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.next_bytes(N)?);
        Ok(array)
    }

    #[cold]
    fn slide(&mut self, start: u64, at_least: usize) -> Result {
        let len = (self.spool.len() - start).min(at_least.max(WINDOW_BYTES) as u64) as usize;
        self.window.reserve_exact(len.saturating_sub(self.window.len()));
        self.window.resize(len, 0);
        self.window_start = start;
        self.spool.read_at(start, &mut self.window)
    }
}

impl io::Read for SpoolReader<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = self.remaining().min(into.len() as u64) as usize;
        self.spool.read_at(self.position, &mut into[..len]).map_err(io::Error::other)?;
        self.position += len as u64;
        Ok(len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_like_a_vec_across_the_spill() {
        let mut rng = fastrand::Rng::with_seed(7);
        let (mut spool, mut model) = (Spool::default(), Vec::new());
        while model.len() < 2 * MEMORY_BYTES {
            let piece = vec![rng.u8(..); rng.usize(8..300_000)];
            spool.push(&piece).unwrap();
            model.extend(piece);
            let at = rng.usize(..=model.len() - 8);
            spool.patch(at as u64, b"patched!").unwrap();
            model[at..at + 8].copy_from_slice(b"patched!");
            model.truncate(model.len() - rng.usize(..8));
            spool.truncate(model.len() as u64);
        }
        assert!(spool.file.is_some());
        let mut reader = spool.reader();
        for expected in model.chunks(50_001) {
            assert_eq!(reader.next_bytes(expected.len()).unwrap(), expected);
        }
        assert_eq!(reader.remaining(), 0);
    }
}
