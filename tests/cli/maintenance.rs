//! `rkv check`, `compact` and `backup`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::{DB, Sandbox, stdout};

fn filled() -> Sandbox {
    let sandbox = Sandbox::new();
    let lines = (0..3000).map(|n| {
        format!("set key:{n} value-{n}-end exat 4102444800\nzadd z {n} member-{n}-end\nhset h f{n} v\n")
    });
    let others = "xadd x 1-1 a b\nbf.add b i\nhexpireat h 4102444800 fields 1 f1\nsetbit bits 99999 1\nselect 3\nsadd s a\n";
    sandbox.script(&["-q"], lines.collect::<String>() + others).success();
    sandbox
}

fn contents(sandbox: &Sandbox, file: &str) -> String {
    stdout(&sandbox.rkv(&["export", file]).assert().success())
}

/// Flips a bit in every copy of `text` in the file.
fn damage(sandbox: &Sandbox, text: &str) {
    let mut bytes = fs::read(sandbox.path(DB)).unwrap();
    let places: Vec<usize> = memchr::memmem::find_iter(&bytes, text).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| bytes[at] ^= 1);
    fs::write(sandbox.path(DB), bytes).unwrap();
}

#[test]
fn a_missing_file_is_an_error() {
    let sandbox = Sandbox::new();
    for words in [&["check", DB][..], &["compact", DB], &["backup", DB, "copy"]] {
        sandbox.rkv(words).assert().code(3).stderr(contains("No such file"));
    }
    assert!(sandbox.files().is_empty());
}

#[test]
fn check_names_the_damaged_keys_and_the_others_stay_readable() {
    let sandbox = filled();
    sandbox.rkv(&["check", DB]).assert().success().stdout("OK: 3006 keys\n");
    damage(&sandbox, "value-1500-end");
    damage(&sandbox, "member-77-end");
    let named = contains("key \"key:1500\"").and(contains("key \"z\"")).and(contains("key:1501").not());
    sandbox.rkv(&["check", DB]).assert().code(3).stdout(named).stderr(contains("3004 keys are sound"));
    sandbox.run("get key:1500").code(3).stdout("").stderr(contains("damaged"));
    assert_eq!(sandbox.reply("get key:1501"), "value-1501-end");
    sandbox.rkv(&["backup", DB, "copy"]).assert().code(3);
    assert_eq!(sandbox.files(), [DB]);
}

#[test]
fn compact_shrinks_the_file_and_keeps_what_is_live() {
    let sandbox = filled();
    let before = contents(&sandbox, DB);
    let expiring =
        (0..20_000).map(|n| format!("set key:{n}x {n:0100} px 1\nhsetex h px 1 fields 1 g{n} {n:0100}\n"));
    sandbox.script(&["-q"], expiring.collect::<String>()).success();
    std::thread::sleep(std::time::Duration::from_millis(10));
    sandbox.rkv(&["compact", DB]).assert().success();
    assert!(sandbox.path(DB).metadata().unwrap().len() < 600_000);
    assert!(contents(&sandbox, DB) == before);
    sandbox.rkv(&["check", DB]).assert().success();
    sandbox.run("info storage").stdout(contains("file_bytes:").and(contains("live_bytes:")));
}

#[test]
fn backup_is_private_whole_and_replaces_only_when_asked() {
    let sandbox = filled();
    sandbox.rkv(&["backup", DB, "copy"]).assert().success();
    assert!(contents(&sandbox, "copy") == contents(&sandbox, DB));
    sandbox.rkv(&["check", "copy"]).assert().success();
    fs::write(sandbox.path("notes"), "keep").unwrap();
    sandbox.rkv(&["backup", DB, "notes"]).assert().code(2).stderr(contains("--force"));
    assert_eq!(fs::read(sandbox.path("notes")).unwrap(), b"keep");
    sandbox.rkv(&["backup", "--force", DB, "notes"]).assert().success();
    sandbox.rkv(&["backup", "--force", DB, "./db.redb"]).assert().code(2);
    for copy in ["copy", "notes"] {
        assert_eq!(sandbox.path(copy).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert_eq!(sandbox.files(), ["copy", DB, "notes"]);
}

#[test]
fn upkeep_beside_a_writer_sees_whole_transactions() {
    let sandbox = filled();
    let line = r#"
        (for i in $(seq 60); do rkv -q script db.redb -c 'incr a' -c 'incr zz'; done) &
        for i in 1 2 3 4; do
          rkv backup db.redb copy$i
          [ "$(rkv get copy$i a)" = "$(rkv get copy$i zz)" ]
          rkv -q check db.redb
          rkv -q compact db.redb
        done
        wait $!
        rkv get db.redb zz"#;
    sandbox.shell(line).success().stdout("60\n").stderr("");
}
