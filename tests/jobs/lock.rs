use std::time::Duration;

use predicates::str::contains;
use rkv::store::{Database, Intent};

use crate::clock::SharedClock;
use crate::support::server::{Server, wait_until};
use crate::support::{DB, Sandbox, scale};
use crate::{everywhere, on};

everywhere!(
    no_update_is_lost,
    statuses,
    a_wait_that_can_never_end_is_an_error,
    slots_admit_that_many,
    every_skips_a_run_after_a_success,
);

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
        status rkv lock "$db" l -- rkv -q lock "$db" l --wait 0 -- true 2>&1
        status rkv lock "$db" l -- rkv -q set "$db" l other
        rkv get "$db" l
        rkv -q rpush "$db" list a
        status rkv lock "$db" list -- echo ran
        rkv lpop "$db" list"#;
    on(db, script).stdout("7\n127\n75\n75\n76\nother\n2\na\n").stderr(contains("the lock l is held by pid "));
}

fn a_wait_that_can_never_end_is_an_error(db: &str) {
    let script = r#"
        status rkv lock "$db" l -- rkv lock "$db" l -- true
        status rkv lock "$db" l -- env -i "$(type -P rkv)" lock "$db" l -- true
        status rkv lock "$db" l --slots 2 -- rkv lock "$db" l --slots 2 -- true
        status rkv cache "$db" k --ttl 60 -- rkv cache "$db" k --ttl 60 -- true
        rkv -q enqueue "$db" q item; rkv work "$db" q --drain -- sh -c 'rkv queue "$0" q --wait; echo $?' "$db"
        rkv -q set "$db" plain 7; status rkv lock "$db" plain -- true; rkv get "$db" plain
        rkv -q set "$db" brief 7 px 200; status rkv lock "$db" brief -- true"#;
    on(db, script).stdout("2\n2\n0\n2\n2\n2\n7\n0\n").stderr(contains("inside the lock l"));
}

fn slots_admit_that_many(db: &str) {
    let script = r#"
        for n in 1 2 3 4 5; do
            rkv lock "$db" l --slots 3 -- sh -c "echo >> ups; until [ -e end ]; do sleep 0.02; done" &
        done
        three() { [ -e ups ] && [ $(wc -l < ups) -ge 3 ]; }; await three
        status rkv -q lock "$db" l --slots 3 --wait 0.2 -- true; wc -l < ups
        touch end; wait; wc -l < ups; rkv dbsize "$db""#;
    on(db, script).stdout("75\n3\n5\n0\n");
}

fn every_skips_a_run_after_a_success(db: &str) {
    let script = r#"
        status rkv lock "$db" l --every 1h -- false
        for _ in 1 2 3 4; do rkv lock "$db" l --every 1h -- echo ran & done; wait
        sleep 0.02; rkv lock "$db" l --every 0.01 -- echo again"#;
    on(db, script).stdout("1\nran\nagain\n");
}

#[test]
fn nothing_that_happens_to_the_key_or_the_file_lets_another_in() {
    let script = r#"
        rkv -q set other.redb a b
        rkv lock "$db" l --ttl 0.3 -- "${hold[@]}" & holder=$!
        await test -e up
        try() { status rkv -q lock "${1-$db}" l --wait 0 -- true; }
        rkv -q del "$db" l || true; try
        rkv -q flushall "$db"; try
        await rkv -q exists "$db" l
        ln -s "$db" link; try link
        kill -STOP $holder; sleep 0.5; try; kill -CONT $holder
        mv other.redb "$db"; try
        rm "$db"; try
        touch end; status wait $holder; try"#;
    on(DB, script).stdout("75\n75\n75\n75\n75\n75\n0\n0\n");
}

#[test]
#[ignore = "needs a C compiler: run .ci/run"]
fn a_step_of_the_clock_lets_nobody_in() {
    let (sandbox, mut clock) = (Sandbox::new(), SharedClock::new());
    let program = "touch up; until [ -e end ]; do sleep 0.02; done";
    let mut holder = sandbox.process(&["lock", DB, "l", "--", "sh", "-c", program]);
    let mut holder = clock.govern(&mut holder).spawn().unwrap();
    wait_until("the program starts", || sandbox.path("up").exists());
    clock.set(clock.now() + 86_400_000);
    let mut rival = sandbox.process(&["-q", "lock", DB, "l", "--wait", "0.1", "--", "true"]);
    assert_eq!(clock.govern(&mut rival).status().unwrap().code(), Some(75));
    std::fs::write(sandbox.path("end"), "").unwrap();
    assert!(holder.wait().unwrap().success());
}

