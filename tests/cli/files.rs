//! What FILE may be.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use predicates::str::contains;

use crate::support::{DB, Sandbox};

#[test]
fn only_a_command_that_stores_something_creates_the_file() {
    let sandbox = Sandbox::new();
    for line in ["get k", "del k", "set k v xx", "lpop l", "expire k 5", "flushall", "incrby k x"] {
        sandbox.run(line);
    }
    sandbox.script(&[], "set a 1\nlpush a x\n").code(2);
    assert!(sandbox.files().is_empty());
    sandbox.run("hset user:001 name Li").stdout("1\n");
    assert_eq!(sandbox.files(), [DB]);
    assert_eq!(fs::metadata(sandbox.path(DB)).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn reads_and_refused_writes_leave_the_bytes_alone() {
    let sandbox = Sandbox::new();
    sandbox.run("set k v").success();
    let before = fs::read(sandbox.path(DB)).unwrap();
    for line in ["get k", "set k w nx", "del none", "lpush k x", "keys *"] {
        sandbox.run(line);
    }
    assert!(fs::read(sandbox.path(DB)).unwrap() == before);
}

#[test]
fn an_empty_file_is_an_empty_database() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path(DB), "").unwrap();
    assert_eq!(sandbox.reply("dbsize"), "0");
    assert_eq!(sandbox.reply("incr n"), "1");
    assert_eq!(sandbox.reply("incr n"), "2");
}

#[test]
fn a_missing_folder_is_an_error() {
    let sandbox = Sandbox::new();
    for command in ["get", "incr"] {
        sandbox.rkv(&[command, "nowhere/db.redb", "k"]).assert().code(3).stderr(contains("no such folder"));
    }
}

#[test]
fn a_foreign_file_is_refused_and_left_untouched() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("notes.txt"), "dear diary\n").unwrap();
    drop(redb::Database::create(sandbox.path("other.redb")).unwrap());
    for name in ["notes.txt", "other.redb"] {
        let before = fs::read(sandbox.path(name)).unwrap();
        for words in
            [&["get", name, "k"][..], &["set", name, "k", "v"], &["script", name], &["compact", name]]
        {
            sandbox.rkv(words).assert().code(3).stderr(contains("not an rkv database"));
        }
        assert!(fs::read(sandbox.path(name)).unwrap() == before);
    }
}
