//! `rkv check`, `compact` and `backup`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use predicates::prelude::*;
use predicates::str::contains;
use rkv::store::Database;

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
    fs::set_permissions(sandbox.path("notes"), fs::Permissions::from_mode(0o640)).unwrap();
    sandbox.rkv(&["backup", DB, "notes"]).assert().code(2).stderr(contains("--force"));
    assert_eq!(fs::read(sandbox.path("notes")).unwrap(), b"keep");
    sandbox.rkv(&["backup", "--force", DB, "notes"]).assert().success();
    sandbox.rkv(&["backup", "--force", DB, "./db.redb"]).assert().code(2);
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("copy"), mode("notes")], [0o600, 0o640]);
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

#[test]
fn an_emptied_file_counts_as_missing_and_replaces_no_backup() {
    let sandbox = Sandbox::new();
    sandbox.shell("rkv set db.redb k precious; rkv backup db.redb copy; : > db.redb").success();
    for words in ["check", "compact", "export", "export --salvage"] {
        sandbox
            .shell(&format!("rkv {words} db.redb"))
            .code(3)
            .stdout("")
            .stderr(contains("the file is empty"));
    }
    sandbox.rkv(&["backup", "--force", DB, "copy"]).assert().code(3);
    sandbox.shell("rkv get copy k; wc -c < db.redb").stdout("precious\n0\n");
}

#[test]
fn backup_follows_a_link_and_leaves_other_kinds_of_file_alone() {
    let sandbox = Sandbox::new();
    let setup = "rkv set db.redb k new; mkdir vault; rkv set vault/old k old; mkfifo pipe
        ln -s vault/old link; ln -s vault/new dangling; ln -s pipe link-to-pipe";
    sandbox.shell(setup).success();
    for link in ["link", "dangling"] {
        sandbox.rkv(&["backup", DB, link]).assert().code(2).stderr(contains("--force"));
        sandbox.rkv(&["backup", "--force", DB, link]).assert().success();
        assert!(sandbox.path(link).is_symlink());
    }
    for other in ["pipe", "link-to-pipe"] {
        sandbox
            .rkv(&["backup", "--force", DB, other])
            .assert()
            .code(2)
            .stderr(contains("not a regular file"));
    }
    sandbox
        .shell("test -p pipe; rkv get vault/old k; rkv get vault/new k; ls -A vault")
        .stdout("new\nnew\nnew\nold\n");
}

#[test]
#[ignore = "needs root"]
fn backup_keeps_the_owner_of_the_file_that_it_replaces() {
    let line = "rkv -q set db.redb k v; touch copy; chown 65534:65533 copy; chmod 660 copy
        rkv backup --force db.redb copy; stat -c %u:%g:%a copy";
    Sandbox::new().shell(line).success().stdout("65534:65533:660\n");
}

fn holds_secret(sandbox: &Sandbox, file: &str) -> bool {
    memchr::memmem::find(&fs::read(sandbox.path(file)).unwrap(), b"SECRET").is_some()
}

/// Secrets that are deleted or expired, in redb's pages and in the log.
fn with_dead_secrets() -> Sandbox {
    let sandbox = filled();
    let many =
        (0..2000).map(|n| format!("set key:{n}s SECRET{n}\nhsetex h px 1 fields 1 SECRET{n} SECRET\n"));
    sandbox.script(&["-q"], many.collect::<String>()).success();
    sandbox.rkv(&["purge", DB, "key:*s"]).assert().success();
    for line in [
        "set a SECRET",
        "set a plain",
        "hset few a b",
        "hsetex few px 1 fields 1 c SECRET",
        "set b SECRET px 1",
    ] {
        sandbox.run(line).success();
    }
    std::thread::sleep(std::time::Duration::from_millis(10));
    assert!(holds_secret(&sandbox, DB));
    sandbox
}

#[test]
fn no_deleted_or_expired_value_is_left_after_backup_compact_or_flushall() {
    let sandbox = with_dead_secrets();
    let live = contents(&sandbox, DB);
    sandbox
        .shell("rkv backup db.redb copy; cp db.redb flushed; rkv compact db.redb; rkv flushall flushed")
        .success();
    for file in ["copy", DB, "flushed"] {
        assert!(!holds_secret(&sandbox, file), "{file}");
        sandbox.rkv(&["check", file]).assert().success();
    }
    assert!(contents(&sandbox, "copy") == live && contents(&sandbox, DB) == live);
}

#[test]
fn flushall_leaves_an_older_snapshot_whole_and_erases_after_it() {
    let sandbox = with_dead_secrets();
    let read = Database::new(sandbox.path(DB)).read(|db| {
        let flushall = sandbox.process(&["-q", "flushall", DB]).spawn().unwrap();
        while sandbox.reply("dbsize") != "0" {}
        Ok((flushall, db.get(b"key:2999")?.unwrap().bytes.to_vec()))
    });
    let (mut flushall, value) = read.unwrap();
    assert_eq!(value, b"value-2999-end");
    assert!(flushall.wait().unwrap().success() && !holds_secret(&sandbox, DB));
}

#[test]
fn compact_finishes_among_readers_and_never_leaves_the_file_larger() {
    let sandbox = filled();
    sandbox.rkv(&["compact", DB]).assert().success();
    let (database, size) = (Database::new(sandbox.path(DB)), || sandbox.path(DB).metadata().unwrap().len());
    let before = size();
    // A reader that never ends is a refusal, and what had grown is given back.
    database.read(|_| Ok(sandbox.rkv(&["--timeout", "0.2", "compact", DB]).assert().code(3))).unwrap();
    assert_eq!(size(), before);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for millis in [70, 110, 130] {
            let (database, is_done) = (&database, &is_done);
            scope.spawn(move || {
                while !is_done.load(SeqCst) {
                    database
                        .read(|_| {
                            std::thread::sleep(std::time::Duration::from_millis(millis));
                            Ok(())
                        })
                        .unwrap();
                }
            });
        }
        let compacted = sandbox.rkv(&["compact", DB]).assert();
        is_done.store(true, SeqCst);
        compacted.success();
    });
    assert!(size() <= before, "{before} became {}", size());
}
