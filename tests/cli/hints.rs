//! What rkv says of a line that it cannot run.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::server::Server;
use crate::support::{DB, Sandbox};

#[test]
fn a_command_that_rkv_lacks_is_not_taken_for_a_typo() {
    let sandbox = Sandbox::new();
    for line in ["ARSET k 0 v", "vadd k", "ts.add k", "bf.scandump k 0", "object freq k"] {
        let says = || contains("rkv does not have Redis's").and(contains("did you mean").not());
        sandbox.run(line).code(2).stderr(says());
        sandbox.script(&[], line).code(2).stderr(says());
    }
    sandbox.run("bf.ad k v").code(2).stderr(contains("did you mean 'bf.add'"));
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn every_command_of_redis_is_there_or_said_to_be_lacking() {
    let listed = Server::redis().ask(&["command", "list"]);
    let lacking: Vec<&str> = listed
        .lines()
        .filter(|name| !name.contains('|') && rkv::commands::find(name.as_bytes()).is_none())
        .collect();
    assert!(lacking.len() > 50);
    let ran = Sandbox::new().script(&["--keep-going"], lacking.join("\n")).code(2);
    let said = String::from_utf8_lossy(&ran.get_output().stderr);
    for name in lacking {
        assert!(said.contains(&format!("does not have Redis's {};", name.to_uppercase())), "{name}");
    }
}

#[test]
fn a_pasted_prompt_is_dropped_by_the_shell_and_named_by_a_script() {
    let sandbox = Sandbox::new();
    sandbox.rkv(&["shell", DB]).write_stdin("info>ping").assert().code(2).stdout("");
    for prompt in [
        "127.0.0.1:6379> ",
        "127.0.0.1:6379[2](TX)>",
        "redis> ",
        "> ",
        "redis /run/redis.sock> ",
        "db.redb[0]> ",
    ] {
        let line = format!("{prompt}echo a>b");
        sandbox
            .rkv(&["shell", DB])
            .write_stdin(format!("{line}\r{prompt}\r{line}"))
            .assert()
            .success()
            .stdout("a>b\na>b\n");
        sandbox
            .script(&[], line)
            .code(2)
            .stderr(contains("line 1").and(contains("looks like a pasted prompt")));
    }
}
