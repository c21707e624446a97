//! RDB files, to and from real servers.

use predicates::str::contains;
use tempfile::TempDir;

use crate::sample::{self, LATER, assert_same_data, assert_same_lines, export, fill, holding};
use crate::support::server::{Server, peer_program};
use crate::support::{DB, Sandbox};

fn saved(server: &Server) -> String {
    assert_eq!(server.ask(&["save"]), "OK");
    server.folder.path().join("dump.rdb").display().to_string()
}

/// A server started from what rkv exports, which checks every byte of it.
fn started_from(sandbox: &Sandbox, peer: &str) -> Server {
    let folder = TempDir::new().unwrap();
    sandbox.shell(&format!("rkv export db.redb --rdb > {}/dump.rdb", folder.path().display())).success();
    let server = Server::start(peer, folder, &["--sanitize-dump-payload", "yes"]);
    crate::support::server::wait_until("it has loaded", || server.ask(&["ping"]) == "PONG");
    server
}

/// Has `peer` make the data itself, save it, and serve it to `rkv export`.
fn assert_read_from(peer: &str, script: &str) {
    let (sandbox, server) = (Sandbox::new(), Server::start(peer, TempDir::new().unwrap(), &[]));
    fill(&sandbox, &server.url(), script);
    // Each policy adds its own record before every key.
    for (compression, policy) in [("yes", "allkeys-lru"), ("no", "allkeys-lfu")] {
        assert_eq!(server.ask(&["config", "set", "rdbcompression", compression]), "OK");
        assert_eq!(server.ask(&["config", "set", "maxmemory-policy", policy]), "OK");
        sandbox.rkv(&["import", DB, &saved(&server), "--replace"]).assert().success().stderr("");
        assert_same_data(&sandbox, DB, &server.url());
    }
    assert_eq!(sandbox.reply("pexpiretime timed"), LATER.to_string());
    sandbox.shell(&format!("rkv export {} | rkv import live; rkv check db.redb", server.url())).success();
    assert_same_data(&sandbox, "live", DB);
    sandbox.shell("rkv expire live timed 1000 lt; rkv expire live text 1000 xx").stdout("1\n0\n");
}

#[test]
#[ignore = "needs Redis 6.2: run .ci/run"]
fn reads_what_redis_6_2_saves() {
    assert_read_from("redis-6.2", &sample::basic());
}

#[test]
#[ignore = "needs Redis 7.0: run .ci/run"]
fn reads_what_redis_7_0_saves() {
    assert_read_from("redis-7.0", &(sample::basic() + &sample::disputed_length()));
}

#[test]
#[ignore = "needs Redis 8.6: run .ci/run"]
fn reads_what_redis_8_6_saves() {
    assert_read_from("redis-8.6", &(sample::basic() + &sample::field_deadlines()));
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn reads_what_redis_8_8_saves() {
    assert_read_from("redis", &sample::for_redis());
}

#[test]
#[ignore = "needs Valkey: run .ci/run"]
fn reads_what_valkey_saves() {
    assert_read_from("valkey", &(sample::basic() + &sample::field_deadlines()));
}

#[test]
#[ignore = "needs Redis and Valkey: run .ci/run"]
fn a_file_survives_a_servers_start_and_save() {
    for (peer, script) in
        [("redis", sample::for_redis()), ("valkey", sample::basic() + sample::OTHER_DATABASES)]
    {
        let sandbox = holding(&script);
        let server = started_from(&sandbox, peer);
        assert_same_data(&sandbox, DB, &server.url());
        sandbox.rkv(&["import", "copy", &saved(&server)]).assert().success();
        assert_same_lines(&export(&sandbox, "copy"), &export(&sandbox, DB));
    }
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn redis_reads_a_long_string_that_only_partly_compresses() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut bytes: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(1_500_000).collect();
    bytes.extend("text ".repeat(500_000).bytes());
    let sandbox = Sandbox::new();
    for (key, len) in [("noise", 1_500_000), ("mixed", bytes.len()), ("one-over", (3 << 20) + 1)] {
        sandbox.rkv(&["-x", "set", DB, key]).write_stdin(&bytes[..len]).assert().success();
    }
    assert_same_data(&sandbox, DB, &started_from(&sandbox, "redis").url());
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn what_only_redis_holds_is_named() {
    let (sandbox, server) = (Sandbox::new(), Server::redis());
    let library = "#!lua name=lib\nredis.register_function('f', function() return 1 end)";
    assert_eq!(server.ask(&["function", "load", library]), "lib");
    for command in [
        "vadd vectors values 2 1 2 a",
        "arset array 0 hello 1 3.5 a-rather-long-string",
        "arinsert array x",
        "xadd once idmp p i * a 1",
        "set plain 1",
    ] {
        assert!(!server.ask(&command.split(' ').collect::<Vec<_>>()).starts_with("ERR"));
    }
    let (file, url) = (saved(&server), server.url());
    sandbox.rkv(&["import", DB, &file]).assert().code(2).stderr(contains("--skip-unsupported"));
    sandbox.rkv(&["export", &url]).assert().code(2).stdout("").stderr(contains("--skip-unsupported"));
    for line in [
        format!("rkv import a {file} --skip-unsupported; rkv keys a '*'"),
        format!("rkv export {url} --skip-unsupported | rkv import b; rkv keys b '*'"),
    ] {
        let done = sandbox.shell(&line).success().stdout("once\nplain\n");
        done.stderr(contains("skipped key \"vectors\""))
            .stderr(contains("skipped key \"array\""))
            .stderr(contains("IDMP"))
            .stderr(contains("function librar"));
    }
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn reads_what_redis_cli_streams() {
    let (sandbox, server) = (Sandbox::new(), Server::redis());
    server.ask(&["config", "set", "repl-diskless-sync-delay", "0"]);
    server.ask(&["set", "k", "v"]);
    let (cli, socket) = (peer_program("redis", "redis-cli"), server.socket());
    sandbox
        .shell(&format!("{} -s {} --rdb - | rkv import db.redb", cli.display(), socket.display()))
        .success();
    assert_eq!(sandbox.reply("get k"), "v");
}
