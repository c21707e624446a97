//! `rkv export`, `rkv import`, DUMP and RESTORE.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod dump;
mod files;
mod mutations;
mod peers;
mod sample;
mod servers;
