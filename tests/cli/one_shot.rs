//! One command: arguments, exit statuses and mistakes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use predicates::str::contains;

use crate::support::{DB, Sandbox};

#[test]
fn everything_after_the_file_is_data() {
    let sandbox = Sandbox::new();
    let data = [&b"-1"[..], b"--help", b"--", b"", b"-n", b"\xff\xfe"].map(OsStr::from_bytes);
    sandbox.rkv(&["RPush", DB, "plain"]).args(data).assert().stdout("6\n");
    sandbox.rkv(&["-n", "0", "rpush", "--raw", DB, "optioned"]).args(data).assert().stdout("6\n");
    for key in ["plain", "optioned"] {
        sandbox
            .run_with(&["-0"], &format!("lrange {key} 0 -1"))
            .stdout(&b"-1\0--help\0--\0\0-n\0\xff\xfe\0"[..]);
    }
}

#[test]
fn an_argument_can_come_from_stdin() {
    let (sandbox, photo) = (Sandbox::new(), b"\xff\xd8\0\r\n".repeat(5000));
    sandbox.rkv(&["-x", "set", DB, "last"]).write_stdin(photo.clone()).assert().stdout("OK\n");
    sandbox
        .rkv(&["-X", "@", "set", DB, "tagged", "@", "ex", "600"])
        .write_stdin(photo.clone())
        .assert()
        .success();
    sandbox.run("get last").stdout(photo.clone());
    sandbox.run("get tagged").stdout(photo);
    assert_ne!(sandbox.reply("ttl tagged"), "-1");
    sandbox.run_with(&["-X", "@"], "set k v").code(2).stderr(contains("exactly once"));
}

#[test]
fn databases_are_separate() {
    let sandbox = Sandbox::new();
    sandbox.run_with(&["-n", "15"], "set k v").success();
    sandbox.run("get k").code(1).stdout("");
    sandbox.run_with(&["-n15"], "get k").stdout("v\n");
    sandbox.run_with(&["-n", "16"], "get k").code(2).stderr(contains("0 to 15"));
}

#[test]
fn a_key_expires_for_a_later_process() {
    let sandbox = Sandbox::new();
    sandbox.run("set k v px 200").success();
    std::thread::sleep(Duration::from_millis(300));
    sandbox.run("get k").code(1);
    assert_eq!(sandbox.reply("dbsize"), "0");
}

#[test]
fn the_exit_status_says_yes_or_no() {
    let sandbox = Sandbox::new();
    for (line, status) in [
        ("get k", 1),
        ("set k 1 get", 0),
        ("set k 2 nx get", 1),
        ("set fresh 2 nx get", 0),
        ("set none 2 xx get", 1),
        ("set k 2 ifeq 0 get", 1),
        ("set k 2 ifeq 1 get", 0),
        ("set k 3 nx", 1),
        ("getset other 1", 0),
        ("exists none", 1),
        ("setnx k 1", 1),
        ("sismember s a", 1),
        ("del none", 0),
        ("lrange none 0 -1", 0),
        ("blpop none 0.01", 1),
        ("lpush k a", 2),
    ] {
        assert_eq!(sandbox.run(line).get_output().status.code(), Some(status), "{line}");
    }
    sandbox.run_with(&["-q", "--test"], "sadd seen url").code(0).stdout("");
    sandbox.run_with(&["-q", "--test"], "sadd seen url").code(1).stdout("");
    sandbox.run_with(&["--test"], "lrange none 0 -1").code(1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_lost_reply_says_whether_it_wrote() {
    let sandbox = Sandbox::new();
    sandbox.shell("rkv incr db.redb n >/dev/full").code(4).stderr(contains("was committed"));
    sandbox.shell("rkv get db.redb n >/dev/full").code(3);
    assert_eq!(sandbox.reply("get n"), "1");
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_write_committed() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("seq 50000 | sed 's/^/rpush l /' | rkv script db.redb | head -1")
        .success()
        .stdout("1\n")
        .stderr("");
    assert_eq!(sandbox.reply("llen l"), "50000");
}

#[test]
fn mistakes_get_a_hint_and_change_nothing() {
    let sandbox = Sandbox::new();
    for (words, hint) in [
        ("db.redb get k", "rkv get db.redb k"),
        ("get k", "rkv get FILE k"),
        ("set k v", "rkv set FILE k v"),
        ("hgetal db.redb k", "'hgetall'"),
        ("hgetall db.redb k --json", "rkv --json hgetall db.redb k"),
        ("eval db.redb x 0", "rkv script"),
        ("subscribe db.redb news", "XREAD"),
        ("select db.redb 1", "-n"),
        ("multi db.redb", "rkv script"),
        ("hset db.redb k f", "usage: rkv hset FILE key field value"),
        ("--json --csv get db.redb k", "choose one"),
        ("get", "FILE is missing"),
    ] {
        sandbox.rkv(&words.split(' ').collect::<Vec<_>>()).assert().code(2).stdout("").stderr(contains(hint));
    }
    assert!(sandbox.files().is_empty());
}

#[test]
fn a_key_name_has_a_limit() {
    let sandbox = Sandbox::new();
    let name = "k".repeat(1 << 20);
    sandbox.script(&[], format!("set {name} v\nget {name}")).stdout("OK\nv\n");
    sandbox.script(&["--keep-going"], format!("mset a 1 {name}k v")).code(2).stderr(contains("1 MiB"));
    sandbox.run("exists a").code(1);
}
