//! Files that released versions made open whole. Each numbered folder has those of one format.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use predicates::str::contains;
use support::{DB, Sandbox, scale, stdout};

fn holding(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(fixture), sandbox.path(DB))
        .unwrap();
    sandbox
}

fn keys_of(export: &str) -> Vec<&str> {
    export.lines().skip(1).collect()
}

fn export(sandbox: &Sandbox) -> String {
    stdout(&sandbox.rkv(&["export", DB]).assert().success())
}

const EVERY_TYPE: &str = include_str!("1/every-type.jsonl");

#[test]
fn a_file_of_format_1_is_read_as_it_is() {
    let sandbox = holding("1/every-type.redb");
    let before = fs::read(sandbox.path(DB)).unwrap();
    assert!(export(&sandbox) == EVERY_TYPE);
    sandbox.rkv(&["check", DB]).assert().success();
    sandbox.run("incr list:small").code(2);
    sandbox.script(&[], "set new 1\nincr list:small").code(2);
    sandbox.run("info server").stdout(contains("format_version:1"));
    assert!(fs::read(sandbox.path(DB)).unwrap() == before);
}

#[test]
fn the_first_write_upgrades_the_file_in_place() {
    let sandbox = holding("1/every-type.redb");
    fs::set_permissions(sandbox.path(DB), fs::Permissions::from_mode(0o640)).unwrap();
    let identity = || sandbox.path(DB).metadata().map(|file| (file.ino(), file.uid(), file.mode())).unwrap();
    let before = identity();
    for line in ["set new 1", "del new"] {
        sandbox.run(line).success();
    }
    assert_eq!(identity(), before);
    sandbox.run("info server").stdout(contains("format_version:2"));
    // That start is how the version that made the file knows to leave it alone.
    assert!(!fs::read(sandbox.path(DB)).unwrap().starts_with(b"redb"));
    for upkeep in ["check", "compact", "check"] {
        assert!(export(&sandbox) == EVERY_TYPE);
        sandbox.rkv(&[upkeep, DB]).assert().success();
    }
}

#[test]
fn an_export_of_format_1_is_read_and_written_unchanged() {
    let sandbox = Sandbox::new();
    sandbox.rkv(&["import", DB]).write_stdin(EVERY_TYPE).assert().success();
    assert!(export(&sandbox) == EVERY_TYPE);
    // The release that wrote it has no documents, so one must take the next version.
    sandbox.reply("json.set doc $ 1");
    assert!(export(&sandbox).starts_with("{\"format\":\"rkv\",\"version\":2}\n"));
}

#[test]
fn old_values_change_as_new_ones_do() {
    let (old, new) = (holding("1/every-type.redb"), Sandbox::new());
    new.rkv(&["import", DB]).write_stdin(EVERY_TYPE).assert().success();
    let changes = "append string:@ x\nsetbit bits:@ 5 1\npfadd hll:@ new\nlmove list:@ list:@ left right\n\
        lset list:@ 0 x\nsadd set:@ new\nsrem numbers:@ 2\nhset hash:@ a new\nhdel hash:@ field-1\n\
        zincrby zset:@ 2 member-1\nxadd stream:@ 999 f v\nxack stream:@ g 1-1\nbf.add bloom:@ new\n";
    let changes = ["small", "large", "long"].map(|form| changes.replace('@', form)).concat();
    let [old_replies, new_replies] =
        [&old, &new].map(|sandbox| stdout(&sandbox.script(&[], &*changes).success()));
    assert!(old_replies == new_replies);
    assert!(keys_of(&export(&old)) == keys_of(&export(&new)));
    old.rkv(&["check", DB]).assert().success();
}

#[test]
fn a_file_that_a_killed_writer_left_is_recovered_and_upgraded() {
    let sandbox = holding("1/killed-writer.redb");
    assert_eq!(sandbox.reply("get greeting"), "goodbye");
    assert_eq!(sandbox.reply("append greeting !"), "8");
    assert_eq!(sandbox.reply("get greeting"), "goodbye!");
    sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn racing_first_writers_and_readers_lose_nothing() {
    for fixture in ["1/one-key.redb", "1/killed-writer.redb"].repeat(scale(2, 100)) {
        let sandbox = holding(fixture);
        let race =
            "for i in 1 2 3 4 5 6; do rkv -q incr db.redb n & rkv exists db.redb greeting & done; wait";
        sandbox.shell(race).success().stdout("1\n".repeat(6)).stderr("");
        assert_eq!(sandbox.reply("get n"), "6");
    }
}
