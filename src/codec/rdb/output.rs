//! Writes lengths and strings.

use super::{CRC, prefix};
use crate::codec::each_block;
use crate::error::Result;
use crate::spill::spool::Spool;
use crate::text::number::parse_int;

#[derive(Debug, Default)]
pub struct Output {
    pub spool: Spool,
}

/// A length that [`Output::fill`] has yet to supply.
#[must_use]
pub struct Blank(u64);

impl Output {
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> Result {
        self.spool.push(bytes)
    }

    pub fn millis(&mut self, moment: i64) -> Result {
        self.raw(&moment.to_le_bytes())
    }

    fn prefixed(&mut self, prefix: u8, bytes: &[u8]) -> Result {
        self.raw(&[prefix])?;
        self.raw(bytes)
    }

    #[inline]
    pub fn length(&mut self, len: u64) -> Result {
        match len {
            0..0x40 => self.raw(&[len as u8]),
            0x40..0x4000 => self.raw(&(len as u16 | 0x4000).to_be_bytes()),
            0x4000..0x1_0000_0000 => self.prefixed(prefix::LENGTH_32, &(len as u32).to_be_bytes()),
            _ => self.prefixed(prefix::LENGTH_64, &len.to_be_bytes()),
        }
    }

    pub fn blank_length(&mut self) -> Result<Blank> {
        self.prefixed(prefix::LENGTH_64, &[0; 8])?;
        Ok(Blank(self.spool.len() - 8))
    }

    pub fn fill(&mut self, blank: Blank, len: u64) -> Result {
        self.spool.patch(blank.0, &len.to_be_bytes())
    }

    #[inline]
    pub fn string(&mut self, bytes: &[u8]) -> Result {
        match parse_int(bytes) {
            Some(number @ -0x80..0x80) => self.prefixed(prefix::INT_8, &number.to_le_bytes()[..1]),
            Some(number @ -0x8000..0x8000) => self.prefixed(prefix::INT_16, &number.to_le_bytes()[..2]),
            Some(number @ -0x8000_0000..0x8000_0000) => {
                self.prefixed(prefix::INT_32, &number.to_le_bytes()[..4])
            }
            _ => self.length(bytes.len() as u64).and_then(|()| self.raw(bytes)),
        }
    }

    /// One block of a compressed string. LZF refers only to what is just behind it, so blocks that
    /// were compressed apart read as one.
    pub fn lzf_block(&mut self, block: &[u8]) -> Result {
        const LONGEST_LITERAL: usize = 32;
        match lzf::compress(block) {
            Ok(packed) => self.raw(&packed),
            Err(_) => {
                block.chunks(LONGEST_LITERAL).try_for_each(|run| self.prefixed(run.len() as u8 - 1, run))
            }
        }
    }

    /// Ends the output with the checksum of all of it.
    pub fn sealed(mut self) -> Result<Spool> {
        let mut digest = CRC.digest();
        each_block(&self.spool, |block| {
            digest.update(block);
            Ok(())
        })?;
        self.raw(&digest.finalize().to_le_bytes())?;
        Ok(self.spool)
    }
}
