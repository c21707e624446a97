//! Bloom filters that grow by adding layers. All of this is part of the file format.
//!
//! **Record.** Its bytes are the [`Head`], a MessagePack array of four unsigned integers:
//! `[capacity, hashes, expansion, items]`. Its one tree holds the blocks, each under its number
//! as 4 big-endian bytes. A block that is not stored is all zeros. Bit `b` of a block is the bit
//! of value `1 << (b % 8)` in byte `b / 8`.
//!
//! **Layers.** Layer `i`, from 0, takes `c = capacity * expansion^i` items and sets
//! `k = hashes + i` bits for each. It needs `n = ceil(3 * c * k / 16) + 16` bytes, and has
//! `B = ceil(n / 1008)` blocks of `L = ceil(n / B)` bytes. Blocks are numbered from 0, layer after
//! layer. A filter has the fewest layers that take `items`, and at least one.
//!
//! **Hash.** `D` is the item's XXH3-128 with seed 0, as 16 little-endian bytes. In layer `i`,
//! `pick(j, m) = floor(XXH3-64(D, seed = i * 2^32 + j) * m / 2^64)`. Probe `p`, from 0 to `k - 1`,
//! is bit `pick(2 * p + 1, 8 * L)` of the layer's block `pick(2 * (p - p % 16), B)`. So sixteen
//! probes share a block, and an add usually changes just one.
//!
//! An item is present if all its probes are set in some layer. One that is not is added to the
//! last layer, or to a new one if that is full.
//!
//! **Error rate.** A full layer has under half of its bits set, so it errs less than once in `2^k`.
//! For a requested rate `e`, `hashes = ceil(-log2(e)) + 1`: the layers' rates halve from at most
//! `e / 2`, and add up to less than `e` however many there are.

mod layer;

use serde::{Deserialize, Serialize};

use self::layer::{Digest, Layer};
use super::Value;
use crate::error::{Error, Result};
use crate::store::{Cursor, Kind, Millis, Reader, Record, Tree, Writer, from_msgpack, to_msgpack};

pub const MAX_CAPACITY: u64 = 1 << 30;
pub const MAX_EXPANSION: u64 = 1 << 15;

const BAD_DATA: Error = Error::fixed("ERR the Bloom filter's data is not valid");

/// Everything about a filter but its bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// How many items the first layer takes.
    pub capacity: u64,
    /// How many bits an item sets in the first layer.
    pub hashes: u32,
    /// How many times as many items each further layer takes; 0 if the filter never grows.
    pub expansion: u64,
    /// How many items were new when they were added.
    pub items: u64,
}

impl Head {
    /// For an empty filter. `error_rate` is between 0 and 1.
    pub fn new(capacity: u64, error_rate: f64, expansion: u64) -> Self {
        Self { capacity, hashes: (1.0 - error_rate.log2()).ceil() as u32, expansion, items: 0 }
    }

    /// Every layer that the filter may come to have.
    fn layers(&self) -> impl Iterator<Item = Layer> + use<> {
        let expansion = self.expansion;
        std::iter::successors(Layer::first(self.capacity, self.hashes), move |layer| layer.next(expansion))
    }

    /// The last layer once there are this many items, if the filter can grow that far.
    fn layer_for(&self, items: u64) -> Option<Layer> {
        self.layers().find(|layer| items <= layer.capacity_so_far)
    }
}

/// What became of an item that was to be added.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Added {
    New,
    Known,
    NoRoom,
}

/// To take a filter apart, use [`Self::head`] and [`Self::blocks`]. To rebuild it, use
/// [`Self::new`], [`Self::restore_block`] for each block, then [`Value::save`].
#[derive(Debug)]
pub struct Bloom {
    pub deadline: Option<Millis>,
    head: Head,
    last: Layer,
    blocks: Tree,
}

impl Value for Bloom {
    const KIND: Kind = Kind::Bloom;

    fn from_record(record: &Record<&[u8]>, _: Millis) -> Result<Self> {
        let empty = Self::new(from_msgpack(record.bytes)?)
            .map_err(|_| Error::damaged("a Bloom filter's head is malformed"))?;
        Ok(Self { deadline: record.deadline, blocks: record.tree(0), ..empty })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        let head = to_msgpack(&self.head)?;
        db.put(
            key,
            &Record::new(Kind::Bloom, &head[..]).with_trees([self.blocks]).with_deadline(self.deadline),
        )
    }
}

impl Bloom {
    /// A filter with no bit set; a command error if no filter could have this head.
    pub fn new(head: Head) -> Result<Self> {
        let is_in_range = head.capacity <= MAX_CAPACITY && head.expansion <= MAX_EXPANSION;
        let last = head.layer_for(head.items).filter(|_| is_in_range).ok_or(BAD_DATA)?;
        Ok(Self { deadline: None, head, last, blocks: Tree::default() })
    }

    pub fn head(&self) -> Head {
        self.head
    }

    /// Walks the stored blocks, in order.
    pub fn blocks(&self) -> Blocks {
        Blocks(self.blocks.all())
    }

    /// A command error unless the filter has a block of this number and length.
    pub fn check_block(&self, number: u32, bytes: &[u8]) -> Result {
        if self.layers().any(|layer| layer.has_block(number, bytes.len())) { Ok(()) } else { Err(BAD_DATA) }
    }

    /// Stores a block that passes [`Self::check_block`].
    pub fn restore_block(&mut self, db: &mut Writer, number: u32, bytes: &[u8]) -> Result {
        self.check_block(number, bytes)?;
        self.blocks.put(db, &number.to_be_bytes(), bytes).map(drop)
    }

    pub fn layer_count(&self) -> u64 {
        u64::from(self.last.index) + 1
    }

    /// How many items fit before another layer is needed.
    pub fn total_capacity(&self) -> u64 {
        self.last.capacity_so_far
    }

    /// The size of all its blocks, stored or not.
    pub fn bytes(&self) -> u64 {
        self.layers().map(|layer| layer.bytes()).sum()
    }

    pub fn contains(&self, db: &mut Reader, item: &[u8]) -> Result<bool> {
        self.holds(db, &Digest::of(item))
    }

    pub fn add(&mut self, db: &mut Writer, item: &[u8]) -> Result<Added> {
        let digest = Digest::of(item);
        if self.holds(db, &digest)? {
            return Ok(Added::Known);
        }
        if self.head.items == self.total_capacity() {
            let Some(next) = self.last.next(self.head.expansion) else {
                return Ok(Added::NoRoom);
            };
            self.last = next;
        }
        self.last.insert(db, &mut self.blocks, &digest)?;
        self.head.items += 1;
        Ok(Added::New)
    }

    fn layers(&self) -> impl Iterator<Item = Layer> + use<> {
        self.head.layers().take(self.layer_count() as usize)
    }

    fn holds(&self, db: &mut Reader, digest: &Digest) -> Result<bool> {
        for layer in self.layers() {
            if layer.holds(db, &self.blocks, digest)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A walk over a filter's stored blocks.
pub struct Blocks(Cursor);

impl Blocks {
    pub fn remaining(&self) -> u64 {
        self.0.remaining()
    }

    /// The next block's number and bytes.
    pub fn next(&mut self, db: &mut Reader) -> Result<Option<(u32, &[u8])>> {
        let Some((key, block)) = self.0.next(db)? else {
            return Ok(None);
        };
        Ok(Some((u32::from_be_bytes(key.try_into().map_err(|_| layer::malformed_block())?), block)))
    }
}
