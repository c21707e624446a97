//! Replacing a key's value with what a program makes of it, unless the key has changed meanwhile.

mod editor;
mod update;
mod value;

pub use self::editor::{Draft, Editor};
pub use self::update::{Outcome, Update};
pub use self::value::{Original, Rules};
