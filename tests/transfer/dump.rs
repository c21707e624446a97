//! DUMP and RESTORE.

use crate::sample::{self, LATER, assert_same_data, assert_same_lines, export, holding, open, payload, word};
use crate::support::server::Server;
use crate::support::{DB, Sandbox};

/// Copies database 0 with DUMP and RESTORE, leaving the keys' deadlines behind.
fn copy_keys(sandbox: &Sandbox, from: &str, to: &str) {
    let (mut from, mut restores) = (open(sandbox, from), rkv::engine::Batch::default());
    for key in from.call(&[b"keys", b"*"]).unwrap().values() {
        let key = key.as_bytes().unwrap();
        let payload = from.call(&[b"dump", key]).unwrap();
        restores.push(Default::default(), &[b"restore", key, b"0", payload.as_bytes().unwrap()]).unwrap();
    }
    open(sandbox, to).run(&restores).unwrap();
}

#[test]
fn every_type_survives() {
    let sandbox =
        holding(&(sample::basic() + &sample::field_deadlines() + sample::RELEASES + &sample::filters()));
    copy_keys(&sandbox, DB, "copy");
    let lasting = export(&sandbox, DB).replace(&format!(",\"expires\":{LATER}"), "");
    assert_same_lines(&export(&sandbox, "copy"), &lasting);
}

#[test]
fn a_payload_goes_through_a_pipe() {
    let sandbox = holding("rpush l a b");
    sandbox
        .shell("rkv dump db.redb l | rkv -x restore copy l 0; rkv lrange copy l 0 -1")
        .stdout("OK\na\nb\n");
    sandbox.run("dump absent").code(1).stdout("");
}

#[test]
fn fields_of_a_hash_table_that_share_a_deadline_come_out_last_first_as_in_redis() {
    // Each field is its deadline (1 for the soonest, 0 for none), its name and its value.
    let fields = b"\x05\x01\x01a\x011\x01\x01b\x012\x00\x01x\x013\x00\x01y\x014\x01\x01c\x015";
    let hash_table = word(&payload(&[b"\x18", &LATER.to_le_bytes()[..], fields].concat()));
    holding(&format!("restore h 0 {hash_table}")).run("hkeys h").stdout("c\nb\na\nx\ny\n");
}

#[test]
fn a_refused_payload_changes_nothing() {
    let member = [b"\x40\x64", &[b'm'; 100][..]].concat();
    let repeated_member = word(&payload(&[b"\x02\x02", &member[..], &member].concat()));
    let sandbox = holding(&format!("rpush k {}\nexpire k 1000", "x".repeat(1000)));
    let before = export(&sandbox, DB);
    let script = format!("restore k 0 {repeated_member} replace\nrestore new 0 {repeated_member}");
    sandbox
        .script(&["--keep-going", "--no-raw"], script)
        .code(2)
        .stdout("(error) ERR Bad data format\n".repeat(2));
    assert_eq!(export(&sandbox, DB), before);
    sandbox.rkv(&["check", DB]).assert().success();
}

/// Commands, and what Redis 8.8 answers.
fn options_and_errors() -> (String, String) {
    let (good, bad) = (word(&payload(b"\x00\x01v")), "ERR Bad data format");
    let wrong = "ERR DUMP payload version or checksum are wrong";
    let not_integer = "ERR value is not an integer or out of range";
    let cases = [
        (format!("restore k 0 {good}"), "OK"),
        (format!("restore k x {good}"), "BUSYKEY Target key name already exists."),
        (format!("restore k x {good} replace"), not_integer),
        (format!("restore k -1 {good} replace"), "ERR Invalid TTL value, must be >= 0"),
        ("restore k 0 junk replace".into(), wrong),
        (format!("restore k 0 {} replace", good.replace("x76", "x77")), wrong),
        (format!("restore k 0 {} replace", word(b"\x00\x01v\x0f\0\0\0\0\0\0\0\0\0")), wrong),
        (format!("restore k 0 {} replace", word(b"\x00\x01v\x0e\0\0\0\0\0\0\0\0\0")), "OK"),
        (format!("restore k 0 {} replace", word(&payload(b"\x63\x00"))), bad),
        (format!("restore k 0 {} replace", word(&payload(b"\x02\x00"))), bad),
        (format!("restore k 0 {} replace", word(&payload(b"\x02\x02\x01a\x01a"))), bad),
        (format!("restore k 0 {good} idletime -1"), "ERR Invalid IDLETIME value, must be >= 0"),
        (format!("restore k 0 {good} freq 256"), "ERR Invalid FREQ value, must be >= 0 and <= 255"),
        (format!("restore k 0 {good} freq x"), not_integer),
        (format!("restore k 0 {good} freq 1 idletime 1"), "ERR syntax error"),
        (format!("restore k 0 {good} idletime"), "ERR syntax error"),
        ("get k".into(), "\"v\""),
        (format!("restore k {LATER} {good} ABSTTL replace freq 255"), "OK"),
        ("pexpiretime k".into(), "(integer) 4000000000000"),
        (format!("restore k 900000 {good} replace idletime 5"), "OK"),
        ("expire k 800 lt".into(), "(integer) 1"),
        (format!("restore k 1 {good} absttl replace"), "OK"),
        ("exists k".into(), "(integer) 0"),
    ];
    let shown = |reply: &str| {
        if reply.starts_with(['E', 'B']) { format!("(error) {reply}\n") } else { format!("{reply}\n") }
    };
    cases.into_iter().map(|(command, reply)| (command + "\n", shown(reply))).unzip()
}

#[test]
fn restore_has_redis_options_and_errors() {
    let (script, replies) = options_and_errors();
    Sandbox::new().script(&["--keep-going", "--no-raw"], script).stdout(replies);
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn those_options_and_errors_are_redis_own() {
    let ((script, replies), server) = (options_and_errors(), Server::redis());
    Sandbox::new()
        .rkv(&["script", "--keep-going", "--no-raw", &server.url()])
        .write_stdin(script)
        .assert()
        .stdout(replies);
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn payloads_pass_between_rkv_and_redis() {
    let (sandbox, server) = (holding(&sample::for_redis()), Server::redis());
    assert_eq!(server.ask(&["config", "set", "sanitize-dump-payload", "yes"]), "OK");
    copy_keys(&sandbox, DB, &server.url());
    assert_same_data(&sandbox, DB, &server.url());
    copy_keys(&sandbox, &server.url(), "copy");
    assert_same_data(&sandbox, "copy", DB);
    let filter =
        format!("rkv -q bf.add db.redb f a; rkv dump db.redb f | rkv -x restore {} f 0", server.url());
    sandbox.shell(&filter).code(2).stderr(predicates::str::contains("Bad data format"));
}
