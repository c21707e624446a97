//! The file itself.

pub mod byte_lock;
pub mod waiters;
