//! Reading what users feed to rkv.

mod commands;
mod encoding;
mod feed;
pub mod lines;
pub mod placeholders;
mod stdin;

pub use self::commands::read_commands;
pub use self::encoding::decoded;
pub use self::feed::{Feed, Take};
pub use self::placeholders::Parameters;
pub use self::stdin::Stdin;
