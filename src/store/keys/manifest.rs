//! What everything else hangs from: each database's trees, and the counters that all trees share.

use serde::{Deserialize, Serialize};

use super::record::from_msgpack;
use crate::error::Result;
use crate::limits::DATABASES;
use crate::store::btree::node::Stamp;
use crate::store::btree::tree::Tree;
use crate::store::file::disk::Disk;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Space {
    /// Key names to records.
    pub keys: Tree,
    /// The keys that will end, by when.
    pub ends: Tree,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub stamp: Stamp,
    pub next_id: u64,
    pub spaces: [Space; DATABASES],
}

impl Manifest {
    pub fn load(disk: &Disk) -> Result<Self> {
        match disk.manifest()? {
            Some(stored) => from_msgpack(&stored),
            // A random start tells a file from another that was made in its place.
            None => Ok(Self { stamp: fastrand::u16(..).into(), next_id: 1, spaces: Default::default() }),
        }
    }
}
