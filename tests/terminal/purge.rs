use crate::support::{DB, Sandbox};

#[test]
fn only_matching_keys_go() {
    let sandbox = Sandbox::new();
    let script: String = (0..10_000).map(|n| format!("set k:{n} 1\n")).collect();
    sandbox.script(&["-q"], script + "hset j7 f v\nrpush l7 a\nselect 1\nset k:7 1").success();
    sandbox.rkv(&["purge", DB, "k:*7"]).assert().success().stdout("1000\n");
    assert_eq!(sandbox.reply("keys *7"), "j7\nl7");
    assert_eq!(sandbox.reply("dbsize"), "9002");
    sandbox.rkv(&["purge", DB, "*"]).assert().success().stdout("9002\n");
    sandbox.rkv(&["purge", "-n", "1", DB, "*"]).assert().success().stdout("1\n");
}

#[test]
fn long_names_are_taken_in_rounds() {
    let sandbox = Sandbox::new();
    let long = "x".repeat(900_000);
    let script: String = (0..6).map(|n| format!("set {n}{long} 1\nset {n}y 1\n")).collect();
    sandbox.script(&["-q"], script).success();
    sandbox.rkv(&["purge", DB, "?x*"]).assert().success().stdout("6\n");
    assert_eq!(sandbox.reply("keys *"), "0y\n1y\n2y\n3y\n4y\n5y");
}

#[test]
fn a_dry_run_or_no_match_leaves_the_file_alone() {
    let sandbox = Sandbox::new();
    sandbox.rkv(&["purge", DB, "*"]).assert().success().stdout("0\n");
    assert!(sandbox.files().is_empty());
    sandbox.run("mset a:1 x a:2 x b x").success();
    let before = std::fs::read(sandbox.path(DB)).unwrap();
    sandbox.rkv(&["purge", DB, "a:*", "--dry-run"]).assert().success().stdout("a:1\na:2\n");
    sandbox.rkv(&["purge", DB, "c*"]).assert().success().stdout("0\n");
    // What an unset variable and an unquoted `*` leave on the line.
    sandbox.rkv(&["purge", DB, ""]).assert().success().stdout("0\n");
    sandbox.rkv(&["purge", DB]).assert().code(2);
    sandbox.rkv(&["purge", DB, "b", "a:1"]).assert().code(2);
    assert!(before == std::fs::read(sandbox.path(DB)).unwrap());
}

#[test]
#[cfg(target_os = "linux")]
fn a_lost_count_is_not_taken_for_a_failure_to_delete() {
    let sandbox = Sandbox::new();
    sandbox.run("set a 1").success();
    sandbox.shell("rkv purge db.redb '*' >/dev/full").code(4);
    assert_eq!(sandbox.reply("dbsize"), "0");
}
