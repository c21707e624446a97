//! Looking at keys. What has expired is hidden here, whether or not it has been swept.

use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_128;

use super::manifest::{Manifest, Space};
use super::record::{Kind, Record, deadline_key};
use super::{DbIndex, Millis};
use crate::error::{Error, Result};
use crate::store::btree::budget::WorkOrder;
use crate::store::btree::buffer::Buffer;
use crate::store::btree::cursor::{Cursor, Direction};
use crate::store::btree::tree::Tree;
use crate::store::file::disk::EVERY_ROW;

pub struct Reader<'t> {
    pub(in crate::store) buffer: Buffer<'t>,
    pub(in crate::store) manifest: Manifest,
    pub(super) path: &'t Path,
    pub(super) selected: DbIndex,
    pub(super) now_micros: i64,
    pub(super) now: Millis,
    pub(super) rng: Rng,
}

/// Differs whenever a key's value or deadline does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint(Option<u128>);

impl<'t> Reader<'t> {
    /// The time that deadlines are judged by. It is [`Self::time_of_day`], unless expiry is suspended.
    pub fn now(&self) -> Millis {
        self.now
    }

    /// The wall clock, as read once when the transaction began. Lifetimes and streams' times count from it.
    pub fn time_of_day(&self) -> Millis {
        self.now_micros / 1000
    }

    /// Lets nothing expire in this transaction, for replaying commands that ran long ago.
    pub fn suspend_expiry(&mut self) {
        self.now = 0;
    }

    pub fn now_micros(&self) -> i64 {
        self.now_micros
    }

    pub fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    pub fn path(&self) -> &Path {
        self.path
    }

    /// How much of the file holds data. Reads all of it, and leaves out the write buffer.
    pub fn live_bytes(&self) -> Result<u64> {
        let mut sum = 0;
        self.buffer.pager.disk.scan(EVERY_ROW, true, |row, len| {
            sum += (size_of_val(&row) + len) as u64;
            true
        })?;
        Ok(sum)
    }

    /// The format that the file is in now.
    pub fn format_version(&self) -> u32 {
        self.buffer.pager.disk.format_version()
    }

    /// Whether this transaction keeps another writer waiting.
    pub fn has_queue(&self) -> Result<bool> {
        self.buffer.pager.disk.has_queue()
    }

    /// A hint, which changes only speed and memory.
    pub fn expect(&mut self, order: WorkOrder) {
        self.buffer.pager.budget.expect(order);
    }

    pub fn selected(&self) -> DbIndex {
        self.selected
    }

    pub fn select(&mut self, db: DbIndex) {
        self.selected = db;
    }

    pub(in crate::store) fn space(&self) -> Space {
        self.manifest.spaces[self.selected.number()]
    }

    /// The key's record, of any type.
    #[inline(always)]
    pub fn get(&mut self, key: &[u8]) -> Result<Option<Record<&[u8]>>> {
        let (now, keys) = (self.now(), &self.manifest.spaces[self.selected.number()].keys);
        let Some(encoded) = self.buffer.get(keys, key)? else {
            return Ok(None);
        };
        let record = Record::decode(encoded)?;
        Ok(if record.is_live(now) { Some(record) } else { None })
    }

    /// The key's record, or WRONGTYPE.
    #[inline(always)]
    pub fn get_as(&mut self, key: &[u8], kind: Kind) -> Result<Option<Record<&[u8]>>> {
        match self.get(key)? {
            Some(record) if record.kind != kind => Err(Error::WRONG_TYPE),
            record => Ok(record),
        }
    }

    pub fn exists(&mut self, key: &[u8]) -> Result<bool> {
        Ok(self.get(key)?.is_some())
    }

    pub fn fingerprint(&mut self, key: &[u8]) -> Result<Fingerprint> {
        let mut encoded = Vec::new();
        // A record holds its trees' stamps, so it changes whenever they do.
        Ok(Fingerprint(self.get(key)?.map(|record| {
            record.encode(&mut encoded);
            xxh3_128(&encoded)
        })))
    }

    /// How many keys have expired and not been swept.
    pub fn expired_count(&mut self) -> Result<u64> {
        self.space().ends.rank(self, &deadline_key(self.now(), &[]))
    }

    pub fn key_count(&mut self) -> Result<u64> {
        Ok(self.space().keys.len().saturating_sub(self.expired_count()?))
    }

    /// How many keys will expire.
    pub fn expiring_count(&mut self) -> Result<u64> {
        Ok(self.space().ends.len() - self.expired_count()?)
    }

    /// Every key name in byte order, expired ones included: for turning names into positions.
    pub fn key_order(&self) -> Tree {
        self.space().keys
    }

    /// Walks the live keys at these positions of [`Self::key_order`].
    pub fn keys_at(&self, positions: Range<u64>) -> Keys {
        Keys(self.space().keys.cursor(positions, Direction::Forward))
    }

    /// Walks the live keys that start with `prefix`, in byte order.
    pub fn keys(&mut self, prefix: &[u8]) -> Result<Keys> {
        let positions = self.key_order().prefix_range(self, prefix)?;
        Ok(self.keys_at(positions))
    }

    pub fn random_key(&mut self) -> Result<Option<Vec<u8>>> {
        if self.key_count()? == 0 {
            return Ok(None);
        }
        let len = self.space().keys.len();
        let start = self.rng.u64(..len);
        for positions in [start..start + 1, start..len, 0..start] {
            if let Some((name, _)) = self.keys_at(positions).next(self)? {
                return Ok(Some(name.to_vec()));
            }
        }
        Ok(None)
    }
}

type NamedRecord<'a> = (&'a [u8], Record<&'a [u8]>);

/// A walk over live keys. No key of its database may be written while it lasts.
pub struct Keys(Cursor);

impl Keys {
    #[inline]
    pub fn next(&mut self, db: &mut Reader) -> Result<Option<NamedRecord<'_>>> {
        while self.0.advance(db)? {
            if Record::decode(self.0.current().1)?.is_live(db.now()) {
                let (name, record) = self.0.current();
                return Ok(Some((name, Record::decode(record)?)));
            }
        }
        Ok(None)
    }
}
