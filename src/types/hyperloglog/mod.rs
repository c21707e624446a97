//! HyperLogLogs: strings in Redis's layout, so that GET and SET move them between the two.
//!
//! A header of 16 bytes holds `HYLL`, the encoding (0 dense, 1 sparse), three unused bytes and a
//! cached count: 8 bytes, little-endian, whose highest bit marks it as stale. 16,384 registers
//! follow. rkv trusts a cached count and marks it stale on a change, but never stores one.

mod dense;
mod estimate;
mod hash;
mod sparse;

use std::cell::RefCell;

pub use estimate::estimate;

use self::estimate::{estimate_by_tally, tally};
use self::sparse::Raised;
use super::Value;
use super::string::Str;
use crate::error::{Error, Result};
use crate::store::{Reader, Writer};

const INDEX_BITS: u32 = 14;
pub const REGISTERS: usize = 1 << INDEX_BITS;
/// Each register's value: the highest rank among the items that were hashed to it.
pub type Registers = [u8; REGISTERS];

const HEADER_BYTES: usize = 16;
const MAGIC: &[u8] = b"HYLL";
const ENCODING_AT: usize = 4;
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
const STALE_AT: usize = HEADER_BYTES - 1;
const STALE: u8 = 0x80;
/// No registers set, and no cached count.
const EMPTY: &[u8] = b"HYLL\x01\0\0\0\0\0\0\0\0\0\0\x80\x7f\xff";

const CORRUPT: Error = Error::fixed("INVALIDOBJ Corrupted HLL object detected");

thread_local! {
    /// The dense body that was counted last. Redis stores the count, which here would make a read write.
    static LAST_COUNTED: RefCell<(Vec<u8>, u64)> = RefCell::default();
}

#[derive(Debug)]
pub struct HyperLogLog {
    string: Str,
    header: [u8; HEADER_BYTES],
    /// What is to follow the header, if the string is to be replaced when saved. That is how a
    /// sparse value changes, since it may prove corrupt halfway. A dense one changes in place.
    draft: Option<Vec<u8>>,
}

impl Default for HyperLogLog {
    fn default() -> Self {
        let header = std::array::from_fn(|at| EMPTY[at]);
        Self { string: Str::default(), header, draft: Some(EMPTY[HEADER_BYTES..].to_vec()) }
    }
}

impl HyperLogLog {
    #[inline]
    pub fn open(db: &mut Reader, key: &[u8]) -> Result<Option<Self>> {
        let Some(string) = Str::open(db, key)? else {
            return Ok(None);
        };
        let mut header = [0; HEADER_BYTES];
        string.read_into(db, 0, &mut header)?;
        let fits = match (header[ENCODING_AT], string.len().checked_sub(HEADER_BYTES as u64)) {
            (DENSE, Some(len)) => len == dense::BYTES as u64,
            (SPARSE, Some(_)) => true,
            _ => false,
        };
        if !fits || !header.starts_with(MAGIC) {
            return Err(Error::fixed("WRONGTYPE Key is not a valid HyperLogLog string value."));
        }
        Ok(Some(Self { string, header, draft: None }))
    }

    /// Stores the value after a change.
    pub fn save(mut self, db: &mut Writer, key: &[u8]) -> Result {
        let was_fresh = self.header[STALE_AT] & STALE == 0;
        self.header[STALE_AT] |= STALE;
        if let Some(body) = &self.draft {
            let deadline = std::mem::take(&mut self.string).deadline;
            self.string.deadline = deadline;
            self.string.write(db, HEADER_BYTES as u64, body)?;
        }
        if was_fresh || self.draft.is_some() {
            self.string.write(db, 0, &self.header)?;
        }
        self.string.save(db, key)
    }

    pub fn is_dense(&self) -> bool {
        self.header[ENCODING_AT] == DENSE
    }

