//! Streams: ids under a controlled clock, consumer groups, and waiting between processes.

#[path = "../support/mod.rs"]
mod support;

mod clock;
mod groups;
mod waiting;
