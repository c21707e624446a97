//! Help, the manual, completion, the shell, and browsing with `ls`, `tree` and `purge`.

#[path = "../support/mod.rs"]
mod support;

mod completion;
mod examples;
mod ls;
mod manual;
mod purge;
mod servers;
mod shell;
mod tmux;
mod tree;
