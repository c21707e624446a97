//! `rkv export`, `rkv import`, DUMP and RESTORE.

#[path = "../support/mod.rs"]
mod support;

mod append_only;
mod append_only_peers;
mod bad_input;
mod choosing;
mod dump;
mod files;
mod mutations;
mod peers;
mod sample;
mod servers;
