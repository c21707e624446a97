//! Moving many keys at once: export, import, and copying to and from a server.

mod export;
mod import;
pub mod server;
mod unsorted;

pub use export::{Export, Selection};
pub use import::{Loader, Loading, Tally, in_scratch};

/// The two kinds of file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    JsonLines,
    Rdb,
}
