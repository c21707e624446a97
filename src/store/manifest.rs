//! The row that everything else hangs from: the format version and each database's trees.

use serde::{Deserialize, Serialize};

use super::disk::Disk;
use super::node::{Address, Stamp};
use super::record::{from_msgpack, to_msgpack};
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::limits::DATABASES;

pub const FORMAT_VERSION: u32 = 1;

const ADDRESS: Address = Address { tree: 0, node: 0 };

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Space {
    /// Key names to records.
    pub keys: Tree,
    /// The keys that will end, by when.
    pub ends: Tree,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub stamp: Stamp,
    pub next_id: u64,
    pub spaces: [Space; DATABASES],
}

impl Manifest {
    pub fn new() -> Self {
        // A random start tells a file from another that was made in its place.
        Self { stamp: fastrand::u16(..).into(), next_id: 1, spaces: Default::default() }
    }

    pub fn load(disk: &Disk) -> Result<Self> {
        let row = disk.get(ADDRESS.row())?.ok_or_else(|| Error::damaged("its manifest is missing"))?;
        let sound = row.value().split_first_chunk().filter(|(sum, body)| **sum == ADDRESS.checksum(body));
        let (version, body) = sound
            .and_then(|(_, body)| body.split_first_chunk())
            .ok_or_else(|| Error::damaged("its manifest fails its checksum"))?;
        match u32::from_le_bytes(*version) {
            FORMAT_VERSION => from_msgpack(body),
            other => Err(Error::unusable(format_args!(
                "it is in format {other}, and this rkv reads format {FORMAT_VERSION}; upgrade rkv"
            ))),
        }
    }

    pub fn store(&self, disk: &mut Disk) -> Result {
        let body = [&FORMAT_VERSION.to_le_bytes()[..], &to_msgpack(self)?].concat();
        let row = [&ADDRESS.checksum(&body)[..], &body].concat();
        disk.table()?.insert(ADDRESS.row(), row.as_slice())?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Database, Intent};

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::new(folder.path().join("db"));
        let loaded = database.transact(Intent::Write, |db| {
            let body = 2u32.to_le_bytes();
            let row = [ADDRESS.checksum(&body), body].concat();
            db.forest.pager.disk.table()?.insert(ADDRESS.row(), row.as_slice())?;
            Manifest::load(&db.forest.pager.disk)
        });
        assert!(loaded.unwrap_err().to_string().contains("it is in format 2"));
    }
}
