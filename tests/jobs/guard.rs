//! What becomes of a program, and of everything that it starts, when a run is cut short.

use predicates::str::contains;

use crate::support::DB;
use crate::{everywhere, on};

everywhere!(
    signals_reach_the_program,
    the_lock_passes_on_only_when_everything_has_gone,
    a_daemon_keeps_nothing,
    sigchld_may_be_ignored,
);

fn signals_reach_the_program(db: &str) {
    let script = r#"
        for trap in 'exit 9' 'exit 0' ''; do
            [ "$trap" ] && grace=1h || grace=0.1
            rkv lock "$db" l --grace $grace -- sh -c "trap '$trap' TERM; touch up; while :; do sleep 0.05; done" &
            await test -e up; kill $!; status wait $!; gone l; rm up
        done
        rkv lock "$db" l -- sh -c 'trap "exit 0" USR1; touch up; while :; do sleep 0.05; done' &
        await test -e up; kill -USR1 $!; status wait $!"#;
    on(db, script).stdout("9\n143\n143\n0\n");
}

fn the_lock_passes_on_only_when_everything_has_gone(db: &str) {
    // The ttl is far beyond the wait, so on a server too it is the guard that frees the lock.
    let script = r#"
        cat > job <<'END'
            echo 'trap "" TERM INT HUP; echo $$ >> pids; exec sleep 600' > child
            echo $PPID > guard; echo $$ > program
            sh child & setsid sh child & (setsid sh child &); sh child
END
        four() { [ -e pids ] && [ $(wc -l < pids) = 4 ]; }
        for blow in '-TERM $p' '-INT $p' '-HUP $p' '-KILL $p' '-KILL -- -$p' '-TERM -- -$p' \
                '-KILL $(cat guard)' '-KILL $(cat program)'; do
            env --default-signal setsid rkv lock "$db" l --ttl 1h --grace 0.1 -- sh job & p=$!
            await four; eval kill $blow
            rkv lock "$db" l --wait 1m -- sh -c 'for pid in $(cat pids); do [ ! -e /proc/$pid ] || echo left; done'
            status wait $p; rm pids
        done"#;
    on(db, script).stdout("143\n130\n129\n137\n137\n143\n137\n137\n");
}

fn a_daemon_keeps_nothing(db: &str) {
    let script = r#"
        daemon='(until [ -e end ]; do sleep 0.02; done; echo late; echo late >&2; echo $0 >> lived) & echo early'
        rkv lock "$db" l -- sh -c "$daemon" lock > /dev/null
        rkv lock "$db" l --wait 0 -- echo free
        echo "$(rkv cache "$db" k --ttl 60 -- sh -c "$daemon" cache)"
        rkv -q enqueue "$db" q a b
        rkv work "$db" q --drain --retries 0 -- sh -c "[ \$RKV_ITEM = a ] || kill -9 \$PPID; $daemon" work > /dev/null || true
        touch end; three() { [ -e lived ] && [ $(sort -u lived | wc -l) = 3 ]; }; await three
        rkv get "$db" k"#;
    on(db, script).stdout("free\nearly\nearly\n");
}

fn sigchld_may_be_ignored(db: &str) {
    let script = r#"
        deaf() { env --ignore-signal=CHLD rkv "$@"; }
        status deaf lock "$db" l -- sh -c 'exit 7'
        deaf cache "$db" k --ttl 60 -- echo cached
        rkv -q rpush "$db" q item; deaf work "$db" q --drain -- echo {}; counts"#;
    on(db, script).stdout("7\ncached\nitem\nwaiting 0 delayed 0 running 0 done 1 failed 0\n");
}

#[test]
fn a_daemon_of_one_item_does_not_shelter_what_a_killed_guard_has_left() {
    // The worker is suspended, so that it finds both runs over at once.
    let script = r#"
        cat > job <<'END'
            if [ $RKV_ITEM = killed ]; then
                sleep 600 & echo $! > child; echo $PPID > guard; wait
            else
                sleep 600 & echo $! > daemon; echo $$ > program; until [ -e end ]; do sleep 0.02; done
            fi
END
        rkv -q enqueue "$db" q killed other
        rkv work "$db" q -j 2 --retries 0 --drain -- sh job > /dev/null 2>&1 &
        await test -s guard; await test -s program; kill -STOP $!
        kill -9 $(cat guard); touch end; await dead $(cat program); await dead $(cat guard); sleep 0.1
        kill -CONT $!; status wait $!
        for left in child daemon; do status dead $(cat $left); kill $(cat $left) 2> /dev/null || true; done"#;
    on(DB, script).stdout("1\n0\n1\n");
}

