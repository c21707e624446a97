//! `lock`, `cache`, `enqueue`, `work`, `queue` and `limit`, on a file and on servers.

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code)]
#[path = "../differential/clock.rs"]
mod clock;
#[allow(dead_code)]
#[path = "../terminal/tmux.rs"]
mod tmux;

mod cache;
mod chaos;
mod fallbacks;
mod guard;
mod keyboard;
mod limit;
mod lock;
mod pops;
mod queue;
mod work;

use assert_cmd::assert::Assert;
use support::Sandbox;

/// `await CMD` repeats CMD until it succeeds, and `status CMD` prints CMD's exit status. `hold`
/// is a program that makes the file `up` and runs until there is a file `end`. `in_line PID` waits
/// until that process has locked a byte of a line, or sleeps while connected to a server.
const HELPERS: &str = r#"
    await() { for _ in $(seq 3000); do "$@" && return; sleep 0.02; done; echo "never: $*"; exit 1; }
    status() { "$@" && echo 0 || echo $?; }
    gone() { ! rkv -q exists "$db" "$1"; }
    dead() { ! grep -qs '^State:.[^Z]' /proc/$1/status; }
    is_asleep() { ls -l /proc/$1/fd 2>&1 | grep socket >/dev/null && grep -q '^State:.S' /proc/$1/status; }
    has_place() {
        for byte in $(grep -hs '^lock:' /proc/$1/fdinfo/* | awk '{ print $(NF - 1) }'); do
            ((byte >> 60 == 3)) && return
        done
        false
    }
    in_line() { if [[ $db == *://* ]]; then await is_asleep $1; else await has_place $1; fi; }
    counts() { rkv --raw queue "$db" q | paste -sd' '; }
    hold=(sh -c 'touch up; until [ -e end ] || [ ! -e up ]; do sleep 0.02; done')"#;

/// Runs bash in a new folder, with the file or URL in `$db`.
fn on(db: &str, script: &str) -> Assert {
    Sandbox::new().shell(&format!("db='{db}'{HELPERS}\n{script}")).success()
}

/// Makes tests of functions that take a file or a URL.
macro_rules! everywhere {
    ($($test:ident),* $(,)?) => {
        mod file {
            $(#[test] fn $test() { super::$test(crate::support::DB); })*
        }
        mod redis {
            $(#[test]
            #[ignore = "needs Redis: run .ci/run"]
            fn $test() { super::$test(&crate::support::server::Server::redis().url()); })*
        }
    };
}
use everywhere;

#[test]
fn bad_usage_changes_nothing() {
    let sandbox = Sandbox::new();
    for line in [
        "lock l",
        "lock l --slots 0 -- true",
        "lock l --every 0 -- true",
        "lock l --wait -1 -- true",
        "lock l --ttl 3fortnights -- true",
        "cache k -- true",
        "cache --ttl 1 --by-key -- true",
        "cache --ttl 1 --env A=b -- true",
        "cache --ttl 1000y -- true",
        "enqueue q --priority high a",
        "enqueue q --delay soon a",
        "enqueue q --json --csv a",
        "work q -j 0 -- true",
        "work q --job-timeout 0 -- true",
        "queue q --failed --retry",
        "limit k 1 0",
    ] {
        sandbox.run(line).append_context("line", line).code(2).stdout("");
    }
    sandbox.rkv(&["lock", "", "l", "--", "true"]).assert().code(2);
    assert!(sandbox.files().is_empty());
}

#[test]
#[ignore = "needs Valkey: run .ci/run"]
fn all_of_them_work_on_a_valkey_cluster() {
    let cluster = support::server::Cluster::start("valkey");
    let script = r#"
        for _ in 1 2; do rkv lock "$db" a --slots 2 --every 1h -- echo locked; done
        for _ in 1 2; do rkv cache "$db" b --ttl 10m -- sh -c 'echo >> runs; wc -l < runs'; done
        for _ in 1 2; do status rkv limit "$db" c 1 600; done
        status rkv work "$db" q --drain -- cat
        rkv enqueue "$db" '{q}' --priority 1 --delay 0.01 item
        status rkv work "$db" '{q}' --drain --retries 0 -- false
        rkv queue "$db" '{q}' --retry; rkv work "$db" '{q}' --drain -- echo {}; rkv --json queue "$db" '{q}'"#;
    let counts = r#"{"waiting":0,"delayed":0,"running":0,"done":1,"failed":0}"#;
    on(&cluster.url(), script).stdout(format!("locked\n1\n1\n0\n1\n2\n1\n1\n1\nitem\n{counts}\n"));
}
