//! Data that starts in memory and moves to a temporary file when it grows.

pub mod sorter;
pub mod spool;
