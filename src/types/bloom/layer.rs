//! One layer of a Bloom filter: its size, and where an item's bits are in it.

use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use crate::error::{Error, Result};
use crate::store::{Reader, Tree, Writer};
use crate::types::chunks::CHUNK_BYTES;

const PROBES_PER_BLOCK: u32 = 16;
/// Enough for the smallest error rate that a double holds. It also bounds the number of layers.
const MAX_HASHES: u32 = 1100;
/// Keeps a tiny layer, whose share of set bits varies most, within its error rate.
const SPARE_BYTES: u64 = 16;

pub fn malformed_block() -> Error {
    Error::damaged("a Bloom filter's block is malformed")
}

pub struct Digest([u8; 16]);

impl Digest {
    pub fn of(item: &[u8]) -> Self {
        Self(xxh3_128(item).to_le_bytes())
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Layer {
    pub index: u32,
    /// The capacity of this layer and those before it.
    pub capacity_so_far: u64,
    capacity: u64,
    hashes: u32,
    first_block: u32,
    end_block: u32,
    block_bytes: usize,
}

impl Layer {
    pub fn first(capacity: u64, hashes: u32) -> Option<Self> {
        Self::default().followed_by(0, capacity, hashes)
    }

    pub fn next(&self, expansion: u64) -> Option<Self> {
        self.followed_by(self.index + 1, self.capacity.checked_mul(expansion)?, self.hashes + 1)
    }

    /// `None` if the layer would be empty, or beyond what the format can number.
    fn followed_by(&self, index: u32, capacity: u64, hashes: u32) -> Option<Self> {
        if capacity == 0 || !(1..=MAX_HASHES).contains(&hashes) {
            return None;
        }
        let bytes = capacity.checked_mul(3 * u64::from(hashes))?.div_ceil(16) + SPARE_BYTES;
        let blocks = bytes.div_ceil(CHUNK_BYTES);
        Some(Self {
            index,
            capacity_so_far: self.capacity_so_far + capacity,
            capacity,
            hashes,
            first_block: self.end_block,
            end_block: self.end_block.checked_add(blocks.try_into().ok()?)?,
            block_bytes: bytes.div_ceil(blocks) as usize,
        })
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.end_block - self.first_block) * self.block_bytes as u64
    }

    pub fn has_block(&self, number: u32, len: usize) -> bool {
        (self.first_block..self.end_block).contains(&number) && len == self.block_bytes
    }

    pub fn holds(&self, db: &mut Reader, blocks: &Tree, digest: &Digest) -> Result<bool> {
        for (key, mut bits) in self.probes(digest) {
            let block = self.block(db, blocks, &key)?;
            if !block.is_some_and(|block| bits.all(|(byte, mask)| block[byte] & mask != 0)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn insert(&self, db: &mut Writer, blocks: &mut Tree, digest: &Digest) -> Result {
        for (key, bits) in self.probes(digest) {
            match self.block(db, blocks, &key)? {
                Some(block) if bits.clone().all(|(byte, mask)| block[byte] & mask != 0) => continue,
                Some(_) => {}
                None => _ = blocks.put(db, &key, &[0; CHUNK_BYTES as usize][..self.block_bytes])?,
            }
            blocks.update(db, &key, |block| bits.for_each(|(byte, mask)| block[byte] |= mask))?;
        }
        Ok(())
    }

    fn block<'d>(&self, db: &'d mut Reader, blocks: &Tree, key: &[u8]) -> Result<Option<&'d [u8]>> {
        match blocks.get(db, key)? {
            Some(block) if block.len() != self.block_bytes => Err(malformed_block()),
            block => Ok(block),
        }
    }

    /// The key of each block that the item has bits in, with each bit's byte and mask.
    fn probes(
        &self,
        digest: &Digest,
    ) -> impl Iterator<Item = ([u8; 4], impl Iterator<Item = (usize, u8)> + Clone)> {
        let pick = move |draw: u32, choices: u32| {
            let hash = xxh3_64_with_seed(&digest.0, u64::from(self.index) << 32 | u64::from(draw));
            ((u128::from(hash) * u128::from(choices)) >> 64) as u32
        };
        (0..self.hashes).step_by(PROBES_PER_BLOCK as usize).map(move |first| {
            let number = self.first_block + pick(2 * first, self.end_block - self.first_block);
            let bits = (first..self.hashes.min(first + PROBES_PER_BLOCK))
                .map(move |probe| pick(2 * probe + 1, 8 * self.block_bytes as u32))
                .map(|bit| (bit as usize / 8, 1 << (bit % 8)));
            (number.to_be_bytes(), bits)
        })
    }
}
