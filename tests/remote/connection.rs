//! Servers that are down, silent, locked or not to be trusted.

use std::process::Stdio;

use predicates::prelude::*;
use predicates::str::contains;

use crate::stand_in::with_stand_in;
use crate::support::Sandbox;
use crate::support::server::{PASSWORD, Server, peer_program, wait_until};
use crate::{rkv, script};

#[test]
fn a_write_whose_fate_is_unknown_is_exit_4_and_not_sent_again() {
    let answer = |name: &str| match name {
        "hello" => Some("%0\r\n"),
        "multi" => Some("+OK\r\n"),
        "set" => Some("+QUEUED\r\n"),
        _ => None,
    };
    for (args, status, sent) in [
        (&["incr", "URL", "n"][..], 4, "hello incr"),
        (&["get", "URL", "n"], 3, "hello get"),
        (&["script", "URL", "-c", "set a 1"], 4, "hello multi set exec"),
        (&["script", "URL", "-c", "incr n"], 3, "hello multi incr"),
    ] {
        let (code, said, arrived) = with_stand_in(args, answer);
        assert_eq!((code, arrived.join(" ")), (status, sent.to_owned()), "{said}");
    }
}

#[test]
fn a_server_that_is_down_silent_or_foreign_is_exit_3() {
    let sandbox = Sandbox::new();
    let url = format!("redis+unix://{}", sandbox.path("none").display());
    sandbox.rkv(&["set", &url, "k", "v"]).assert().code(3).stderr(contains("No such file"));
    assert_eq!(sandbox.files(), [""; 0]);
    for timeout in ["0", "0.2"] {
        let (code, said, _) = with_stand_in(&["--timeout", timeout, "blpop", "URL", "q", "0"], |_| Some(""));
        assert!(code == 3 && said.contains("no answer"), "{said}");
    }
    assert_eq!(with_stand_in(&["set", "URL", "k", "v"], |_| Some("HTTP/1.1 400\r\n")).0, 3);
    let old = |_: &str| Some("-ERR unknown command `hello`, with args beginning with: `s3cret-word`\r\n");
    let (code, said, _) = with_stand_in(&["get", "URL", "k"], old);
    assert!(code == 3 && said.contains("RESP3") && !said.contains(PASSWORD), "{said}");
}

#[test]
fn no_slip_shows_a_password() {
    let slips = "URL|URL get k|get URL|get URL k --json|hgetal URL k|config URL get x|-n URL get k|script --timeout URL|\
                 script --stream=URL|Script --timeout URL|--what script URL|get -n URL|script db URL|backup a b URL";
    let urls = [
        "redis://me:SECRET@127.0.0.1:99999",
        "rediss://:a@SECRET/#@127.0.0.1:99999",
        "redis+unix://?pass=SECRET",
    ];
    for (slip, url) in slips.split('|').flat_map(|slip| urls.map(|url| (slip, url))) {
        let line = slip.replace("URL", url);
        rkv(&line.split(' ').collect::<Vec<_>>()).code(2).stderr(contains("SECRET").not());
    }
    rkv(&["get", urls[0], "k"]).code(2).stderr(contains("URL is not valid").and(contains("SECRET").not()));
}

#[test]
fn a_misspelt_option_in_a_url_is_refused() {
    let url = format!("redis+unix://{}?database=3", Sandbox::new().path("no-socket").display());
    rkv(&["set", &url, "k", "v"]).code(2).stderr(contains("db, user and pass"));
}

/// Answers each command of `replies` in turn, and checks that it is the one that arrives.
fn assert_dialogue(args: &[&str], status: i32, replies: &'static [(&'static str, &'static str)]) {
    let mut rest = replies.iter();
    let (code, said, arrived) = with_stand_in(args, move |_| rest.next().map(|(_, reply)| *reply));
    let expected: Vec<_> = replies.iter().map(|(name, _)| name.to_string()).collect();
    assert_eq!((code, arrived), (status, expected), "{said}");
}