#[test]
fn the_program_gets_the_callers_descriptors_and_none_of_rkvs() {
    let script = r#"
        list=(sh -c 'ls /proc/self/fd; exec grep -E "^Sig(Blk|Ign)" /proc/self/status')
        "${list[@]}" 7</dev/null > plain
        rkv lock "$db" l -- "${list[@]}" 7</dev/null | diff plain -
        rkv -q enqueue "$db" q a; rkv work "$db" q --drain -- "${list[@]}" 7</dev/null | diff plain -"#;
    on(DB, script).stdout("");
}

#[test]
#[ignore = "needs root: run .ci/run"]
fn a_program_under_another_uid_is_stopped_too() {
    let script = r#"
        rkv lock "$db" l -- sh -c 'echo $$ > pid; exec setpriv --reuid 65534 --regid 65534 --clear-groups sleep 600' &
        dropped() { [ -s pid ] && grep -q '^Uid:.65534' /proc/$(cat pid)/status; }; await dropped
        kill -9 $!; rkv lock "$db" l -- sh -c '[ -e /proc/$(cat pid) ] || echo gone'"#;
    on(DB, script).stdout("gone\n");
}

#[test]
#[ignore = "needs root: run .ci/run"]
fn three_processes_are_enough_and_fewer_give_a_message() {
    let script = r#"
        chmod 777 .; cp "$(type -P rkv)" .; uid=$((40000 + $$ % 20000))
        limited() { setpriv --reuid $uid --regid $uid --clear-groups prlimit --nproc=$1 ./rkv "${@:2}"; }
        limited 3 lock "$db" l -- echo locked
        limited 3 cache "$db" k --ttl 60 -- echo cached
        limited 3 -q enqueue "$db" q a b c; limited 3 work "$db" q -j 4 --drain -- echo {}
        for most in 2 1; do status limited $most lock "$db" l -- true; gone l; done"#;
    on(DB, script).stdout("locked\ncached\na\nb\nc\n126\n126\n").stderr(contains("limit on processes"));
}

#[test]
#[ignore = "needs root: run .ci/run"]
fn a_worker_with_no_process_to_spare_loses_no_item_to_a_trap() {
    let script = r#"
        chmod 777 .; cp "$(type -P rkv)" .; uid=$((40000 + $$ % 20000))
        rkv -q enqueue "$db" q item; chmod 666 "$db"
        setsid setpriv --reuid $uid --regid $uid --clear-groups prlimit --nproc=3 \
            ./rkv work "$db" q -- sh -c 'trap "exit 0" TERM; : > up; while :; do :; done' &
        await test -e up; kill -- -$!; wait $!; rkv lrange "$db" q 0 -1"#;
    on(DB, script).stdout("item\n");
}

#[test]
#[ignore = "needs root: run .ci/run"]
fn a_signal_from_outside_a_pid_namespace_stops_the_run() {
    let script = r#"
        for own_proc in --mount-proc ''; do
            env --default-signal unshare --pid --fork $own_proc rkv lock "$db" l --grace 1m -- \
                sh -c 'setsid sh -c "touch up; exec sleep 600" & sleep 600' &
            await test -e up; kill -INT $(pgrep -P $!); SECONDS=0; status wait $!; ((SECONDS < 50)); gone l; rm up
        done"#;
    on(DB, script).stdout("130\n130\n");
}

#[test]
#[ignore = "needs root: run .ci/run"]
fn a_waiter_in_another_network_namespace_is_served() {
    let script = r#"
        rkv lock "$db" l -- "${hold[@]}" & await test -e up
        unshare --net rkv lock "$db" l -- echo locked & in_line $!; touch end; wait
        unshare --net rkv blpop "$db" q 60 & in_line $!; rkv -q rpush "$db" q item; wait"#;
    on(DB, script).stdout("locked\nq\nitem\n");
}
