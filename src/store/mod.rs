//! The file: opening and locking it, and the counted trees that hold everything in it.
//!
//! This is the only layer that knows redb. docs/file-format.md describes the bytes.

mod backend;
mod budget;
mod create;
mod cursor;
mod database;
mod deferred;
mod disk;
mod entries;
mod file;
mod file_status;
mod forest;
mod keyspace;
mod maintenance;
mod manifest;
mod node;
mod open;
mod overlay;
mod pager;
mod record;
mod rows;
mod salvage;
mod tree;

pub use budget::WorkOrder;
pub use cursor::{Cursor, Direction};
pub use database::{Clock, Database, Done, Intent};
pub use disk::is_catching_panics;
pub use entries::{Entries, Entry};
pub use file::{byte_lock, waiters};
pub use keyspace::{DbIndex, Fingerprint, Keys, Reader, Writer};
pub use maintenance::{Findings, Overwrite};
pub use manifest::FORMAT_VERSION;
pub use record::{Kind, Record, Trees, deadline_key, from_msgpack, split_deadline_key, to_msgpack};
pub use rows::Rows;
pub use salvage::Loss;
pub use tree::Tree;

/// A moment in Unix milliseconds.
pub type Millis = i64;
