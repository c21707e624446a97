//! Other processes: holders of the lock, racing makers of the file, and readers beside writers.

use std::ops::Bound::Included;
use std::process::{Child, Stdio};
use std::time::Duration;

use predicates::str::contains;
use redb::StorageBackend;
use redb::backends::FileBackend;
use rkv::store::Database;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{DB, Sandbox, scale};
use crate::text;

const TURN: u64 = (1 << 62) + 1001;

/// A database whose writer's lock is held, as by a process that was stopped.
fn held() -> (Sandbox, FileBackend) {
    let sandbox = Sandbox::new();
    sandbox.run("set k old").success();
    let holder =
        FileBackend::new(std::fs::File::options().read(true).write(true).open(sandbox.path(DB)).unwrap());
    holder.lock_range(Included(TURN), Included(TURN)).unwrap();
    (sandbox, holder)
}

/// A write that has had time to start waiting. The tests also hold if it has not.
fn waiting_write(sandbox: &Sandbox) -> Child {
    let child =
        sandbox.process(&["set", DB, "k", "new"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    std::thread::sleep(Duration::from_millis(300));
    child.unwrap()
}

#[test]
fn a_stopped_writer_times_out_other_writers_and_no_reader() {
    let (sandbox, holder) = held();
    for timeout in ["0", "0.2"] {
        sandbox.run_with(&["--timeout", timeout], "set k new").code(3).stderr(contains("busy"));
        sandbox.run_with(&["--timeout", timeout], "get k").success().stdout("old\n");
    }
    let waiter = waiting_write(&sandbox);
    holder.close().unwrap();
    assert!(waiter.wait_with_output().unwrap().status.success());
    assert_eq!(sandbox.reply("get k"), "new");
}

#[test]
fn a_read_that_may_not_wait_works_beside_a_writer() {
    let sandbox = Sandbox::new();
    // Every other value is too large for the log, so that redb is written too.
    let line = format!(
        "rkv -q set db.redb k v; head -c 140000 /dev/urandom > large
        (until [ -e stop ]; do rkv -q incr db.redb n; rkv -qx set db.redb large < large; done) &
        trap 'touch stop; wait' EXIT
        for i in $(seq {}); do rkv -q --timeout 0 get db.redb k; done",
        scale(60, 3000)
    );
    sandbox.shell(&line).success().stderr("");
}

#[test]
fn a_snapshot_outlasts_the_folding_and_reuse_of_the_log() {
    let sandbox = Sandbox::new();
    sandbox.script(&["-q"], (0..2000).map(|n| format!("set k{n} old\n")).collect::<String>()).success();
    sandbox.run("set k1500 logged").success();
    let read = Database::new(sandbox.path(DB)).read(|db| {
        for round in 0..4 {
            let noise = format!("head -c 50000 /dev/urandom | rkv -qx set db.redb noise{round}");
            sandbox.shell(&format!("{noise}; rkv -q mset db.redb k1500 new k7 new")).success();
        }
        Ok([db.get(b"k1500")?.unwrap().bytes.to_vec(), db.get(b"k7")?.unwrap().bytes.to_vec()])
    });
    assert_eq!(read.unwrap(), [&b"logged"[..], b"old"]);
}

#[test]
fn a_signal_ends_a_wait_for_the_lock() {
    let (sandbox, _holder) = held();
    let waiter = waiting_write(&sandbox);
    kill_process(Pid::from_child(&waiter), Signal::TERM).unwrap();
    assert_eq!(waiter.wait_with_output().unwrap().status.code(), None);
    assert_eq!(sandbox.reply("get k"), "old");
}

#[test]
fn a_write_that_waited_goes_to_the_file_that_has_the_name_now() {
    for change in ["rm db.redb", "rkv set other a 1; mv other db.redb", ": > db.redb"] {
        let (sandbox, holder) = held();
        let waiter = waiting_write(&sandbox);
        sandbox.shell(change).success();
        holder.close().unwrap();
        let output = waiter.wait_with_output().unwrap();
        assert!(output.status.success(), "{change}: {}", text(&output.stderr));
        assert_eq!(sandbox.reply("get k"), "new", "{change}");
    }
}

#[test]
fn racing_makers_of_a_file_lose_no_write() {
    for start in ["", ": > db.redb", "ln -s target db.redb"].repeat(scale(2, 50)) {
        let sandbox = Sandbox::new();
        let race = "for i in 1 2 3 4 5 6; do rkv -q incr db.redb n & rkv -q dbsize db.redb & done; wait";
        sandbox.shell(&format!("{start}\n{race}")).success().stderr("");
        assert_eq!(sandbox.reply("get n"), "6", "{start}");
    }
}

#[test]
fn readers_beside_opening_writers_never_fail_or_go_back() {
    let (sandbox, rounds) = (Sandbox::new(), scale(15, 500));
    sandbox.run("set n 0").success();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..rounds {
                    let [written, read] =
                        ["incr n", "get n"].map(|line| sandbox.reply(line).parse::<u32>().unwrap());
                    assert!(read >= written);
                }
            });
        }
    });
    assert_eq!(sandbox.reply("get n"), (4 * rounds).to_string());
    sandbox.rkv(&["check", DB]).assert().success();
}
