//! Runs parsed commands on a target: chooses the transaction, keeps the session, waits and commits.

mod batch;
mod blocking;
mod file;
mod locality;
pub mod multi;
mod pace;
mod script;
mod session;
mod target;

pub use batch::{Batch, Line, Lines, UNKNOWN_COMMAND};
pub use file::FileTarget;
pub use script::Script;
pub use target::{Failure, OnError, Outcome, Target};
