//! What rkv asks of the operating system, apart from its database file.

pub mod progress_bar;
pub mod signals;
pub mod ticker;
