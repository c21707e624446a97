//! Commands, transactions and jobs while a cluster reshards and fails over.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use predicates::str::contains;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::server::{Cluster, wait_until};
use crate::support::{Sandbox, stdout};
use crate::{Conversation, rkv, script};

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn watch_follows_its_keys_to_the_node_that_is_importing_them() {
    let cluster = Cluster::redis();
    let (url, slot) = (&cluster.url(), cluster.slot_of("a"));
    let mut session = Conversation::with(url);
    session.say("set {a}staying 1\nset {a}leaving 1");
    cluster.start_move(&slot, 2, 0);
    assert_eq!(session.say("watch {a}new\nmulti\nincr {a}new\nexec"), "[1]");
    assert_eq!(session.say("watch {a}staying\nmulti\nincr {a}staying\nexec"), "[2]");
    session.say("watch {a}new");
    rkv(&["incr", url, "{a}new"]).success();
    assert_eq!(session.say("multi\nincr {a}new\nexec"), "null");

    // Run where the watch is, this would make a second copy of a key that has not left.
    assert_eq!(session.say("watch {a}new\nmulti\nincr {a}staying\nexec"), "null");
    assert_eq!(cluster.nodes[0].ask(&["dbsize"]), "1");
    let hopeless = "watch {a}new\nmulti\nincr {a}staying\nexec\n".repeat(1000);
    script(url, &["--stream", "--timeout", "1"], &hopeless).code(3).stderr(contains("two nodes"));

    session.say("watch {a}leaving");
    cluster.finish_move(&slot, 2, 0);
    assert_eq!(session.say("multi\nincr {a}leaving\nexec"), "null");
    assert_eq!(session.say("watch {a}leaving\nmulti\nincr {a}leaving\nexec"), "[2]");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn lock_and_limit_work_on_a_slot_that_is_moving() {
    let (cluster, sandbox) = (Cluster::redis(), Sandbox::new());
    let (url, slot) = (cluster.url(), cluster.slot_of("a"));
    cluster.start_move(&slot, 2, 0);
    sandbox.shell(&format!("timeout 60 rkv lock {url} '{{a}}lock' --ttl 3 -- sleep 4")).success();
    let limit = format!("timeout 60 rkv limit {url} '{{a}}limit' 2 600");
    sandbox.shell(&format!("{limit}; {limit}")).success();
    sandbox.shell(&limit).code(1);
}

/// Runs `client` again and again, with the number of earlier runs, until `disturb` is done.
/// `disturb` is given a function that waits for two more runs. Returns the number of runs.
fn during(client: impl Fn(u32) + Sync, disturb: impl FnOnce(&dyn Fn()) + Send) -> u32 {
    let (runs, has_failed) = (AtomicU32::new(0), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let disturber = scope.spawn(|| {
            disturb(&|| {
                let wanted = runs.load(SeqCst) + 2;
                wait_until("the client goes on", || runs.load(SeqCst) >= wanted || has_failed.load(SeqCst));
            })
        });
        while !disturber.is_finished() {
            let run = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| client(runs.load(SeqCst))));
            has_failed.store(run.is_err(), SeqCst);
            run.unwrap();
            runs.fetch_add(1, SeqCst);
        }
    });
    runs.into_inner()
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn nothing_is_lost_doubled_or_reordered_through_resharding_and_failover() {
    let mut cluster = Cluster::redis();
    cluster.add(Cluster::new_node("redis"));
    cluster.replicate(3, 1);
    let url = &cluster.url();
    let keys: String = ["a", "b", "c"]
        .iter()
        .flat_map(|tag| (0..200).map(move |n| format!("set {{{tag}}}:{n} 1\n")))
        .collect();
    script(url, &["--stream", "-q"], &keys).success();
    let mut session = std::sync::Mutex::new(Conversation::with(url));
    let client = |run: u32| {
        let counts: String = (1..=30).flat_map(|n| [run * 30 + n; 3]).map(|n| format!("{n}\n")).collect();
        script(url, &["--stream"], &"incr a\nincr b\nincr c\n".repeat(30)).success().stdout(counts);
        let both = format!("{0}\n{0}\n", run + 1);
        script(url, &[], "incr {a}one\nincr {a}two").success().stdout(both.clone());
        script(url, &[], "incr {c}one\nincr {c}two").success().stdout(both);
        let mut session = session.lock().unwrap();
        while session.say("watch {c}watched\nmulti\nincr {c}watched\nexec") == "null" {}
        assert_eq!(
            stdout(&rkv(&["export", url, "--match", "*:*"]).success()).matches("\"key\"").count(),
            600
        );
    };
    let runs = during(client, |let_client_run| {
        let_client_run();
        for (tag, from, to) in [("a", 2, 0), ("b", 0, 1), ("c", 1, 2), ("c", 2, 1)] {
            cluster.move_slot(&cluster.slot_of(tag), from, to);
            let_client_run();
        }
        cluster.promote(3, &[]);
        let_client_run();
    });
    assert_eq!(session.get_mut().unwrap().say("get {c}watched"), format!("\"{runs}\""));
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn commands_wait_for_a_replica_to_take_over_from_a_dead_master() {
    let mut cluster = Cluster::redis();
    cluster.add(Cluster::new_node("redis"));
    cluster.replicate(3, 0);
    let (sandbox, other) = (Sandbox::new(), &format!("redis://127.0.0.1:{}", cluster.nodes[1].ports[0]));
    // This one was given the address of the master that dies.
    let mut session = Conversation::with(&cluster.url());
    session.say("mset a 1 b 1 c 1");
    wait_until("the replica has the key", || cluster.nodes[3].ask(&["dbsize"]) == "1");
    kill_process(Pid::from_child(&cluster.nodes[0].child), Signal::KILL).unwrap();
    cluster.nodes[0].child.wait().unwrap();
    rkv(&["--timeout", "0.5", "incr", other, "b"]).code(3);
    rkv(&["--timeout", "0.5", "keys", other, "*"]).code(3).stdout("");

    std::thread::scope(|scope| {
        let before = cluster.nodes[1].ask(&["info", "stats"]);
        scope.spawn(|| sandbox.rkv(&["script", other, "-c", "incr b"]).assert().success());
        scope.spawn(|| sandbox.rkv(&["keys", other, "*"]).assert().success().stdout("a\nb\nc\n"));
        scope.spawn(|| assert!(["2", "3"].contains(&&session.say("incr b")[..])));
        let commands = |stats: &str| -> u32 {
            stats
                .lines()
                .find_map(|line| line.strip_prefix("total_commands_processed:")?.trim().parse().ok())
                .unwrap()
        };
        wait_until("they are retrying", || {
            commands(&cluster.nodes[1].ask(&["info", "stats"])) > commands(&before) + 60
        });
        cluster.promote(3, &["takeover"]);
    });
    assert_eq!(session.say("get b"), "\"3\"");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_session_outlasts_the_node_in_its_url_when_that_hangs() {
    let mut cluster = Cluster::redis();
    cluster.add(Cluster::new_node("redis"));
    cluster.replicate(3, 0);
    let mut session = Conversation::with_options(&cluster.url(), &["--timeout", "3"]);
    session.say("set b 1");
    wait_until("the replica has the key", || cluster.nodes[3].ask(&["dbsize"]) == "1");
    // As when its machine is lost, the connection stays open and silent.
    kill_process(Pid::from_child(&cluster.nodes[0].child), Signal::STOP).unwrap();
    cluster.promote(3, &["takeover"]);
    assert_eq!(session.say("get b"), "\"1\"");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_blocking_pop_follows_a_planned_failover() {
    let mut cluster = Cluster::redis();
    cluster.add(Cluster::new_node("redis"));
    cluster.replicate(3, 0);
    let url = &cluster.url();
    std::thread::scope(|scope| {
        scope.spawn(|| rkv(&["blpop", url, "b", "60"]).success().stdout("b\njob\n"));
        wait_until("rkv waits", || cluster.nodes[0].ask(&["info", "clients"]).contains("blocked_clients:1"));
        cluster.promote(3, &[]);
        rkv(&["rpush", url, "b", "job"]).success();
    });
}
