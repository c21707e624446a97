//! A device that keeps its writes in memory, so that redb can recover a crashed file for a
//! reader. The read then needs no write permission, and leaves the file as it is.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::part::RedbPart;
use crate::error::Result;
use crate::store::file::device::{Device, LockKind, LockRequest, failure, unless_read_only};
use crate::store::file::header::{PAGE_BYTES as BLOCK, REDB_HEADER_BYTES};
use crate::store::file::locks;

#[derive(Debug)]
pub struct Overlay {
    file: Arc<RedbPart>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    len: u64,
    /// How much of the file still shows through.
    file_len: u64,
    blocks: BTreeMap<u64, Vec<u8>>,
}

impl Overlay {
    /// Keeps redb's pages as they are for as long as it lives. `None` if a writer is at them now.
    pub fn try_new(file: Arc<RedbPart>) -> Result<Option<Self>> {
        if !locks::try_lock(&*file, locks::REDB_WRITER, LockKind::Shared)? {
            return Ok(None);
        }
        let mut first = vec![0; BLOCK as usize];
        file.fill(0, &mut first[..REDB_HEADER_BYTES]).map_err(failure)?;
        let len = file.size().map_err(failure)?;
        let state = State { len, file_len: len, blocks: BTreeMap::from([(0, first)]) };
        Ok(Some(Self { file, state: Mutex::new(state) }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_file(&self, file_len: u64, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let (stored, past_end) =
            out.split_at_mut(file_len.saturating_sub(offset).min(out.len() as u64) as usize);
        past_end.fill(0);
        self.file.fill(offset, stored)
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        // Closing the file unlocks it too.
        let _ = locks::unlock(&*self.file, locks::REDB_WRITER);
    }
}

/// Where a block and the `len` bytes at `offset` overlap: in the block, and in those bytes.
fn overlap(block: u64, offset: u64, len: usize) -> [Range<usize>; 2] {
    let (start, end) = (offset.max(block * BLOCK), (offset + len as u64).min((block + 1) * BLOCK));
    [block * BLOCK, offset].map(|origin| (start - origin) as usize..(end - origin) as usize)
}

fn blocks(offset: u64, len: usize) -> Range<u64> {
    offset / BLOCK..(offset + len as u64).div_ceil(BLOCK)
}

impl Device for Overlay {
    fn size(&self) -> io::Result<u64> {
        Ok(self.state().len)
    }

    fn resize(&self, len: u64) -> io::Result<()> {
        let mut state = self.state();
        state.len = len;
        state.file_len = state.file_len.min(len);
        // redb's lengths are whole pages.
        state.blocks.split_off(&len.div_ceil(BLOCK));
        Ok(())
    }

    fn read_up_to(&self, offset: u64, out: &mut [u8]) -> io::Result<usize> {
        let state = self.state();
        if offset.saturating_add(out.len() as u64) > state.len {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.read_file(state.file_len, offset, out)?;
        for (&block, bytes) in state.blocks.range(blocks(offset, out.len())) {
            let [in_block, in_out] = overlap(block, offset, out.len());
            out[in_out].copy_from_slice(&bytes[in_block]);
        }
        Ok(out.len())
    }

    fn store(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        let mut state = self.state();
        for block in blocks(offset, data.len()) {
            let mut bytes = state.blocks.remove(&block).unwrap_or_default();
            if bytes.is_empty() {
                bytes.resize(BLOCK as usize, 0);
                self.read_file(state.file_len, block * BLOCK, &mut bytes)?;
            }
            let [in_block, in_data] = overlap(block, offset, data.len());
            bytes[in_block].copy_from_slice(&data[in_data]);
            state.blocks.insert(block, bytes);
        }
        Ok(())
    }

    /// What was written here is not meant to last. But recovery may keep a commit that the killed
    /// writer had not flushed, and nobody may read what could yet be lost.
    fn flush_data(&self) -> io::Result<()> {
        unless_read_only(self.file.flush_data())
    }

    /// No other process sees this device, so every lock is free.
    fn lock_bytes(&self, request: LockRequest, _: Range<u64>) -> io::Result<bool> {
        Ok(request != LockRequest::Probe)
    }
}
