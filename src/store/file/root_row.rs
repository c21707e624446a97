//! Row 0, which holds the manifest and says which generation of the log belongs to redb's rows.
//!
//! The generation goes up whenever redb commits, since redb then has all that the log held.

use xxhash_rust::xxh3::xxh3_64;

use super::header::{FORMAT_VERSION, newer_format};
use crate::error::{Error, Result};

pub const ROW: u128 = 0;

pub struct RootRow<'r> {
    pub generation: u64,
    pub manifest: &'r [u8],
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_le_bytes()
}

impl<'r> RootRow<'r> {
    pub fn decode(row: Option<&'r [u8]>) -> Result<Self> {
        let unsound = || Error::damaged("its manifest fails its checksum");
        let row = row.ok_or_else(|| Error::damaged("its manifest is missing"))?;
        let sound = row.split_first_chunk().filter(|(sum, body)| **sum == checksum(body));
        let (version, body) = sound.and_then(|(_, body)| body.split_first_chunk()).ok_or_else(unsound)?;
        match u32::from_le_bytes(*version) {
            1 => Ok(Self { generation: 0, manifest: body }),
            FORMAT_VERSION => {
                let (generation, manifest) = body.split_first_chunk().ok_or_else(unsound)?;
                Ok(Self { generation: u64::from_le_bytes(*generation), manifest })
            }
            other => Err(newer_format(other.into())),
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let body =
            [&FORMAT_VERSION.to_le_bytes()[..], &self.generation.to_le_bytes(), self.manifest].concat();
        [&checksum(&body)[..], &body].concat()
    }
}
