//! Help, the manual, completion, the shell, and browsing with `ls`, `tree` and `purge`.

#[path = "../support/mod.rs"]
mod support;

mod ls;
mod purge;
mod tree;
