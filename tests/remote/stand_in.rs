//! A server that says what a test tells it to.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;

use crate::support::Sandbox;
use crate::support::server::PASSWORD;

/// The name of the next command. No word may hold a line break.
fn next_command(input: &mut impl BufRead) -> Option<String> {
    let mut lines = input.lines().map_while(Result::ok);
    let words: usize = lines.next()?.strip_prefix('*')?.parse().ok()?;
    lines.take(2 * words).collect::<Vec<_>>().into_iter().nth(1)
}

/// Runs rkv against a stand-in that answers each command as `answer` says, or hangs up on `None`.
/// Returns rkv's exit status, its messages and the names of the commands that arrived.
pub fn with_stand_in(
    args: &[&str],
    mut answer: impl FnMut(&str) -> Option<&'static str> + Send + 'static,
) -> (i32, String, Vec<String>) {
    let sandbox = Sandbox::new();
    let listener = UnixListener::bind(sandbox.path("socket")).unwrap();
    let (sender, arrived) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut input = BufReader::new(&stream);
            while let Some(name) = next_command(&mut input) {
                sender.send(name.clone()).unwrap();
                let Some(reply) = answer(&name) else { break };
                (&stream).write_all(reply.as_bytes()).unwrap();
            }
        }
    });
    let url = format!("redis+unix://{}?pass={PASSWORD}", sandbox.path("socket").display());
    let output =
        sandbox.rkv(&args.iter().map(|arg| arg.replace("URL", &url)).collect::<Vec<_>>()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap(), arrived.try_iter().collect())
}
