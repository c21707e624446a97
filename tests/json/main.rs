//! JSON documents.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod limits;
mod model;
mod output;
mod paths;
mod transfer;

use support::{DB, Sandbox};

/// A database in which the key `doc` is this document.
fn holding(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.rkv(&["-x", "json.set", DB, "doc", "$"]).write_stdin(text).assert().success();
    sandbox
}

/// `inner` inside this many arrays.
fn nested(levels: usize, inner: &str) -> String {
    ["[".repeat(levels), inner.to_owned(), "]".repeat(levels)].concat()
}
