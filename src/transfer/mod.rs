//! Data in and out: JSON Lines, Redis's RDB files and DUMP payloads, and servers.
//!
//! A value travels as a [`Head`] and then its [`Part`]s, so one of any size takes bounded memory.
//! `stored` takes values apart and `build` puts them together, checking them; the codecs in
//! [`jsonl`] and [`rdb`] stand between those and bytes. All of that sits below the commands.
//! Only [`server`] sits above the engine.

mod build;
mod export;
mod import;
pub mod jsonl;
mod model;
mod omissions;
pub mod rdb;
pub mod server;
mod stored;
mod unsorted;

pub use build::store_value;
pub use export::{Export, Selection};
pub use import::{Loader, Loading, Tally, in_scratch};
pub use model::{Head, Part, Sink};
pub use omissions::Omissions;

use crate::error::Result;
use crate::spool::Spool;

/// The two kinds of file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    JsonLines,
    Rdb,
}

/// Hands over all of a spool, in order.
pub fn each_block(spool: &Spool, mut take: impl FnMut(&[u8]) -> Result) -> Result {
    let mut reader = spool.reader();
    while let len @ 1.. = reader.remaining().min(256 << 10) {
        take(reader.next_bytes(len as usize)?)?;
    }
    Ok(())
}
