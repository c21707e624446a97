//! A backend that keeps its writes in memory, so that redb can recover a crashed file for a
//! reader. The read then needs no write permission, and leaves the file as it is.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Mutex, MutexGuard, PoisonError};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::backend::header::WRITER_BYTE;
use crate::error::Result;

const BLOCK: u64 = 4096;

#[derive(Debug)]
pub(super) struct Overlay {
    file: FileBackend,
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
    /// Keeps writers out for as long as it lives. `None` if one is at work now.
    pub fn try_new(file: File) -> Result<Option<Self>> {
        let file = FileBackend::new(file);
        let locked = file.try_lock_shared_range(WRITER_BYTE, WRITER_BYTE);
        if !locked.map_err(redb::StorageError::from)? {
            return Ok(None);
        }
        let len = file.len().map_err(redb::StorageError::from)?;
        Ok(Some(Self { file, state: Mutex::new(State { len, file_len: len, blocks: BTreeMap::new() }) }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_file(&self, file_len: u64, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let (stored, past_end) =
            out.split_at_mut(file_len.saturating_sub(offset).min(out.len() as u64) as usize);
        past_end.fill(0);
        self.file.read(offset, stored)
    }
}

/// Where a block and the `len` bytes at `offset` overlap: in the block, and in those bytes.
fn overlap(block: u64, offset: u64, len: usize) -> [std::ops::Range<usize>; 2] {
    let (start, end) = (offset.max(block * BLOCK), (offset + len as u64).min((block + 1) * BLOCK));
    [block * BLOCK, offset].map(|origin| (start - origin) as usize..(end - origin) as usize)
}

fn blocks(offset: u64, len: usize) -> std::ops::Range<u64> {
    offset / BLOCK..(offset + len as u64).div_ceil(BLOCK)
}

impl StorageBackend for Overlay {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.state().len)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let state = self.state();
        if offset.saturating_add(out.len() as u64) > state.len {
            return Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into());
        }
        self.read_file(state.file_len, offset, out)?;
        for (&block, bytes) in state.blocks.range(blocks(offset, out.len())) {
            let [in_block, in_out] = overlap(block, offset, out.len());
            out[in_out].copy_from_slice(&bytes[in_block]);
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut state = self.state();
        state.len = len;
        state.file_len = state.file_len.min(len);
        // redb's lengths are whole pages.
        state.blocks.split_off(&len.div_ceil(BLOCK));
        Ok(())
    }

    /// What was written here is not meant to last. But recovery may keep a commit that the killed
    /// writer had not flushed, and nobody may read what could yet be lost.
    fn sync_data(&self) -> Result<(), BackendError> {
        match self.file.sync_data() {
            // Read-only media have nothing to flush, and some say so.
            Err(BackendError::Io(error))
                if matches!(error.raw_os_error(), Some(libc::EROFS | libc::EINVAL)) =>
            {
                Ok(())
            }
            flushed => flushed,
        }
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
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

    fn close(&self) -> Result<(), BackendError> {
        self.file.close()
    }
}
