//! A Redis or Valkey server, standalone or Cluster, in place of the file.
//!
//! SELECT and MULTI are kept here (`session`), so the server sees only plain commands and whole
//! transactions. Nothing is sent twice unless the server has said that it did not run it.

mod address;
mod blocking;
mod link;
mod nodes;
mod rehearsal;
mod reply;
mod report;
mod request;
mod session;
mod spanning;
mod stream;
mod target;
mod transaction;

pub use address::{is_server, redacted};
pub use target::ServerTarget;
