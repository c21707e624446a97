//! Append-only files that are written here, command by command.

use assert_cmd::assert::Assert;
use predicates::str::contains;
use rkv::text::quote::split;

use crate::sample::{LATER, rdb_file};
use crate::support::{DB, Sandbox};

/// A script's lines as a server would log them.
pub fn logged(script: &str) -> Vec<u8> {
    let mut log = Vec::new();
    for line in script.lines() {
        if line.starts_with('#') {
            log.extend(format!("{line}\r\n").bytes());
            continue;
        }
        let words = split(line.as_bytes()).unwrap();
        log.extend(format!("*{}\r\n", words.len()).bytes());
        for word in words {
            log.extend([format!("${}\r\n", word.len()).as_bytes(), &word, b"\r\n"].concat());
        }
    }
    log
}

fn import(log: &[u8], options: &[&str]) -> (Sandbox, Assert) {
    let sandbox = Sandbox::new();
    let ended = sandbox.rkv(&["import", DB]).args(options).write_stdin(log).assert();
    (sandbox, ended)
}

/// Imports the log of `script`, and checks what the commands of `queries` then print.
#[track_caller]
fn assert_leaves(script: &str, options: &[&str], queries: &str, expected: &str) -> Assert {
    let (sandbox, ended) = import(&logged(script), options);
    let ended = ended.success();
    sandbox.script(&[], queries).stdout(expected.to_owned());
    ended
}

#[track_caller]
fn assert_refused(log: &[u8], options: &[&str], complaint: &str) {
    let (sandbox, ended) = import(log, options);
    ended.code(2).stderr(contains(complaint)).stderr(contains("nothing was stored"));
    assert!(sandbox.files().is_empty());
}

#[test]
fn slots_that_a_node_gave_up_take_their_keys_along() {
    // The slots of a, b and c are 15495, 3300 and 7365.
    let keys = "mset a 1 b 1 {b}2 1 c 1\nselect 1\nset b 1\n";
    let trimmed = format!("{keys}TRIMSLOTS RANGES 2 0 3300 15495 15495\nset {{b}}new 1");
    assert_leaves(&trimmed, &[], "keys *\nselect 1\nkeys *", "c\nOK\n{b}new\n");
    assert_leaves(&format!("{keys}cluster flushslot 3300 async"), &[], "keys *", "a\nc\n");
    assert_refused(&logged("trimslots ranges 1 0"), &[], "TRIMSLOTS");
    assert_refused(&logged("function restore a-library-and-its-checksum"), &[], "FUNCTION");
}

#[test]
fn options_apply_to_the_keys_that_are_left_at_the_end() {
    let script = "#TS:1700000000\nset junk 1\nflushall\nsadd tmp a\nsadd other b\nsunionstore keep:u tmp other\n\
                  rename tmp keep:r\nmset keep:gone 1 x 2\n#TS:1700000001\nrename keep:gone y\n\
                  select 2\nset keep:m 1\nmove keep:m 1\nswapdb 1 4";
    assert_leaves(
        script,
        &["--match", "keep:*", "--from-db", "0"],
        "keys *\nscard keep:u",
        "keep:r\nkeep:u\n2\n",
    )
    .stderr("rkv: imported 2 keys, and left out 4: 1 belonged to another database, 3 did not match\n");
    assert_leaves(script, &["--from-db", "4", "-n", "0"], "keys *", "keep:m\n");
}

#[test]
fn logged_commands_never_touch_the_keys_that_were_there() {
    let sandbox = Sandbox::new();
    sandbox.script(&[], "mset mine 1 count 100 deleted 1").success();
    let log = logged("flushall\ndel deleted\nincr count");
    let import = |options: &[&str]| sandbox.rkv(&["import", DB]).args(options).write_stdin(&log[..]).assert();
    import(&[]).code(2).stderr(contains("key \"count\" already exists"));
    import(&["--replace"]).success();
    assert_eq!(sandbox.reply("mget mine deleted count"), "1\n1\n1");
}

#[test]
fn only_the_last_deadline_counts() {
    let script = format!(
        "set extended 1 pxat 1000\nincr extended\npexpireat extended {LATER}\n\
         set over 1 pxat 1000\nincr over\n\
         hset h kept 1 over 2\nhpexpireat h 1000 fields 2 kept over\nhpersist h fields 1 kept"
    );
    assert_leaves(&script, &[], "keys *\nget extended\nhkeys h", "extended\nh\n2\nkept\n")
        .stderr(contains("1 had expired"));
    assert_leaves(&script, &["--no-expiry"], "get over\nttl extended\nhlen h", "2\n-1\n2\n");

    let snapshot = rdb_file(&[b"\xfc", &1000u64.to_le_bytes()[..], b"\x00\x01k\x014"].concat());
    let (sandbox, ended) = import(&[snapshot, logged("incr k\npersist k")].concat(), &[]);
    ended.success().stderr("");
    assert_eq!(sandbox.reply("get k"), "5");
}

