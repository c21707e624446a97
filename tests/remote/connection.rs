//! Servers that are down, silent, locked or not to be trusted.

use std::io::Write;
use std::os::unix::net::UnixListener;

use predicates::prelude::*;
use predicates::str::contains;
use redis::{Parser, Value};

use crate::rkv;
use crate::support::Sandbox;
use crate::support::server::{PASSWORD, Server};

/// Runs rkv against a stand-in that answers each command as `answer` says, or hangs up on `None`.
/// Returns rkv's exit status, its messages and the names of the commands that arrived.
fn with_stand_in(args: &[&str], answer: fn(&str) -> Option<&'static str>) -> (i32, String, Vec<String>) {
    let sandbox = Sandbox::new();
    let listener = UnixListener::bind(sandbox.path("socket")).unwrap();
    let (sender, arrived) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut parser = Parser::new();
            while let Ok(Value::Array(words)) = parser.parse_value(&stream) {
                let name: String = redis::from_redis_value(words[0].clone()).unwrap();
                sender.send(name.clone()).unwrap();
                let Some(reply) = answer(&name) else { break };
                stream.write_all(reply.as_bytes()).unwrap();
            }
        }
    });
    let url = format!("redis+unix://{}?pass={PASSWORD}", sandbox.path("socket").display());
    let output =
        sandbox.rkv(&args.iter().map(|arg| arg.replace("URL", &url)).collect::<Vec<_>>()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap(), arrived.try_iter().collect())
}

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
#[ignore = "needs Redis and openssl: run .ci/run"]
fn tls_is_verified_and_passwords_are_checked() {
    let (sandbox, server, other) = (Sandbox::new(), Server::with_tls(), Server::with_tls());
    let run = |url: &str, trusted: &Server, password: &str, input: &str| {
        let mut rkv = sandbox.rkv(&["script", url]);
        rkv.env("SSL_CERT_FILE", trusted.authority()).env("REDISCLI_AUTH", password).write_stdin(input);
        rkv.assert().stderr(contains(PASSWORD).not())
    };
    let (url, large) = (server.tls_url(), "x".repeat(3 << 20));
    let bare = format!("rediss://127.0.0.1:{}", server.ports[0]);
    run(&url, &server, "unused", &format!("set k {large}\nget k")).success().stdout(format!("OK\n{large}\n"));
    run(&bare, &server, PASSWORD, "ping").stdout("PONG\n");
    run(&bare, &server, "", "ping").code(3).stderr(contains("REDISCLI_AUTH"));
    run(&bare, &server, &format!("{PASSWORD}?"), "ping").code(3).stderr(contains("WRONGPASS"));
    run(&url, &other, "", "ping").code(3).stderr(contains("certificate"));
    run(&url.replace("127.0.0.1", "localhost"), &server, "", "ping").code(3).stderr(contains("certificate"));
    run(&format!("{url}#insecure"), &other, "", "ping").code(2).stderr(contains("always verified"));
}
