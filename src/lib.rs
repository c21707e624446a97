//! Redis's data types and commands on one transactional file, with no server.
//!
//! This library exists for the `rkv` binary and its tests; its API is not stable. Each layer
//! uses only those below it: `cli`, `engine`, `commands`, `types`, `store`, then the rest.

pub mod cli;
pub mod commands;
pub mod engine;
pub mod error;
pub mod glob;
pub mod jobs;
pub mod limits;
pub mod number;
pub mod order;
pub mod progress;
pub mod quote;
pub mod remote;
pub mod reply;
pub mod signals;
pub mod sorter;
pub mod spool;
pub mod store;
pub mod transfer;
pub mod types;
pub mod upkeep;
