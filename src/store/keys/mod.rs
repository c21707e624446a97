//! Transactions, and their view of the keys. A [`Reader`] can only look; a [`Writer`] can also change.

mod database;
pub mod manifest;
#[cfg(test)]
mod power_cut;
mod reader;
pub mod record;
pub mod rows;
#[cfg(test)]
mod tree_tests;
mod trees;
mod writer;

pub use database::{Clock, Database, Done, Intent};
pub use reader::{Fingerprint, Keys, Reader};
pub use writer::Writer;

use crate::limits::DATABASES;

/// A moment in Unix milliseconds.
pub type Millis = i64;

/// The number of one of a file's databases.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DbIndex(u8);

impl DbIndex {
    pub fn new(number: i64) -> Option<Self> {
        (0..DATABASES as i64).contains(&number).then_some(Self(number as u8))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..DATABASES as u8).map(Self)
    }

    pub fn number(self) -> usize {
        self.0.into()
    }
}

impl std::fmt::Display for DbIndex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
