use std::time::Duration;

use predicates::str::contains;
use rkv::store::{Database, Intent};

use crate::support::{DB, Sandbox, scale};
use crate::{everywhere, on};

everywhere!(no_update_is_lost, statuses, signals_reach_the_program, a_suspended_holder_loses_the_lock);

fn no_update_is_lost(db: &str) {
    let each = scale(2, 63);
    let script = format!(
        r#"rkv -q set "$db" n 0
        add='rkv -q set "$0" n $(($(rkv get "$0" n) + 1))'
        for _ in $(seq 16); do (for _ in $(seq {each}); do rkv lock "$db" l -- sh -c "$add" "$db"; done) & done
        wait; rkv get "$db" n; rkv keys "$db" '*'"#
    );
    on(db, &script).stdout(format!("{}\nn\n", 16 * each)).stderr("");
}

fn statuses(db: &str) {
    let script = r#"
        status rkv lock "$db" l -- sh -c 'exit 7'
        status rkv lock "$db" l -- ./missing
        status rkv lock "$db" l -- rkv lock "$db" l --wait 0.05 -- true
        status rkv lock "$db" l -- rkv -q set "$db" l other
        rkv get "$db" l
        rkv -q rpush "$db" list a
        status rkv lock "$db" list -- echo ran
        rkv lpop "$db" list"#;
    on(db, script).stdout("7\n127\n75\n76\nother\n2\na\n").stderr(contains("the lock l is held by pid "));
}

fn signals_reach_the_program(db: &str) {
    let script = r#"
        rkv lock "$db" l -- sh -c 'trap "exit 9" TERM; touch up; while :; do sleep 0.05; done' &
        await test -e up; kill $!; status wait $!; gone l"#;
    on(db, script).stdout("9\n");
}

fn a_suspended_holder_loses_the_lock(db: &str) {
    // Stopped in the middle of a renewal, it would keep the lock, so try until it was between two.
    let script = r#"
        rkv lock "$db" l --ttl 2 -- sh -c 'touch up; exec sleep 600' & holder=$!
        await test -e up
        take() { kill -CONT $holder; sleep 0.2; kill -STOP $holder; rkv --timeout 2 lock "$db" l --wait 3 -- echo taken; }
        await take; kill -CONT $holder; status wait $holder"#;
    on(db, script).stdout("taken\n76\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_holder_frees_the_lock_and_its_program_dies() {
    // `cat` ends only when the program, which holds the pipe, has gone.
    let script = r#"
        { rkv lock "$db" l --ttl 1 -- sh -c 'kill -9 $PPID; exec sleep 600' || true; } | cat
        rkv lock "$db" l --wait 60 -- echo taken"#;
    on(DB, script).stdout("taken\n");
}

#[test]
fn a_long_transaction_does_not_cost_the_holder_its_lease() {
    let sandbox = Sandbox::new();
    let program = "touch up; until [ -e end ]; do sleep 0.05; done; echo first >> order";
    let holder = ["lock", DB, "l", "--ttl", "2", "--timeout", "0.2", "--", "sh", "-c", program];
    let mut holder = sandbox.process(&holder).spawn().unwrap();
    crate::support::server::wait_until("the program to start", || sandbox.path("up").exists());
    let mut rival =
        sandbox.process(&["lock", DB, "l", "--", "sh", "-c", "echo second >> order"]).spawn().unwrap();
    let hold_the_file = |_: &mut rkv::store::Writer| {
        std::thread::sleep(Duration::from_secs(3));
        sandbox.run("exists l").code(1);
        Ok(())
    };
    Database::new(sandbox.path(DB)).transact(Intent::Write, hold_the_file).unwrap();
    crate::support::server::wait_until("the renewal", || sandbox.run("exists l").try_success().is_ok());
    std::fs::write(sandbox.path("end"), "").unwrap();
    assert!(holder.wait().unwrap().success() && rival.wait().unwrap().success());
    assert_eq!(std::fs::read_to_string(sandbox.path("order")).unwrap(), "first\nsecond\n");
}
