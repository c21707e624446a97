//! `update`, `edit`, `grep`, `env` and `follow`, on a file and on servers.

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code)]
#[path = "../terminal/tmux.rs"]
mod tmux;

mod edit;
mod env;
mod follow;
mod grep;
mod json;
mod python;
mod update;

use assert_cmd::assert::Assert;
use support::Sandbox;

/// `kv` is rkv on the database. `await CMD` repeats CMD until it succeeds, and `status CMD` prints
/// CMD's exit status. `is A B` fails unless the two are equal. Temporary files go into `tmp`.
const HELPERS: &str = r#"
    kv() { rkv -f "$db" "$@"; }
    await() { for _ in $(seq 3000); do "$@" && return; sleep 0.02; done; echo "never: $*"; exit 1; }
    status() { "$@" && echo 0 || echo $?; }
    is() { [ "$1" = "$2" ] || { echo "got '$1', not '$2'"; exit 1; }; }
    trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
    mkdir tmp; export db TMPDIR=$PWD/tmp; unset VISUAL EDITOR"#;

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
fn help_lists_them_and_completion_offers_their_keys() {
    let script = r#"
        kv -q mset colour red count 1
        for name in update edit grep env follow; do rkv --help | grep -c "^  $name "; done
        for line in 'update db.redb' '-f db.redb edit' 'env -i db.redb' 'follow db.redb' 'grep db.redb x'; do
            rkv __complete fish "rkv $line col" | grep -c colour
        done"#;
    on(support::DB, script).stdout("1\n".repeat(10));
}

#[test]
#[ignore = "needs Valkey: run .ci/run"]
fn all_of_them_work_on_a_valkey_cluster() {
    let script = r#"
        kv -q set a one; kv -q set b two; kv -q hset c WORD three
        kv update a -- tr a-z A-Z
        EDITOR='echo TWO >' kv edit b
        kv grep -i 'o|three'
        kv env c -- printenv WORD
        kv follow a | head -n 1"#;
    let cluster = support::server::Cluster::start("valkey");
    on(&cluster.url(), script).stdout("a\t1\tONE\nb\t1\tTWO\nc\tWORD\tthree\nthree\nONE\n");
}
