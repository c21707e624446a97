//! A disk in memory that remembers what was asked of it, and fails when told to.

use std::io;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use redb::{BackendError, StorageBackend};

/// A disk writes this much whole or not at all.
const SECTOR: usize = 512;

#[derive(Debug, Clone)]
pub enum Step {
    Write(usize, Vec<u8>),
    Resize(usize),
    Flush,
}

impl Step {
    fn apply(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Write(offset, data) => {
                bytes.resize(bytes.len().max(offset + data.len()), 0);
                bytes[*offset..][..data.len()].copy_from_slice(data);
            }
            Self::Resize(len) => bytes.resize(*len, 0),
            Self::Flush => {}
        }
    }
}

#[derive(Debug, Default)]
pub struct State {
    first: Vec<u8>,
    pub bytes: Vec<u8>,
    pub steps: Vec<Step>,
    /// After this many steps, every other fails with this error number.
    pub fails_after: Option<(usize, i32)>,
    /// Every lock fails with this error number.
    pub refuses_locks: Option<i32>,
    /// Whether another writer takes each free turn, so that closing skips its flushes.
    pub is_shared: bool,
}

#[derive(Debug, Clone)]
pub struct Device(Arc<Mutex<State>>);

impl Device {
    pub fn holding(bytes: Vec<u8>) -> Self {
        Self(Arc::new(Mutex::new(State { first: bytes.clone(), bytes, ..State::default() })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// What is left if the power fails after `count` steps: all that was flushed, and some of
    /// the later sectors, in any order.
    pub fn after_cut(&self, count: usize, rng: &mut Rng) -> Vec<u8> {
        let state = self.state();
        let steps = &state.steps[..count];
        let (flushed, pending) =
            steps.split_at(steps.iter().rposition(|step| matches!(step, Step::Flush)).unwrap_or(0));
        let mut parts = Vec::new();
        for step in pending {
            match step {
                Step::Write(offset, data) => {
                    let sectors = data.chunks(SECTOR).enumerate();
                    parts.extend(sectors.map(|(at, part)| Step::Write(offset + at * SECTOR, part.to_vec())));
                }
                other => parts.push(other.clone()),
            }
        }
        rng.shuffle(&mut parts);
        parts.truncate(rng.usize(..=parts.len()));
        let mut bytes = state.first.clone();
        flushed.iter().chain(&parts).for_each(|step| step.apply(&mut bytes));
        bytes
    }

    fn take(&self, step: Step) -> Result<(), BackendError> {
        let mut state = self.state();
        if let Some((_, errno)) = state.fails_after.filter(|(count, _)| state.steps.len() >= *count) {
            return Err(io::Error::from_raw_os_error(errno).into());
        }
        step.apply(&mut state.bytes);
        state.steps.push(step);
        Ok(())
    }

    fn lock(&self) -> Result<bool, BackendError> {
        match self.state().refuses_locks {
            Some(libc::EOPNOTSUPP) => Err(BackendError::Unsupported),
            Some(errno) => Err(io::Error::from_raw_os_error(errno).into()),
            None => Ok(true),
        }
    }
}

impl StorageBackend for Device {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.state().bytes.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let state = self.state();
        let stored = state.bytes.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(stored.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.take(Step::Resize(len as usize))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.take(Step::Flush)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.take(Step::Write(offset as usize, data.to_vec()))
    }

    fn try_lock_range(&self, start: Bound<u64>, _: Bound<u64>) -> Result<bool, BackendError> {
        let is_taken = start == crate::store::backend::header::WRITER_BYTE && self.state().is_shared;
        Ok(self.lock()? && !is_taken)
    }

    fn try_lock_shared_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<bool, BackendError> {
        self.lock()
    }

    fn lock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<(), BackendError> {
        self.lock().map(drop)
    }

    fn unlock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<(), BackendError> {
        Ok(())
    }

    fn query_lock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<bool, BackendError> {
        self.lock().map(|_| false)
    }
}
