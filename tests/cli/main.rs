//! The binary as users run it.

#[path = "../support/mod.rs"]
mod support;

mod blocking;
mod concurrency;
mod each;
mod files;
mod long_scripts;
mod maintenance;
mod one_shot;
mod output;
mod recipes;
mod script;
mod table;
mod transcripts;
