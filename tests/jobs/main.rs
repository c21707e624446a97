//! `lock`, `cache`, `work` and `limit`, on a file and on servers.

#[path = "../support/mod.rs"]
mod support;

mod cache;
mod limit;
mod lock;
mod work;

use assert_cmd::assert::Assert;
use support::Sandbox;

/// Runs bash in a new folder, with the file or URL in `$db`. `await CMD` repeats CMD until it
/// succeeds, and `status CMD` prints CMD's exit status.
fn on(db: &str, script: &str) -> Assert {
    let helpers = r#"
        await() { for _ in $(seq 6000); do "$@" && return; sleep 0.02; done; echo "never: $*"; exit 1; }
        status() { "$@" && echo 0 || echo $?; }
        gone() { ! rkv -q exists "$db" "$1"; }"#;
    Sandbox::new().shell(&format!("db='{db}'{helpers}\n{script}")).success()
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
#[ignore = "needs Valkey: run .ci/run"]
fn all_four_work_on_a_valkey_cluster() {
    let cluster = support::server::Cluster::start("valkey");
    let script = r#"
        rkv lock "$db" a -- echo locked
        for word in first second; do rkv cache "$db" b --ttl 600 -- echo $word; done
        for _ in 1 2; do status rkv limit "$db" c 1 600; done
        status rkv work "$db" q --drain -- cat
        rkv -q rpush "$db" '{q}' item
        rkv work "$db" '{q}' --drain --retries 0 -- false
        rkv lpop "$db" '{q}:failed'"#;
    on(&cluster.url(), script).stdout("locked\nfirst\nfirst\n0\n1\n2\nitem\n");
}
