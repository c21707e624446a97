//! Commands that wait.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::rkv;
use crate::support::Sandbox;
use crate::support::server::{Server, wait_until};

/// Starts rkv, and returns once the server has it waiting.
fn waiting(sandbox: &Sandbox, server: &Server, args: &[&str]) -> Child {
    let child = sandbox.process(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("rkv waits", || server.ask(&["info", "clients"]).contains("blocked_clients:1"));
    child
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_blocking_command_outlasts_the_timeout() {
    let (server, start) = (Server::redis(), std::time::Instant::now());
    rkv(&["--timeout", "2", "blpop", &server.url(), "q", "3.5"]).code(1);
    assert!(start.elapsed().as_secs_f64() >= 3.5);
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_signal_loses_no_popped_value() {
    let (sandbox, server) = (Sandbox::new(), Server::redis());
    for is_pushed in [false, true, true] {
        let child = waiting(&sandbox, &server, &["blpop", &server.url(), "q", "0"]);
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        if is_pushed {
            server.ask(&["rpush", "q", "job"]);
        }
        let output = child.wait_with_output().unwrap();
        let (was_printed, was_kept) = (output.stdout == b"q\njob\n", server.ask(&["lpop", "q"]) == "job");
        assert_eq!(u8::from(was_printed) + u8::from(was_kept), u8::from(is_pushed));
        assert_eq!(output.status.success(), was_printed);
    }
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn xread_gets_an_entry_added_between_two_waits() {
    let (sandbox, server) = (Sandbox::new(), Server::redis());
    server.ask(&["xadd", "s", "1-1", "f", "old"]);
    let child = waiting(&sandbox, &server, &["xread", &server.url(), "block", "0", "streams", "s", "$"]);
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    wait_until("the wait ends", || server.ask(&["info", "clients"]).contains("blocked_clients:0"));
    server.ask(&["xadd", "s", "2-1", "f", "new"]);
    kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"s\n2-1\nf\nnew\n");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_wait_that_ends_because_the_master_steps_down_leaves_no_doubt() {
    let (sandbox, server) = (Sandbox::new(), Server::redis());
    let mut child = waiting(&sandbox, &server, &["blpop", &server.url(), "q", "0"]);
    // Nothing can listen on this port.
    assert_eq!(server.ask(&["replicaof", "127.0.0.1", "0"]), "OK");
    assert_eq!(child.wait().unwrap().code(), Some(3));
}
