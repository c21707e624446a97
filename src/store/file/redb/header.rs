//! The start of a redb file, as redb's design document lays it out.

use crate::store::file::header::{PAGE_BYTES, REDB_HEADER_BYTES, REDB_MAGIC};

const FLAGS: usize = REDB_MAGIC.len();
const PRIMARY: u8 = 1;
const RECOVERY_REQUIRED: u8 = 2;
const PRIMARY_UNFLUSHED: u8 = 8;

const SLOT_BYTES: usize = 128;

/// The `N` bytes at `offset`, if there are that many.
pub fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

pub fn field_u32(bytes: &[u8], offset: usize) -> Option<u32> {
    field(bytes, offset).map(u32::from_le_bytes)
}

#[derive(Debug, Clone, Copy)]
pub struct RedbHeader(pub [u8; REDB_HEADER_BYTES]);

/// One of the header's two commits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Commit<'h>(&'h [u8]);

/// Where a page is, and what it must hash to.
#[derive(Debug, Clone, Copy)]
pub struct Pointer {
    pub number: u64,
    pub checksum: u128,
}

impl Pointer {
    pub fn at(bytes: &[u8], number: usize, checksum: usize) -> Option<Self> {
        Some(Self {
            number: u64::from_le_bytes(field(bytes, number)?),
            checksum: u128::from_le_bytes(field(bytes, checksum)?),
        })
    }

    /// A page is a power of two times [`PAGE_BYTES`] long.
    pub fn order(self) -> u64 {
        self.number >> 59
    }
}

impl RedbHeader {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        field(bytes, 0).map(Self)
    }

    /// The latest commit.
    pub fn primary(&self) -> Commit<'_> {
        self.slot(self.0[FLAGS] & PRIMARY != 0)
    }

    /// The commit that readers are served: the one before the latest, until that is on disk.
    pub fn published(&self) -> Commit<'_> {
        self.slot((self.0[FLAGS] & PRIMARY != 0) != self.is_unflushed())
    }

    /// The commit before the latest.
    pub fn secondary(&self) -> Commit<'_> {
        self.slot(self.0[FLAGS] & PRIMARY == 0)
    }

    /// Whether the last writer closed the file properly.
    pub fn is_clean(&self) -> bool {
        self.0[FLAGS] & (RECOVERY_REQUIRED | PRIMARY_UNFLUSHED) == 0
    }

    fn slot(&self, second: bool) -> Commit<'_> {
        Commit(&self.0[64 + usize::from(second) * SLOT_BYTES..][..SLOT_BYTES])
    }

    fn is_unflushed(&self) -> bool {
        self.0[FLAGS] & PRIMARY_UNFLUSHED != 0
    }

    /// Where in the file a page starts.
    pub fn offset(&self, page: Pointer) -> Option<u64> {
        const TWENTY_BITS: u64 = (1 << 20) - 1;
        let (header_pages, data_pages) = (field_u32(&self.0, 16)?, field_u32(&self.0, 20)?);
        let region = (page.number >> 20) & TWENTY_BITS;
        let index = (page.number & (TWENTY_BITS >> page.order())) << page.order();
        let region_pages = u64::from(header_pages) + u64::from(data_pages);
        (1 + region * region_pages + u64::from(header_pages) + index).checked_mul(PAGE_BYTES)
    }
}

impl Commit<'_> {
    pub fn id(self) -> u64 {
        field(self.0, 104).map_or(0, u64::from_le_bytes)
    }

    /// The roots of the two lists of tables, each with whether it is redb's own or the user's.
    pub fn roots(self) -> impl Iterator<Item = (Pointer, bool)> {
        let present = [(1, 8, false), (2, 40, true)].into_iter().filter(move |&(flag, ..)| self.0[flag] != 0);
        present.filter_map(move |(_, root, is_own)| Some((Pointer::at(self.0, root, root + 8)?, is_own)))
    }
}