#[test]
fn lifetimes_count_from_now_and_deliveries_keep_their_times() {
    let script = "setex k 1000 v\nxadd s 1-1 a 1\npexpireat s 1000\nxgroup create s g 0\n\
                  xclaim s g ann 0 1-1 time 1700000000000 retrycount 2 force justid\npersist s";
    let (sandbox, _) = import(&logged(script), &[]);
    assert!((900..=1000).contains(&sandbox.reply("ttl k").parse::<i64>().unwrap()));
    sandbox.rkv(&["export", DB]).assert().stdout(contains(r#""delivered":1700000000000,"count":2"#));
}

#[test]
fn a_cut_tail_is_refused_unless_it_is_allowed() {
    for start in [logged("set k 1"), rdb_file(b"\x00\x01k\x011")] {
        for tail in [logged("incr k"), logged("multi\nincr k\n#TS:1\nexec")] {
            for cut in 1..tail.len() {
                let log = [&start, &tail[..cut]].concat();
                assert_refused(&log, &[], "--allow-truncated");
                let (sandbox, ended) = import(&log, &["--allow-truncated"]);
                ended.success().stderr(contains(format!("cut off, from byte {} on", start.len())));
                assert_eq!(sandbox.reply("get k"), "1");
            }
            assert_eq!(import(&[&start[..], &tail].concat(), &[]).0.reply("get k"), "2");
        }
    }
}

#[test]
fn damage_is_never_taken_for_a_cut_tail() {
    let sound = logged("set k 1");
    for damage in ["junk", "*0\r\n", "*1\r\n$1\r\nab\r\n", "*-1\r\n", "*1\n$4\nping\n", "*1\r\n:1\r\n"] {
        assert_refused(&[&sound, damage.as_bytes()].concat(), &["--allow-truncated"], "byte 27: ");
    }
    assert_refused(b"*1\r\n$18446744073709551615\r\n", &[], "1 GB");
    assert_refused(&logged("select x"), &["--skip-unsupported"], "SELECT");
}

#[test]
fn a_key_of_a_type_that_rkv_lacks_is_followed_to_the_end() {
    assert_leaves("arset a 0 x\nrename a b\ndel b\nvadd v values 1 1 e\nset v 1", &[], "keys *", "v\n")
        .stderr("");
    assert_leaves("arset a 0 x\npexpireat a 1000\narset a 1 y\nset k 1", &[], "keys *", "k\n");
    let script = "arset a 0 x\nrename a b\nset k 1";
    assert_refused(&logged(script), &[], "key \"b\": rkv cannot hold an array");
    assert_leaves(script, &["--match", "[ak]"], "keys *", "k\n");
    assert_leaves(script, &["--skip-unsupported"], "keys *", "k\n").stderr(contains("1 could not be held"));
}

#[test]
fn commands_that_are_unknown_or_fail_are_named() {
    for (line, complaint) in [
        ("eval script 0", "EVAL \"script\" at byte 27: rkv lacks this command"),
        ("lpush k x", "LPUSH \"k\" at byte 27: WRONGTYPE"),
        ("set k", "wrong number of arguments"),
        ("exec", "out of place"),
        ("select 20\nset k 2", "database 20"),
        ("select 20\nmove high 0", "above 15"),
    ] {
        let script = format!("set k 1\n{line}");
        assert_refused(&logged(&script), &["--match", "k"], complaint);
        assert_leaves(&script, &["--skip-unsupported"], "get k", "1\n").stderr(contains(complaint));
    }
    assert_leaves("set k 1\nselect 20\nset k 2", &["--from-db", "0"], "get k", "1\n");
    assert_leaves("select 20\nset k 2\nflushall\nselect 0\nset k 1", &[], "get k", "1\n").stderr("");
}

#[test]
fn a_folder_is_read_as_its_manifest_says() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("dir")).unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(sandbox.path("dir").join(name), bytes).unwrap();
    let import = |source| sandbox.rkv(&["import", DB, source, "--replace", "--allow-truncated"]).assert();
    import("dir").code(2).stderr(contains("no manifest"));
    let manifest = "# a comment\nfile old seq 1 type h\nfile \"a b\" seq 2 type i startoffset 0\r\n\
                    file base seq 2 type b\nfile last seq 3 type i\nfile empty seq 4 type i\n";
    write("x.manifest", manifest.as_bytes());
    write("temp-x.manifest", b"");
    write("base", &rdb_file(b"\x00\x01k\x01a"));
    write("a b", &logged("append k b\nselect 1"));
    write("empty", b"");
    import("dir").code(2).stderr(contains("dir/last: No such file"));
    write("last", b"*1\r\n");
    import("dir").code(2).stderr(contains("dir/last: byte 0: the file is cut off, though another follows"));
    write("last", &logged("append k c"));
    for part in ["dir/base", "dir/last"] {
        import(part).code(2).stderr(contains("only a part of the data"));
    }
    for source in ["dir", "dir/x.manifest"] {
        import(source).success().stderr("");
        assert_eq!(sandbox.reply("get k"), "abc");
    }
    write("x.manifest", b"file ../db.redb seq 1 type b\n");
    import("dir").code(2).stderr(contains("line 1: a manifest may name only files beside it"));
}
