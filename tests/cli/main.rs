//! The binary as users run it.

#[path = "../support/mod.rs"]
mod support;

mod transcripts;
