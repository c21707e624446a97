//! The file: opening and locking it, and storing numbered rows in it.
//!
//! Rows live in redb, and the latest changes to them in a small log in front of redb.
//! docs/file-format.md has the bytes, and the reason that each step of a commit is safe.

pub mod byte_lock;
pub mod create;
pub mod device;
pub mod disk;
pub mod file_status;
pub mod header;
pub mod locks;
mod log;
pub mod open;
pub mod paths;
pub mod patience;
#[cfg(test)]
pub mod recorder;
mod redb;
mod root_row;
pub mod turn;
mod upgrade;
pub mod waiters;

pub use self::redb::is_catching_panics;
