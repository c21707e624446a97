//! Reads lengths and strings. Memory is taken as bytes arrive, never for a stated length alone.

use std::io::BufRead;

use crc::{Digest, Table};

use super::{CRC, malformed, prefix, signed};
use crate::error::{Error, Result};
use crate::limits::COMMAND_BYTES;

/// Three bytes of LZF stand for at most 264.
const LZF_RATIO: u64 = 88;

pub struct Input<'s> {
    source: &'s mut dyn BufRead,
    pub position: u64,
    /// The id of the latest module value, which says what it holds and then how to read it.
    pub module: u64,
    digest: Digest<'static, u64, Table<16>>,
}

impl<'s> Input<'s> {
    pub fn new(source: &'s mut dyn BufRead) -> Self {
        Self { source, position: 0, module: 0, digest: CRC.digest() }
    }

    /// The checksum of all that has been read.
    pub fn checksum(&self) -> u64 {
        self.digest.clone().finalize()
    }

    pub fn is_done(&mut self) -> Result<bool> {
        Ok(self.source.fill_buf().map_err(Error::usage)?.is_empty())
    }

    /// Hands over the next `len` bytes as they come.
    #[inline]
    fn pieces(&mut self, mut len: u64, mut take: impl FnMut(&[u8]) -> Result) -> Result {
        while len > 0 {
            let buffered = self.source.fill_buf().map_err(Error::usage)?;
            let piece = &buffered[..len.min(buffered.len() as u64) as usize];
            let piece_len = piece.len();
            if piece_len == 0 {
                return Err(Error::usage("the input is cut off"));
            }
            self.digest.update(piece);
            take(piece)?;
            self.source.consume(piece_len);
            self.position += piece_len as u64;
            len -= piece_len as u64;
        }
        Ok(())
    }

    pub fn skip(&mut self, len: u64) -> Result {
        self.pieces(len, |_| Ok(()))
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (mut array, mut filled) = ([0; N], 0);
        self.pieces(N as u64, |piece| {
            array[filled..][..piece.len()].copy_from_slice(piece);
            filled += piece.len();
            Ok(())
        })?;
        Ok(array)
    }

    pub fn bytes(&mut self, len: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.pieces(len, gather(&mut bytes))?;
        Ok(bytes)
    }

    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    pub fn millis(&mut self) -> Result<i64> {
        self.array().map(i64::from_le_bytes)
    }

    pub fn length(&mut self) -> Result<u64> {
        let first = self.byte()?;
        self.length_from(first)
    }

    pub fn skip_lengths(&mut self, count: u64) -> Result {
        (0..count).try_for_each(|_| self.length().map(drop))
    }

    fn length_from(&mut self, first: u8) -> Result<u64> {
        Ok(match first {
            0..0x40 => first.into(),
            0x40..0x80 => u16::from_be_bytes([first & 0x3f, self.byte()?]).into(),
            prefix::LENGTH_32 => u32::from_be_bytes(self.array()?).into(),
            prefix::LENGTH_64 => u64::from_be_bytes(self.array()?),
            _ => return Err(malformed("a length")),
        })
    }

    /// Hands over a string in at least one piece.
    pub fn string_in_pieces(&mut self, mut take: impl FnMut(&[u8]) -> Result) -> Result {
        let number = match self.byte()? {
            prefix::INT_8 => signed(&self.array::<1>()?),
            prefix::INT_16 => signed(&self.array::<2>()?),
            prefix::INT_32 => signed(&self.array::<4>()?),
            prefix::LZF => return take(&self.decompress()?),
            first => {
                return match within_limit(self.length_from(first)?)? {
                    0 => take(&[]),
                    len => self.pieces(len, take),
                };
            }
        };
        take(itoa::Buffer::new().format(number).as_bytes())
    }

    /// Reads a string into `buffer`, in place of what that held.
    pub fn string<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        buffer.clear();
        self.string_in_pieces(gather(buffer))?;
        Ok(buffer)
    }

    pub fn skip_string(&mut self) -> Result {
        self.string_in_pieces(|_| Ok(()))
    }

    fn decompress(&mut self) -> Result<Vec<u8>> {
        let (packed_len, len) = (within_limit(self.length()?)?, within_limit(self.length()?)?);
        let packed = self.bytes(packed_len)?;
        let plain = (len <= packed_len * LZF_RATIO).then(|| lzf::decompress(&packed, len as usize).ok());
        plain
            .flatten()
            .filter(|plain| plain.len() as u64 == len)
            .ok_or_else(|| malformed("a compressed string"))
    }
}

fn gather(buffer: &mut Vec<u8>) -> impl FnMut(&[u8]) -> Result {
    |piece| {
        buffer.extend_from_slice(piece);
        Ok(())
    }
}

/// A string here may be a listpack of several elements, so the limit is above theirs.
fn within_limit(len: u64) -> Result<u64> {
    match len > COMMAND_BYTES as u64 {
        true => Err(Error::usage(format_args!("a string of {len} bytes is past the limit"))),
        false => Ok(len),
    }
}
