//! A server or a cluster in place of the file.

#[path = "../support/mod.rs"]
mod support;

mod blocking;
mod cluster;
mod connection;
mod moving;
mod same_output;
mod scripts;
mod stand_in;
mod taken;
mod tls;
mod walks;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use assert_cmd::assert::Assert;
use support::Sandbox;

fn rkv(args: &[&str]) -> Assert {
    Sandbox::new().rkv(args).env_remove("REDISCLI_AUTH").assert()
}

fn script(url: &str, options: &[&str], input: &str) -> Assert {
    Sandbox::new().rkv(&["script", url]).args(options).write_stdin(input).assert()
}

/// `rkv script --stream`, a line at a time.
struct Conversation {
    child: Child,
    replies: BufReader<ChildStdout>,
    _sandbox: Sandbox,
}

impl Conversation {
    fn with(url: &str) -> Self {
        Self::with_options(url, &[])
    }

    fn with_options(url: &str, options: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        let mut process = sandbox.process(&["script", url, "--stream", "--keep-going", "--json"]);
        let mut child = process.args(options).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(child.stdout.take().unwrap()), child, _sandbox: sandbox }
    }

    /// Sends lines, and returns the reply to the last.
    fn say(&mut self, lines: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{lines}").unwrap();
        (&mut self.replies).lines().nth(lines.lines().count() - 1).unwrap().unwrap()
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
