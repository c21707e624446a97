//! The file as redb sees it: with redb's own magic number, and with the log cut out.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::store::file::device::{Device, LockRequest};
use crate::store::file::header::{Header, MAGIC, PAGE_BYTES, REDB_HEADER_BYTES, REDB_MAGIC};

#[derive(Debug)]
pub struct RedbPart {
    file: Arc<dyn Device>,
    layout: Mutex<Layout>,
}

#[derive(Debug, Clone)]
struct Layout {
    log: Option<Range<u64>>,
    /// The length that redb has asked for, if that ends before the log. The file cannot be cut
    /// there, so to the next process it is as if the cut had been lost in a crash, which redb allows.
    short_len: Option<u64>,
}

impl Layout {
    /// Where the bytes that redb has at `offset` are in the file, and how many lie together there.
    fn locate(&self, offset: u64, len: usize) -> (u64, usize) {
        match &self.log {
            Some(log) if offset >= log.start => (offset.saturating_add(log.end - log.start), len),
            Some(log) => (offset, (log.start - offset).min(len as u64) as usize),
            None => (offset, len),
        }
    }
}

impl RedbPart {
    pub fn new(file: Arc<dyn Device>, log: Option<Range<u64>>) -> Self {
        Self { file, layout: Mutex::new(Layout { log, short_len: None }) }
    }

    /// For a new file, which has a log and nothing of redb's yet.
    pub fn empty(file: Arc<dyn Device>, log: Range<u64>) -> Self {
        Self { file, layout: Mutex::new(Layout { log: Some(log), short_len: Some(0) }) }
    }

    /// redb's length, if the log stands further on than that.
    pub fn short_len(&self) -> Option<u64> {
        self.layout().short_len
    }

    fn layout(&self) -> MutexGuard<'_, Layout> {
        self.layout.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// redb reads its header, under a lock, to choose a snapshot. The log's place is read with it,
    /// since the file may have been upgraded, or the log moved, after this process opened it.
    fn read_header(&self, out: &mut [u8]) -> io::Result<usize> {
        let header = Header::read_now(&*self.file).map_err(io::Error::other)?;
        let header = header.ok_or(io::ErrorKind::UnexpectedEof)?;
        out.copy_from_slice(&header.redb[..out.len()]);
        self.layout().log = header.log;
        Ok(out.len())
    }
}

impl Device for RedbPart {
    fn size(&self) -> io::Result<u64> {
        match self.layout().clone() {
            Layout { short_len: Some(len), .. } => Ok(len),
            Layout { log: Some(log), .. } => {
                self.file.size().map(|len| len.min(log.start) + len.saturating_sub(log.end))
            }
            Layout { log: None, .. } => self.file.size(),
        }
    }

    fn resize(&self, len: u64) -> io::Result<()> {
        let mut layout = self.layout();
        let Some(log) = layout.log.clone() else {
            return self.file.resize(len);
        };
        if let Some(short_len) = layout.short_len {
            self.file.erase(short_len.max(PAGE_BYTES)..len.min(log.start))?;
        }
        self.file.resize(log.end + len.saturating_sub(log.start))?;
        layout.short_len = (len < log.start).then_some(len);
        Ok(())
    }

    fn read_up_to(&self, offset: u64, out: &mut [u8]) -> io::Result<usize> {
        if offset == 0 && out.len() <= REDB_HEADER_BYTES {
            return self.read_header(out);
        }
        let (at, len) = self.layout().locate(offset, out.len());
        let (here, rest) = out.split_at_mut(len);
        match self.file.read_up_to(at, here)? {
            read if read < len || rest.is_empty() => Ok(read),
            _ => Ok(len + self.read_up_to(offset + len as u64, rest)?),
        }
    }

    fn store(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        if let Some(rest) = data.strip_prefix(&REDB_MAGIC).filter(|_| offset == 0) {
            return self.file.store(0, &[&MAGIC, rest].concat());
        }
        let (at, len) = self.layout().locate(offset, data.len());
        let (here, rest) = data.split_at(len);
        self.file.store(at, here)?;
        if rest.is_empty() { Ok(()) } else { self.store(offset + len as u64, rest) }
    }

    fn flush_data(&self) -> io::Result<()> {
        self.file.flush_data()
    }

    fn lock_bytes(&self, request: LockRequest, bytes: Range<u64>) -> io::Result<bool> {
        self.file.lock_bytes(request, bytes)
    }
}
