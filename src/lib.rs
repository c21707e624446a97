//! Redis's data types and commands on one transactional file, with no server.
//!
//! This library exists for the `rkv` binary and its tests; its API is not stable.
//! docs/architecture.md describes the layers.

pub mod cli;
pub mod codec;
pub mod commands;
pub mod engine;
pub mod error;
mod jobs;
mod limits;
pub mod remote;
pub mod reply;
mod spill;
pub mod store;
pub mod sys;
pub mod text;
pub mod transfer;
pub mod types;
