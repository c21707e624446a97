//! What rkv asks of the operating system, apart from its database file.

pub mod memory;
pub mod poll;
pub mod process;
pub mod process_tree;
pub mod progress_bar;
pub mod signal_inbox;
pub mod signals;
pub mod start;
pub mod ticker;
