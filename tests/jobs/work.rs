use predicates::prelude::*;
use predicates::str::contains;

use crate::support::{DB, scale};
use crate::{everywhere, on};

everywhere!(
    killed_workers_lose_nothing,
    failures_are_retried_then_set_aside,
    stopping_keeps_items,
    an_interrupted_item_goes_back_whatever_its_trap_says,
    an_item_that_kills_its_worker_runs_out_of_retries,
    a_dead_workers_item_is_taken_over_by_its_own_ttl,
    several_items_run_at_once,
    a_run_that_takes_too_long_is_a_failure,
    a_queue_that_the_first_release_left_half_done_carries_on,
);

fn killed_workers_lose_nothing(db: &str) {
    let (items, kills) = scale((60, 8), (5000, 200));
    let script = format!(
        r#"rkv -q rpush "$db" q $(seq {items})
        start() {{ rkv work "$db" q --ttl 1 --retries 200 --drain -- sh -c 'echo $(cat) >> done' & workers[$1]=$!; }}
        for n in $(seq 0 7); do start $n; done
        for _ in $(seq {kills}); do
            sleep 0.05; n=$((RANDOM % 8))
            if jobs -rp | grep -qx ${{workers[n]}}; then kill -9 ${{workers[n]}} || true; fi
            start $n
        done
        wait; sort -nu done | cmp - <(seq {items}); rkv keys "$db" 'q:[fit]*'; counts"#
    );
    on(db, &script).stdout(format!("waiting 0 delayed 0 running 0 done {items} failed 0\n"));
}

fn failures_are_retried_then_set_aside(db: &str) {
    let script = r#"
        rkv -q rpush "$db" q bad good
        status rkv work "$db" q --drain --retries 1 -- sh -c 'item=$(cat); echo $item $RKV_ATTEMPT; [ $item = good ]' | sort
        rkv keys "$db" 'q:[fitl]*'; rkv lrange "$db" q:failed 0 -1
        status rkv work "$db" q --drain -- false"#;
    on(db, script)
        .stdout("1\nbad 1\nbad 2\ngood 1\nq:failed\nbad\n0\n")
        .stderr(contains("the item \"bad\" failed with status 1, and was moved to q:failed"));
}

fn stopping_keeps_items(db: &str) {
    let script = r#"
        rkv -q rpush "$db" q a b
        status rkv work "$db" q -- ./missing
        status rkv work "$db" q -- sh -c 'kill $PPID; sleep 0.2; cat; echo'
        counts; rkv lrange "$db" q 0 -1
        rkv -q set "$db" q:failed text; status rkv work "$db" q --drain -- cat
        rkv -q rename "$db" q:failed q:state:done; status rkv work "$db" q --drain -- cat"#;
    on(db, script).stdout("127\na\n0\nwaiting 1 delayed 0 running 0 done 1 failed 0\nb\n2\n2\n");
}

fn an_interrupted_item_goes_back_whatever_its_trap_says(db: &str) {
    let script = r#"
        rkv -q rpush "$db" q a b
        twice() { kill $1; await grep -q '^ShdPnd:.0*$' /proc/$1/status; kill $1; }
        for blow in 'kill -INT $!' 'kill -HUP $!' 'kill -TERM -- -$!' 'twice $!'; do
            env --default-signal setsid rkv work "$db" q --retries 0 -- \
                sh -c 'trap "exit 0" INT TERM HUP; touch up; while :; do sleep 0.02; done' &
            await test -e up; eval $blow; status wait $!; rm up; rkv lrange "$db" q 0 -1 | paste -s
        done
        rkv keys "$db" '*'"#;
    on(db, script).stdout("130\na\tb\n129\na\tb\n0\na\tb\n0\na\tb\nq\n");
}

fn an_item_that_kills_its_worker_runs_out_of_retries(db: &str) {
    let script = r#"
        rkv -q enqueue "$db" q innocent poison
        handler='echo $RKV_ITEM $RKV_ATTEMPT >> runs
            if [ $RKV_ITEM = poison ]; then sleep 0.1; kill -9 $WORKER; sleep 600; fi
            [ $RKV_ATTEMPT = 3 ] || sleep 600'
        work() { sh -c 'WORKER=$$ exec rkv work "$0" q -j 2 --drain -- sh -c "$1"' "$db" "$handler"; }
        for _ in $(seq 8); do work || [ $? = 1 ]  && break || sleep 0.2; done
        grep poison runs; rkv --csv queue "$db" q --failed | cut -d, -f1-3 | grep poison
        rkv -q enqueue "$db" other a; status rkv work "$db" other --drain --retries 0 -- sh -c 'kill -9 $PPID; sleep 600'"#;
    on(db, script).stdout("poison 1\npoison 2\npoison 3\npoison,3,killed\n1\n");
}

