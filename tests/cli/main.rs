//! The binary as users run it.

#[path = "../support/mod.rs"]
mod support;

mod blocking;
mod concurrency;
mod each;
mod each_json;
mod each_table;
mod endings;
mod file_option;
mod files;
mod hints;
mod long_scripts;
mod maintenance;
mod one_shot;
mod output;
mod recipes;
mod script;
mod table;
mod transcripts;