#[test]
fn a_passing_refusal_is_retried_whichever_request_meets_it() {
    const HELLO: (&str, &str) = ("hello", "%0\r\n");
    const MULTI: (&str, &str) = ("multi", "+OK\r\n");
    const QUEUED: (&str, &str) = ("incr", "+QUEUED\r\n");
    let select = &[
        HELLO,
        ("select", "-BUSY a\r\n"),
        ("select", "-LOADING a\r\n"),
        ("select", "+OK\r\n"),
        ("incr", ":1\r\n"),
    ];
    assert_dialogue(&["-n", "1", "incr", "URL", "n"], 0, select);
    let slots = &[
        ("hello", "%1\r\n$4\r\nmode\r\n$7\r\ncluster\r\n"),
        ("cluster", "-BUSY a\r\n"),
        ("cluster", "-LOADING a\r\n"),
        // No node is named for the slot, so the one in the URL is asked.
        ("cluster", "*1\r\n*2\r\n:0\r\n:0\r\n"),
        ("incr", ":1\r\n"),
    ];
    assert_dialogue(&["incr", "URL", "n"], 0, slots);
    let exec = &[
        HELLO,
        ("multi", "-BUSY a\r\n"),
        MULTI,
        QUEUED,
        ("exec", "-TRYAGAIN a\r\n"),
        MULTI,
        QUEUED,
        ("exec", "-CLUSTERDOWN a\r\n"),
        MULTI,
        QUEUED,
        ("exec", "-EXECABORT Transaction discarded because of: LOADING a\r\n"),
        MULTI,
        QUEUED,
        ("exec", "*1\r\n:1\r\n"),
    ];
    assert_dialogue(&["script", "URL", "-c", "incr n"], 0, exec);
}

#[test]
fn retrying_ends_with_the_timeout() {
    let loading = |name: &str| Some(if name == "hello" { "%0\r\n" } else { "-LOADING the data\r\n" });
    for db in ["0", "1"] {
        let (code, said, arrived) =
            with_stand_in(&["--timeout", "2", "-n", db, "set", "URL", "k", "v"], loading);
        assert!(code == 3 && said.contains("LOADING") && arrived.len() < 50, "{said}");
    }
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn an_error_that_is_not_utf8_is_an_error_like_any_other() {
    let (server, input) = (Server::redis(), "set k v\nexpire k 1 \"\\xe9\"\nget k\n");
    for mode in [&["--keep-going"][..], &["--keep-going", "--stream"]] {
        script(&server.url(), mode, input).code(2).stdout("OK\n\nv\n").stderr(contains("option \u{fffd}"));
    }
    Sandbox::new().shell(&format!("rkv expire {} k 1 $'\\xe9'", server.url())).code(2);
}

#[test]
#[ignore = "needs Valkey: run .ci/run"]
fn valkeys_schemes_and_encoded_passwords_are_taken() {
    let settings = ["--requirepass", "p/w%"];
    let server = Server::listening("valkey", tempfile::tempdir().unwrap(), &["--port"], &settings);
    rkv(&["set", &format!("VALKEY://:p%2Fw%25@localhost:{}/3", server.ports[0]), "k", "v"]).success();
    let socket = format!("valkey+unix://{}?db=3&pass=p%2Fw%25", server.socket().display());
    rkv(&["get", &socket, "k"]).success().stdout("v\n");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_sentinel_is_named_as_one() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("conf"), "port 0\nunixsocket socket\n").unwrap();
    let mut command = std::process::Command::new(peer_program("redis", "redis-server"));
    let child =
        command.args(["conf", "--sentinel"]).current_dir(&folder).stdout(Stdio::null()).spawn().unwrap();
    let sentinel = Server { child, folder, ports: Vec::new() };
    wait_until("the Sentinel answers", || sentinel.ask(&["ping"]) == "PONG");
    rkv(&["get", &sentinel.url(), "k"]).code(3).stderr(contains("it is a Sentinel"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Redis: run .ci/run"]
fn other_users_cannot_read_a_password_from_the_command_line() {
    let server = Server::start("redis", tempfile::tempdir().unwrap(), &["--requirepass", PASSWORD]);
    let mut rkv = crate::Conversation::with(&format!("{}?pass={PASSWORD}", server.url()));
    assert_eq!(rkv.say("ping"), "\"PONG\"");
    let shown = std::fs::read_to_string(format!("/proc/{}/cmdline", rkv.child.id())).unwrap();
    assert!(shown.contains("pass=***") && shown.contains("--stream") && !shown.contains(PASSWORD), "{shown}");
}

#[test]
fn a_message_hides_the_password_of_a_url_with_spaces() {
    let sandbox = crate::support::Sandbox::new();
    let run = sandbox.rkv(&["script", "db.redb", "redis+unix:///no such?pass=two words"]).assert().failure();
    run.stderr(contains("such?pass=***")).stderr(contains("two").count(0)).stderr(contains("words").count(0));
}

#[test]
fn an_export_from_a_server_that_restarts_meanwhile_is_exit_3() {
    for (second_start, status) in [("$8\r\nrun_id:a\r\n", 0), ("$8\r\nrun_id:b\r\n", 3)] {
        let mut starts = ["$8\r\nrun_id:a\r\n", second_start].into_iter();
        let (code, said, _) = with_stand_in(&["-n", "0", "export", "URL"], move |name| match name {
            "hello" => Some("%0\r\n"),
            "info" => starts.next(),
            "scan" => Some("*2\r\n$1\r\n0\r\n*0\r\n"),
            _ => Some("+OK\r\n"),
        });
        assert_eq!((code, said.contains("restarted")), (status, status == 3), "{said}");
    }
}
