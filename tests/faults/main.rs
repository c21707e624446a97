//! Nothing is lost under faults, and bad input is answered or refused. See docs/reliability.md.

#[path = "../support/mod.rs"]
mod support;

mod backlog;
mod bad_input;
mod damage;
// The fuzz targets use the rest.
#[allow(dead_code)]
mod every_type;
mod kills;
mod locks;
mod places;
mod steady_size;

use std::process::Output;

use support::Sandbox;

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Runs `rkv ARGS` with at most 1 GB of memory, and ends it if it spins.
fn confined(sandbox: &Sandbox, args: &[&str]) -> Output {
    let line = r#"ulimit -v 1000000 -t 60; exec rkv "$@""#;
    sandbox.program("bash").args(["-c", line, "bash"]).args(args).output().unwrap()
}