#[test]
fn waiters_are_served_in_order_and_the_dead_and_the_suspended_are_passed_over() {
    let script = r#"
        rkv lock "$db" l -- "${hold[@]}" &
        await test -e up
        for n in 1 2 3 4 5 6 7 8; do rkv lock "$db" l -- echo $n & waiters[n]=$!; in_line $!; done
        kill -9 ${waiters[1]}; kill -STOP ${waiters[4]}; touch end
        rkv lock "$db" l -- echo newcomer; kill -CONT ${waiters[4]}; wait"#;
    on(DB, script).stdout("2\n3\n5\n6\n7\n8\nnewcomer\n4\n");
}

#[test]
fn a_holder_that_keeps_only_a_key_as_in_format_1_is_waited_for() {
    let script = r#"
        rkv -q set "$db" l 'pid 1 on far (00000000000000cc)' ex 3600
        status rkv -q lock "$db" l --wait 0 -- true
        rkv -q pexpire "$db" l 50; rkv lock "$db" l -- rkv -q copy "$db" l copied
        rkv -q expire "$db" copied 3600; rkv lock "$db" copied --wait 0 -- echo 'a dead holder is not'"#;
    on(DB, script).stdout("75\na dead holder is not\n");
}

#[test]
fn a_call_from_inside_is_not_stuck_behind_another_waiter() {
    // The key is missing when the inner call arrives, so it learns where it is only while it waits.
    let script = r#"
        cat > job <<'END'
            touch up; until [ -e end ]; do sleep 0.02; done
            timeout 60 rkv lock db.redb l --slots 2 -- echo 'second slot'
            rkv -q del db.redb l; timeout 60 rkv lock db.redb l -- true; echo $?
END
        rkv lock "$db" l --ttl 3 -- sh job & await test -e up
        rkv lock "$db" l -- echo waiter & in_line $!; touch end; wait"#;
    on(DB, script).stdout("second slot\n2\nwaiter\n");
}

#[test]
fn a_script_that_takes_the_lock_again_and_again_starves_nobody() {
    let script = r#"
        (for _ in 1 2 3; do rkv lock "$db" l -- "${hold[@]}"; rkv lock "$db" l -- echo hog; done) &
        await test -e up
        rkv lock "$db" l -- echo waiter & in_line $!
        touch end; wait"#;
    on(DB, script).stdout("waiter\nhog\nhog\nhog\n");
}

#[test]
fn a_long_transaction_costs_the_holder_nothing_and_hides_no_signal() {
    let sandbox = Sandbox::new();
    let program = "trap 'touch stopped; exit 9' TERM; touch up; while :; do sleep 0.02; done";
    let mut holder =
        sandbox.process(&["lock", DB, "l", "--ttl", "0.3", "--", "sh", "-c", program]).spawn().unwrap();
    wait_until("the program starts", || sandbox.path("up").exists());
    let hold_the_file = |_: &mut rkv::store::Writer| {
        std::thread::sleep(Duration::from_millis(600));
        sandbox.run("lock l --wait 0 -- true").code(75);
        sandbox.shell(&format!("kill {}", holder.id())).success();
        wait_until("the program is stopped", || sandbox.path("stopped").exists());
        Ok(())
    };
    Database::new(sandbox.path(DB)).transact(Intent::Write, hold_the_file).unwrap();
    assert_eq!(holder.wait().unwrap().code(), Some(9));
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn on_a_server_a_run_is_stopped_before_its_lease_lapses_and_when_its_key_goes() {
    let script = r#"
        stubborn=(sh -c 'trap "" TERM; echo $$ > pid.new; mv pid.new pid; exec sleep 600')
        rkv lock "$db" l --ttl 2 -- "${stubborn[@]}" & await test -e pid
        kill -STOP $!
        rkv lock "$db" l -- sh -c '[ -e /proc/$(cat pid) ] || echo alone'
        kill -CONT $!; status wait $!; rm pid
        rkv lock "$db" l --ttl 2 -- "${stubborn[@]}" & await test -e pid
        rkv -q del "$db" l; status wait $!; dead $(cat pid)"#;
    on(&Server::redis().url(), script).stdout("alone\n76\n76\n");
}
