//! Waiting for another process to push.

use std::process::{Child, Stdio};
use std::time::Duration;

use assert_cmd::assert::OutputAssertExt;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{DB, Sandbox, scale, stdout};

fn start_waiter(sandbox: &Sandbox, line: &str) -> Child {
    let mut words: Vec<&str> = line.split(' ').collect();
    words.insert(1, DB);
    let mut waiter = sandbox.process(&words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(Duration::from_millis(150));
    assert!(waiter.try_wait().unwrap().is_none(), "{line} did not wait");
    waiter
}

#[test]
fn every_blocking_pop_wakes_on_a_file_that_did_not_exist() {
    for (wait, push, printed) in [
        ("blpop other q 0", "rpush q a b", "q\na\n"),
        ("brpop q 30", "rpush q a b", "q\nb\n"),
        ("brpoplpush q w 0", "rpush q a b", "b\n"),
        ("blmove q w left right 0", "rpush q a b", "a\n"),
        ("blmpop 0 1 q left count 2", "rpush q a b", "q\na\nb\n"),
        ("bzpopmin q 0", "zadd q 1 a 2 b", "q\na\n1\n"),
        ("bzpopmax q 0", "zadd q 1 a 2 b", "q\nb\n2\n"),
        ("bzmpop 0 1 q max", "zadd q 1 a 2 b", "q\nb\n2\n"),
    ] {
        let sandbox = Sandbox::new();
        let waiter = start_waiter(&sandbox, wait);
        assert!(sandbox.files().is_empty());
        sandbox.run("set unrelated 1").success();
        sandbox.run(push).success();
        waiter.wait_with_output().unwrap().assert().success().stdout(printed);
    }
}

#[test]
fn a_waiter_writes_nothing_and_ctrl_c_loses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("rpush other a").success();
    let before = std::fs::read(sandbox.path(DB)).unwrap();
    let waiter = start_waiter(&sandbox, "blpop q 0");
    kill_process(Pid::from_child(&waiter), Signal::TERM).unwrap();
    waiter.wait_with_output().unwrap().assert().interrupted().stdout("");
    assert!(std::fs::read(sandbox.path(DB)).unwrap() == before);
}

#[test]
fn a_timeout_is_nil_and_a_whole_script_does_not_wait() {
    let sandbox = Sandbox::new();
    sandbox.run_with(&["--resp"], "blmove q w left left 0.05").code(1).stdout("*-1\r\n");
    sandbox.script(&[], "blpop q 0\n").success().stdout("\n");
}

#[test]
fn eight_consumers_get_each_item_exactly_once() {
    let (sandbox, each) = (Sandbox::new(), scale(50, 2500));
    let run = sandbox.shell(&format!(
        r#"for c in $(seq 8); do
             (while item=$(rkv brpop db.redb q 0 | tail -1) && [ "$item" != end ]; do echo "$item"; done) &
           done
           seq 0 3 | xargs -P4 -I@ sh -c 'for i in $(seq {each}); do rkv -q lpush db.redb q $((@ * {each} + i)); done'
           rkv -q lpush db.redb q end end end end end end end end
           wait"#
    ));
    let mut items: Vec<u32> =
        stdout(&run.success().stderr("")).lines().map(|line| line.parse().unwrap()).collect();
    items.sort_unstable();
    assert_eq!(items, Vec::from_iter(1..=4 * each));
}
