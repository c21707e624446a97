//! Moving many keys at once: export, import, and copying to and from a server.

pub mod append_only;
mod export;
mod import;
mod scratch;
pub mod server;
mod tally;
mod unsorted;

pub use export::{Export, Selection};
pub use import::{Loader, Loading, OnExisting};
pub use scratch::in_scratch;
pub use tally::Tally;

/// The two kinds of file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    JsonLines,
    Rdb,
}