    /// Says whether that changed a register.
    #[inline]
    pub fn add(&mut self, db: &mut Writer, item: &[u8]) -> Result<bool> {
        let (index, rank) = hash::register_and_rank(item);
        self.raise(db, index, rank)
    }

    pub fn count(&self, db: &mut Reader) -> Result<u64> {
        if self.header[STALE_AT] & STALE == 0 {
            return Ok(u64::from_le_bytes(std::array::from_fn(|at| self.header[8 + at])));
        }
        let body = self.body(db)?;
        if !self.is_dense() {
            return Ok(estimate_by_tally(&sparse::tally(&body)?));
        }
        Ok(LAST_COUNTED.with_borrow_mut(|(last, count)| {
            if *last != body {
                *count = estimate_by_tally(&tally(dense::unpack(&body)));
                *last = body;
            }
            *count
        }))
    }

    /// Raises each of `union` to at least this value's register.
    pub fn merge_into(&self, db: &mut Reader, union: &mut Registers) -> Result {
        let body = self.body(db)?;
        if !self.is_dense() {
            return sparse::merge_into(&body, union);
        }
        dense::merge_into(&body, union);
        Ok(())
    }

    /// Takes on these registers, of which none may be lower than its own.
    pub fn raise_all(&mut self, db: &mut Writer, registers: &Registers, as_dense: bool) -> Result {
        if as_dense {
            self.become_dense(registers);
            return Ok(());
        }
        // Most are zero, so they are passed over a block at a time.
        let blocks = registers.as_chunks::<32>().0.iter().zip((0..).step_by(32));
        let all = blocks
            .filter(|(block, _)| **block != [0; _])
            .flat_map(|(block, first)| block.iter().zip(first..));
        all.filter(|(rank, _)| **rank > 0)
            .try_for_each(|(&rank, index)| self.raise(db, index, rank).map(drop))
    }

    fn body(&self, db: &mut Reader) -> Result<Vec<u8>> {
        self.draft.clone().map_or_else(|| self.stored_body(db), Ok)
    }

    fn stored_body(&self, db: &mut Reader) -> Result<Vec<u8>> {
        let len = (self.string.len() as usize).saturating_sub(HEADER_BYTES);
        // No encoding takes more than two bytes a register.
        if len > 2 * REGISTERS {
            return Err(CORRUPT);
        }
        let mut body = vec![0; len];
        self.string.read_into(db, HEADER_BYTES as u64, &mut body)?;
        Ok(body)
    }

    fn become_dense(&mut self, registers: &Registers) {
        self.header[ENCODING_AT] = DENSE;
        self.draft = Some(dense::pack(registers));
    }

    #[inline]
    fn raise(&mut self, db: &mut Writer, index: usize, rank: u8) -> Result<bool> {
        if !self.is_dense() {
            return self.raise_sparse(db, index, rank);
        }
        let span = dense::span(index);
        if let Some(body) = &mut self.draft {
            return Ok(dense::raise(&mut body[span], index, rank));
        }
        let (offset, bytes) = ((HEADER_BYTES + span.start) as u64, &mut [0; 2][..span.len()]);
        self.string.read_into(db, offset, bytes)?;
        let has_changed = dense::raise(bytes, index, rank);
        if has_changed {
            self.string.write(db, offset, bytes)?;
        }
        Ok(has_changed)
    }

    fn raise_sparse(&mut self, db: &mut Writer, index: usize, rank: u8) -> Result<bool> {
        let body = match &mut self.draft {
            Some(body) => body,
            None => {
                let body = self.stored_body(db)?;
                self.draft.insert(body)
            }
        };
        let raised = sparse::raise(body, index, rank)?;
        if raised == Raised::NoRoom {
            let mut registers = [0; REGISTERS];
            sparse::merge_into(body, &mut registers)?;
            registers[index] = registers[index].max(rank);
            self.become_dense(&registers);
        }
        Ok(raised != Raised::AlreadyAsHigh)
    }
}
