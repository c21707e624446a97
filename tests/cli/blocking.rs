//! Waiting for another process to push.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

use assert_cmd::assert::OutputAssertExt;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::server::wait_until;
use crate::support::{DB, Sandbox, scale, stdout};

fn start_waiter(sandbox: &Sandbox, line: &str) -> Child {
    let mut words: Vec<&str> = line.split(' ').collect();
    words.insert(1, DB);
    let mut waiter = sandbox
        .process(&words)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A waiter makes its socket, takes its place, and then sleeps.
    let process = Path::new("/proc").join(waiter.id().to_string());
    wait_until("the waiter sleeps", || {
        assert!(waiter.try_wait().unwrap().is_none(), "{line} did not wait");
        let mut open =
            process.join("fd").read_dir().unwrap().filter_map(|entry| entry.ok()?.path().read_link().ok());
        open.any(|target| target.to_string_lossy().starts_with("socket:"))
            && status(&waiter, "State").starts_with('S')
    });
    waiter
}

fn status(process: &Child, field: &str) -> String {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap().trim().to_owned()
}

fn printed(waiter: Child) -> String {
    stdout(&waiter.wait_with_output().unwrap().assert().success())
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

#[test]
fn waiters_are_served_in_order_of_arrival() {
    for file_exists in [false, true] {
        let sandbox = Sandbox::new();
        if file_exists {
            sandbox.reply("set unrelated 1");
        }
        let lines = ["blpop q 0", "blpop other q 0", "blmpop 0 1 q left"].iter().cycle().take(12);
        let waiters: Vec<_> = lines.map(|line| start_waiter(&sandbox, line)).collect();
        sandbox.reply("rpush q 0 1 2 3 4 5 6 7 8 9 10 11");
        for (at, waiter) in waiters.into_iter().enumerate() {
            assert_eq!(printed(waiter), format!("q\n{at}\n"));
        }
    }
}

#[test]
fn a_write_wakes_only_those_who_wait_for_its_keys() {
    let sandbox = Sandbox::new();
    sandbox.reply("set unrelated 1");
    let mut waiter = start_waiter(&sandbox, "blpop q 0");
    let sleeps = || status(&waiter, "voluntary_ctxt_switches").parse::<u64>().unwrap();
    let (start, before) = (Instant::now(), sleeps());
    sandbox.shell("for n in $(seq 30); do rkv -q mset db.redb $(seq $((n * 20))); done").success();
    // It also wakes by itself once a second.
    let (woken, allowed) = (sleeps() - before, 3 * (start.elapsed().as_secs() + 2));
    waiter.kill().and_then(|()| waiter.wait()).unwrap();
    assert!(woken <= allowed, "woken {woken} times");
}

#[test]
fn a_key_of_another_type_ends_no_wait() {
    let sandbox = Sandbox::new();
    let [list, sorted_set, stream] =
        ["blpop k 0", "bzpopmin k 0", "xread block 0 streams k $"].map(|line| start_waiter(&sandbox, line));
    sandbox.reply("set k text");
    sandbox.script(&[], "del k\nzadd k 1 member").success();
    assert_eq!(printed(sorted_set), "k\nmember\n1\n");
    sandbox.reply("xadd k 1 f v");
    assert_eq!(printed(stream), "k\n1-0\nf\nv\n");
    sandbox.script(&[], "del k\nrpush k element").success();
    assert_eq!(printed(list), "k\nelement\n");
}

#[test]
fn a_waiter_follows_a_file_that_is_replaced() {
    let sandbox = Sandbox::new();
    sandbox.reply("set unrelated 1");
    let waiter = start_waiter(&sandbox, "blpop q 60");
    sandbox.shell("rkv -q rpush new.redb q item; mv new.redb db.redb").success();
    assert_eq!(printed(waiter), "q\nitem\n");
}

#[test]
fn a_waiter_whose_reader_has_gone_ends_and_takes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.reply("xgroup create s g 0 mkstream");
    for line in ["blpop q 0", "xreadgroup group g ann block 0 streams s >"] {
        let mut waiter = start_waiter(&sandbox, line);
        waiter.stdout = None;
        waiter.wait_with_output().unwrap().assert().success().stderr("");
    }
}
