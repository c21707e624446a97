//! For tests: a device that notes what is asked of a real file, so that what a power cut would
//! leave can be worked out for any moment. It can also fail when told to.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;

use super::device::{Device, LockRequest};

/// A disk writes this much whole or not at all.
const SECTOR: usize = 512;

#[derive(Debug, Clone)]
pub enum Step {
    Write(usize, Vec<u8>),
    Resize(usize),
    /// A flush has ended. It covers this many steps: those that came before it began.
    Flush(usize),
}

impl Step {
    fn apply(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Write(offset, data) => {
                bytes.resize(bytes.len().max(offset + data.len()), 0);
                bytes[*offset..][..data.len()].copy_from_slice(data);
            }
            Self::Resize(len) => bytes.resize(*len, 0),
            Self::Flush(_) => {}
        }
    }

    /// The parts that reach the disk each by itself.
    fn sectors(&self) -> Vec<Self> {
        let Self::Write(offset, data) = self else {
            return vec![self.clone()];
        };
        let (first, rest) = data.split_at(data.len().min(SECTOR - offset % SECTOR));
        let later = rest.chunks(SECTOR).zip((offset + first.len()..).step_by(SECTOR));
        later.chain([(first, *offset)]).map(|(part, at)| Self::Write(at, part.to_vec())).collect()
    }
}

#[derive(Debug, Default)]
pub struct Tape {
    first: Vec<u8>,
    pub steps: Vec<Step>,
    /// After this many steps, every other fails with this error number.
    pub fails_after: Option<(usize, i32)>,
    /// After this many steps, the next fails with this error number. If that is a flush, the
    /// writes that it should have covered never reach the disk, as on Linux.
    pub fails_once: Option<(usize, i32)>,
    lost: Range<usize>,
    /// Every lock fails with this error number.
    pub refuses_locks: Option<i32>,
    /// How long a flush takes, during which other threads go on.
    pub flush_time: Duration,
}

impl Tape {
    /// How many steps have been flushed once `count` have been taken.
    fn flushed_by(&self, count: usize) -> usize {
        let covered = |step: &Step| if let Step::Flush(covered) = step { *covered } else { 0 };
        self.steps[..count].iter().map(covered).max().unwrap_or(0)
    }
}

#[derive(Debug, Clone)]
pub struct Recorder(Arc<Mutex<Tape>>);

thread_local! {
    static ACTIVE: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

impl Recorder {
    /// For a file that holds these bytes, all of them on disk.
    pub fn starting_from(first: Vec<u8>) -> Self {
        Self(Arc::new(Mutex::new(Tape { first, ..Tape::default() })))
    }

    /// Records the files that this thread opens during `work`, which must all be the one file.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        ACTIVE.set(Some(self.clone()));
        let result = work();
        ACTIVE.set(None);
        result
    }

    pub fn tape(&self) -> MutexGuard<'_, Tape> {
        self.0.lock().unwrap()
    }

    pub fn now(&self) -> usize {
        self.tape().steps.len()
    }

    pub fn flushes(&self) -> usize {
        self.tape().steps.iter().filter(|step| matches!(step, Step::Flush(_))).count()
    }

    /// What is left if the process dies after `count` steps.
    pub fn after_kill(&self, count: usize) -> Vec<u8> {
        let tape = self.tape();
        let mut bytes = tape.first.clone();
        tape.steps[..count].iter().for_each(|step| step.apply(&mut bytes));
        bytes
    }

    /// What is left if the power fails after `count` steps: all that was flushed, and some of
    /// the later sectors, in any order.
    pub fn after_cut(&self, count: usize, rng: &mut Rng) -> Vec<u8> {
        let tape = self.tape();
        let (flushed, mut bytes) = (tape.flushed_by(count), tape.first.clone());
        let kept_steps = (0..flushed).filter(|step| !tape.lost.contains(step));
        kept_steps.for_each(|step| tape.steps[step].apply(&mut bytes));
        let mut parts: Vec<Step> = tape.steps[flushed..count].iter().flat_map(Step::sectors).collect();
        rng.shuffle(&mut parts);
        // Losing little, and losing much, are where faults hide.
        let kept = [parts.len().saturating_sub(1), 1, rng.usize(..=parts.len())][rng.usize(..3)];
        parts.iter().take(kept).for_each(|step| step.apply(&mut bytes));
        bytes
    }

    fn take(&self, step: Step, perform: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut tape = self.tape();
        let now = tape.steps.len();
        if let Some((_, errno)) = tape.fails_once.take_if(|(count, _)| now >= *count) {
            if matches!(step, Step::Flush(_)) {
                tape.lost = tape.flushed_by(now)..now;
            }
            return Err(io::Error::from_raw_os_error(errno));
        }
        if let Some((_, errno)) = tape.fails_after.filter(|(count, _)| now >= *count) {
            return Err(io::Error::from_raw_os_error(errno));
        }
        perform().map(|()| tape.steps.push(step))
    }
}

pub(super) fn device_for(file: &Arc<File>) -> Option<Arc<dyn Device>> {
    let recorder = ACTIVE.with_borrow(Clone::clone)?;
    Some(Arc::new(Recorded { file: file.clone(), recorder }))
}

#[derive(Debug)]
struct Recorded {
    file: Arc<File>,
    recorder: Recorder,
}

impl Device for Recorded {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn resize(&self, len: u64) -> io::Result<()> {
        self.recorder.take(Step::Resize(len as usize), || self.file.resize(len))
    }

    fn read_up_to(&self, offset: u64, out: &mut [u8]) -> io::Result<usize> {
        self.file.read_up_to(offset, out)
    }

    fn store(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.recorder.take(Step::Write(offset as usize, data.to_vec()), || self.file.store(offset, data))
    }

    fn flush_data(&self) -> io::Result<()> {
        let (covered, flush_time) = (self.recorder.now(), { self.recorder.tape().flush_time });
        std::thread::sleep(flush_time.mul_f64(fastrand::f64()));
        self.recorder.take(Step::Flush(covered), || Ok(()))
    }

    fn lock_bytes(&self, request: LockRequest, bytes: Range<u64>) -> io::Result<bool> {
        let refusal = self.recorder.tape().refuses_locks;
        refusal.map_or_else(
            || self.file.lock_bytes(request, bytes),
            |errno| Err(io::Error::from_raw_os_error(errno)),
        )
    }
}
