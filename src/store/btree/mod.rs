//! Counted trees, whose nodes are the rows of the file.

pub mod budget;
pub mod buffer;
pub mod cursor;
mod deferred;
mod edit;
pub mod entries;
mod lookup;
pub mod node;
pub mod pager;
pub mod tree;
