//! Values outside the file: JSON Lines, Redis's RDB files and DUMP payloads.
//!
//! A value travels as a [`Head`] and then its [`Part`]s, so one of any size takes bounded memory.
//! [`stored`] takes values apart and [`build`] puts them together, checking them. [`jsonl`] and
//! [`rdb`] stand between those and bytes.

pub mod build;
pub mod jsonl;
pub mod model;
pub mod omissions;
pub mod rdb;
pub mod stored;

pub use build::store_value;
pub use model::{Head, Part, Sink};
pub use omissions::Omissions;

use crate::error::Result;
use crate::spill::spool::Spool;

/// Hands over all of a spool, in order.
pub fn each_block(spool: &Spool, mut take: impl FnMut(&[u8]) -> Result) -> Result {
    let mut reader = spool.reader();
    while let len @ 1.. = reader.remaining().min(256 << 10) {
        take(reader.next_bytes(len as usize)?)?;
    }
    Ok(())
}