fn a_dead_workers_item_is_taken_over_by_its_own_ttl(db: &str) {
    // With the guard stopped and then killed too, nobody tidies up.
    let script = r#"
        rkv -q enqueue "$db" q item
        rkv work "$db" q --ttl 2 -- sh -c 'echo $PPID > guard; exec sleep 600' & first=$!
        await test -s guard
        rkv work "$db" q --ttl 1d --drain -- sh -c 'echo $RKV_ITEM $RKV_ATTEMPT' & in_line $!
        kill -STOP $(cat guard); kill -9 $first $(cat guard); timeout 60 rkv queue "$db" q --wait; wait $!"#;
    on(db, script).stdout("item 2\n");
}

fn several_items_run_at_once(db: &str) {
    let script = r#"
        seq 5 | rkv -q enqueue "$db" q
        rkv work "$db" q -j 3 --drain -- sh -c 'echo >> ups; until [ -e end ]; do sleep 0.02; done' &
        three() { [ -e ups ] && [ $(wc -l < ups) -ge 3 ]; }; await three
        counts; touch end; rkv queue "$db" q --wait; counts; wait $!"#;
    on(db, script).stdout(
        "waiting 2 delayed 0 running 3 done 0 failed 0\nwaiting 0 delayed 0 running 0 done 5 failed 0\n",
    );
}

fn a_run_that_takes_too_long_is_a_failure(db: &str) {
    let script = r#"
        rkv -q enqueue "$db" q slow
        status rkv work "$db" q --drain --retries 0 --job-timeout 0.5s -- \
            sh -c 'trap "exit 0" TERM; setsid sleep 600 & echo $! > pid; wait'
        dead $(cat pid); rkv --raw queue "$db" q --failed | sed -n 6p"#;
    on(db, script).stdout("1\ntimeout\n").stderr(contains("the item \"slow\" timed out"));
}

fn a_queue_that_the_first_release_left_half_done_carries_on(db: &str) {
    let script = r#"
        rkv -q script "$db" <<'END'
            rpush q fresh
            rpush q:failed old
            zadd q:taken 1 00000000000000aa 2 00000000000000bb
            rpush q:item:00000000000000aa paused "exit status: 1"
            rpush q:item:00000000000000bb abandoned
            set q:lease:00000000000000bb "pid 1 on far (00000000000000cc)" px 300
END
        rkv work "$db" q --drain -- sh -c 'echo $RKV_ITEM $RKV_ATTEMPT' | sort; rkv --json queue "$db" q --failed"#;
    let failed = r#"[{"item":"old","attempts":null,"status":null,"time":null,"stderr":null}]"#;
    on(db, script).stdout(format!("abandoned 1\nfresh 1\npaused 2\n{failed}\n"));
}

#[test]
fn an_item_is_only_ever_data() {
    let script = r#"
        rkv -q enqueue "$db" q '$(touch hacked); "x" {}'
        rkv work "$db" q --drain -- sh -c 'printf "%s\n" "$1" "$2" "$RKV_ITEM" "$(cat)"' sh {} a{}
        printf 'a\0b' | rkv -q -x rpush "$db" q; head -c 200000 /dev/zero | tr '\0' x | rkv -q -x rpush "$db" q
        rkv -q rpush "$db" q short; rkv -q copy "$db" q copy
        RKV_ITEM=outer rkv work "$db" q --drain -- sh -c 'echo ${RKV_ITEM-unset} $(wc -c)'
        status rkv work "$db" copy --drain -- echo {}; rkv llen "$db" copy:failed; ls"#;
    let item = "$(touch hacked); \"x\" {}";
    on(DB, script)
        .stdout(format!("{item}\na{{}}\n{item}\n{item}\nunset 3\nunset 200000\nshort 5\nshort\n1\n2\n{DB}\n"))
        .stderr(contains("the item \"a\\x00b\" failed").and(contains("x\"... failed")));
}

#[test]
fn a_handler_never_reads_a_cut_item() {
    // The worker and its guard are both killed, so that the handler's child lives on.
    let script = r#"
        head -c 1000000 /dev/zero | rkv -q -x rpush "$db" q
        rkv work "$db" q -- sh -c 'echo $PPID > guard; sh -c "$0; wc -c > size"; true' "${hold[2]}" &
        await test -e up; kill -STOP $! $(cat guard); kill -9 $(cat guard) $!
        touch end; await test -s size; cat size"#;
    on(DB, script).stdout("1000000\n");
}

#[test]
fn idle_workers_are_served_in_order() {
    let script = r#"
        rkv -q set "$db" a b
        all_idle() { for pid in $workers; do in_line $pid; done; }
        for n in 1 2 3; do rkv work "$db" q -- sh -c "echo $n >> order" & workers+=" $!"; all_idle; done
        for _ in 1 2 3 4; do rkv -q enqueue "$db" q item; rkv queue "$db" q --wait; all_idle; done
        rkv work "$db" q --drain -- false; kill $workers; wait; cat order"#;
    on(DB, script).stdout("1\n2\n3\n1\n");
}
