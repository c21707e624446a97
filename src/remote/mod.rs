//! A Redis or Valkey server, standalone or Cluster, in place of the file.
//!
//! SELECT and MULTI are kept here (`session`), so the server sees only plain commands and whole
//! transactions. All of them pass through `exchange`, which follows redirects and retries. No
//! write is sent twice unless the server has said that it did not run it.
//!
//! A user's command is never recognised by its name: what a server needs is declared with the command.

mod address;
mod blocking;
mod errand;
mod exchange;
mod layout;
mod link;
mod nodes;
mod password;
mod rehearsal;
mod reply;
mod report;
mod request;
mod resolve;
mod resp;
mod retry;
mod session;
mod slots;
mod spanning;
mod stream;
mod survey;
mod target;
mod tls;
mod transaction;
mod walk;
mod watch;

pub use address::{database_in, is_server};
pub use password::{redacted, redacted_argument};
pub use slots::slot_of;
pub use target::ServerTarget;
