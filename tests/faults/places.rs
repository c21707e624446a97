//! Where the file is: a full disk, no permission, links, and files that are not rkv's.

use std::os::unix::process::CommandExt;

use assert_cmd::Command;
use predicates::str::contains;

use crate::support::{DB, RKV, Sandbox};

#[test]
fn a_full_disk_changes_nothing_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let too_much = "head -c 3000000 /dev/zero | tr '\\0' x | (ulimit -f 2000; rkv -x set db.redb k)";
    sandbox.shell(too_much).code(3).stderr(contains("too large"));
    assert!(sandbox.files().is_empty());
    sandbox.run("set k old").success();
    sandbox.shell(too_much).code(3).stderr(contains("too large"));
    assert_eq!(sandbox.reply("get k"), "old");
    assert!(sandbox.path(DB).metadata().unwrap().len() < 256 << 10);
    assert_eq!(sandbox.files(), [DB]);
    sandbox.run("set k new").success();
}

#[test]
fn reading_needs_no_write_permission_even_after_a_crash() {
    let sandbox = Sandbox::new();
    sandbox.run("set k old").success();
    let mut bytes = std::fs::read(sandbox.path(DB)).unwrap();
    // The flags that a writer leaves when it is killed just as it commits.
    bytes[9] |= 2 | 8;
    std::fs::write(sandbox.path("crashed"), &bytes).unwrap();
    // Root may write anything, and another user may not be able to reach the build folder.
    sandbox.shell(&format!("cp '{RKV}' rkv; chmod 444 db.redb crashed; chmod 555 . rkv")).success();
    let run = |args: &[&str]| {
        let mut command = sandbox.program(sandbox.path("rkv").to_str().unwrap());
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        Command::from_std(command).args(args).assert()
    };
    for file in [DB, "crashed"] {
        run(&["get", file, "k"]).success().stdout("old\n");
        run(&["check", file]).success();
        run(&["set", file, "k", "new"]).code(3).stderr(contains("Permission denied"));
    }
    run(&["set", "another", "k", "new"]).code(3).stderr(contains("cannot create it: permission denied"));
    sandbox.shell("chmod 755 .; chmod 666 db.redb; chmod 555 .").success();
    run(&["set", DB, "k", "new"]).success();
    sandbox.shell("chmod 333 .").success();
    run(&["set", "dropped", "k", "new"]).success();
    sandbox.shell("chmod 755 .").success();
    assert_eq!(sandbox.files(), ["crashed", DB, "dropped", "rkv"]);
    assert_eq!(std::fs::read(sandbox.path("crashed")).unwrap(), bytes);
}

#[test]
fn a_link_is_followed_and_a_link_into_a_missing_folder_is_not_empty() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir a; ln -s a/link db.redb; ln -s real a/link; ln -s gone/real lost").success();
    sandbox.run("set k v").success();
    sandbox
        .shell("test -L db.redb; rkv get a/real k; ls -l a/real")
        .success()
        .stdout(contains("v\n-rw-------"));
    sandbox.rkv(&["get", "lost", "k"]).assert().code(3).stderr(contains("no such folder"));
}

#[test]
fn other_files_are_refused_untouched() {
    let sandbox = Sandbox::new();
    drop(redb::Database::create(sandbox.path("foreign")).unwrap());
    sandbox.shell("echo words > text; head -c 8192 /dev/zero > zeros; head -c 20 foreign > stub").success();
    for name in ["foreign", "text", "zeros", "stub"] {
        let before = std::fs::read(sandbox.path(name)).unwrap();
        sandbox.rkv(&["get", name, "k"]).assert().code(3);
        sandbox.rkv(&["set", name, "k", "v"]).assert().code(3);
        assert!(std::fs::read(sandbox.path(name)).unwrap() == before, "{name}");
    }
    sandbox.shell("mkfifo pipe; rkv set pipe k v").code(3).stderr(contains("not a regular file"));
}
