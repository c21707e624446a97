//! Everything that knows redb.

mod backend;
mod erase;
mod errors;
mod header;
mod overlay;
mod pages;
mod part;
mod session;
mod snapshot;
mod table;

use redb::{Builder, ConcurrencyMode};

pub use self::erase::erase_unused_bytes;
pub use self::errors::is_catching_panics;
pub use self::header::RedbHeader;
pub use self::part::RedbPart;
pub use self::session::Session;
pub use self::snapshot::{open_snapshot, verify_pages};
pub use self::table::{StoredRow, Table};

/// rkv caches decoded nodes itself, so redb needs room only for its branch pages.
const CACHE_BYTES: usize = 8 << 20;

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}
