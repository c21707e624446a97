//! Redis's append-only files: perhaps a snapshot in RDB form, then the commands that followed it.
//!
//! Which keys they hold is known only at the end, since a key can be renamed, moved or made from
//! others. So all of it is replayed in an empty database, and what that holds is then imported like
//! any other input. Nothing expires during the replay: a deadline that has passed by now may have
//! been extended in time, and the server logged a DEL for each key that did expire.

mod dialect;
mod entries;
pub mod manifest;
mod replay;
mod runner;
mod stand_ins;
mod trim;

pub use entries::{cut_off, starts_with_commands};
pub use replay::{CutTail, Replay};
