//! The database file, in four layers. Each uses only those before it:
//! `file` stores numbered rows, `btree` makes counted trees of them, `keys` has transactions and
//! the keys, and `maintenance` checks and rebuilds a whole file.
//!
//! docs/file-format.md describes the bytes.

mod btree;
mod file;
mod keys;
mod maintenance;

pub use btree::budget::WorkOrder;
pub use btree::cursor::{Cursor, Direction};
pub use btree::entries::{Entries, Entry};
pub use btree::tree::Tree;
pub use file::{byte_lock, is_catching_panics, waiters};
pub use keys::record::{Kind, Record, Trees, deadline_key, from_msgpack, split_deadline_key, to_msgpack};
pub use keys::rows::Rows;
pub use keys::{Clock, Database, DbIndex, Done, Fingerprint, Intent, Keys, Millis, Reader, Writer};
pub use maintenance::{Backup, Findings, Loss, Overwrite, Sweeper};
