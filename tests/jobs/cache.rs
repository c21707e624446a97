use crate::support::DB;
use crate::{everywhere, on};

everywhere!(
    simultaneous_misses_run_once,
    only_a_success_is_stored,
    an_interrupted_run_is_not_stored,
    the_command_line_decides_what_a_hit_is,
    old_output_is_a_miss_unless_stale_is_allowed,
    waiters_share_a_failure,
    a_value_that_no_cache_made_is_kept,
);

/// `count` prints how many times it has run, and fails if there is a file `broken`.
const COUNT: &str = r#"count=(sh -c 'echo >> runs; wc -l < runs; [ ! -e broken ]')"#;

fn simultaneous_misses_run_once(db: &str) {
    let script = r#"
        for n in $(seq 16); do
            rkv cache "$db" k --ttl 600 -- sh -c 'echo ran >> runs; sleep 0.3; printf "a\0\377"' > out$n &
        done
        wait; cat runs
        for n in $(seq 16); do printf 'a\0\377' | cmp - out$n; done
        rkv keys "$db" '*' | sort"#;
    on(db, script).stdout("ran\nk\nk:made\n");
}

fn only_a_success_is_stored(db: &str) {
    let script = r#"
        cache() { rkv cache "$db" k --ttl 600 --by-key "$@"; }
        status cache -- sh -c 'echo partial; exit 5'; gone k
        cache -- true; cache -- echo unused
        cache --refresh -- echo new; status cache --refresh -- false; cache -- echo unused
        rkv cache "$db" set --ttl 600 -- rkv sadd "$db" set a
        status rkv cache "$db" set --ttl 600 --refresh -- echo ran; rkv smembers "$db" set"#;
    on(db, script).stdout("partial\n5\nnew\n1\nnew\n1\n2\na\n");
}

fn an_interrupted_run_is_not_stored(db: &str) {
    let script = r#"
        report=(sh -c 'trap "exit 0" TERM; echo first; touch up; until [ -e end ]; do sleep 0.02; done; echo last')
        rkv cache "$db" k --ttl 1h -- "${report[@]}" > /dev/null &
        await test -e up; kill $!; status wait $!; gone k
        touch end; rkv cache "$db" k --ttl 1h -- "${report[@]}""#;
    on(db, script).stdout("143\nfirst\nlast\n");
}

fn the_command_line_decides_what_a_hit_is(db: &str) {
    let script = r#"
        [[ $db == *://* ]] || db=$PWD/$db
        cache() { rkv cache "$db" --ttl 1h "$@"; }
        cache k -- echo EUR; cache k -- echo USD; cache k --by-key -- echo GBP
        rkv -q set "$db" k planted; cache k --by-key -- echo USD; cache k -- echo USD
        cache -- echo a b; cache -- echo 'a b'
        cache -- "${count[@]}"; cache -- "${count[@]}"; (mkdir in; cd in; cache -- pwd; cd ..; cache -- pwd) | uniq | wc -l
        for value in x x y x; do V=$value cache --env V -- "${count[@]}"; done
        depends() { cache --depends input -- "${count[@]}"; }
        depends; touch -d 2001-01-01 input; depends; depends; touch input; depends"#;
    on(db, &format!("{COUNT}{script}"))
        .stdout("EUR\nUSD\nUSD\nplantedUSD\na b\na b\n1\n1\n2\n2\n2\n3\n2\n4\n5\n5\n6\n");
}

fn old_output_is_a_miss_unless_stale_is_allowed(db: &str) {
    let script = r#"
        cache() { sleep 0.02; rkv cache "$db" k "$@" -- "${count[@]}"; }
        cache --ttl 1h; cache --ttl 0.01 --stale-if-error 1h
        touch broken; cache --ttl 0.01 --stale-if-error 1h; status cache --ttl 0.005 --stale-if-error 0.005
        rm broken; cache --ttl 0.01 --stale 1h
        refreshed() { [ "$(rkv get "$db" k)" = 5 ] && gone k:filling; }; await refreshed; cache --ttl 1h"#;
    on(db, &format!("{COUNT}{script}")).stdout("1\n2\n2\n4\n1\n2\n5\n");
}

fn a_value_that_no_cache_made_is_kept(db: &str) {
    let script = r#"
        rkv -q mset "$db" k mine other:made mine
        rkv cache "$db" k --ttl 1h -- echo new; status rkv cache "$db" other --ttl 1h -- echo new
        rkv mget "$db" k other:made
        rkv -q cache "$db" used --ttl 1h -- echo old; rkv -q persist "$db" used
        rkv -q cache "$db" used --ttl 1h -- echo new; rkv get "$db" used
        rkv -q set "$db" used mine; rkv -q cache "$db" used --ttl 1h -- echo newer; rkv get "$db" used"#;
    on(db, script).stdout("new\n2\nmine\nmine\nnew\nmine\n");
}

fn waiters_share_a_failure(db: &str) {
    let script = r#"
        failing=(sh -c 'echo >> runs; until [ -e end ]; do sleep 0.02; done; echo no; exit 7')
        rkv cache "$db" k --ttl 1h -- "${failing[@]}" & callers=$!; await test -e runs
        for _ in 1 2 3; do rkv cache "$db" k --ttl 1h -- "${failing[@]}" & callers+=" $!"; in_line $!; done
        sleep 0.3; touch end; for pid in $callers; do status wait $pid >> statuses; done
        cat statuses; wc -l < runs
        status rkv -q cache "$db" k --ttl 1h -- "${failing[@]}"; wc -l < runs"#;
    on(db, script).stdout("no\nno\nno\nno\n7\n7\n7\n7\n1\n7\n2\n");
}

#[test]
fn a_miss_prints_as_the_program_runs() {
    let script = r#"
        rkv cache "$db" --ttl 60 -- sh -c 'echo early; until [ -e end ]; do sleep 0.02; done; echo late' |
            { read -r line; echo $line; touch end; cat; }"#;
    on(DB, script).stdout("early\nlate\n");
}

#[test]
fn a_background_refresh_holds_up_no_caller() {
    let script = r#"
        slow=(sh -c 'until [ -e end ]; do sleep 0.02; done; echo >> runs; wc -l < runs')
        cache() { sleep 0.02; rkv cache "$db" k --ttl 0.01 --stale 1h -- "${slow[@]}" 2>&1 5>&1; }
        touch end; cache; rm end; echo "$(cache)"; await rkv -q exists "$db" k:filling
        touch end; await gone k:filling; rkv get "$db" k"#;
    on(DB, script).stdout("1\n1\n2\n");
}

#[test]
fn a_reader_that_is_slow_or_gone_does_not_keep_output_from_being_stored() {
    let script = r#"
        rkv cache "$db" slow --ttl 60 -- seq 200000 | { await rkv -q exists "$db" slow; cmp - <(seq 200000); }
        rkv cache "$db" cut --ttl 60 -- seq 200000 | head -1
        rkv --exact get "$db" cut | cmp - <(seq 200000)
        TMPDIR=$PWD/missing rkv cache "$db" big --ttl 60 -- head -c 20000000 /dev/zero | wc -c
        rkv cache "$db" full --ttl 60 -- echo lost > /dev/full || echo $?; rkv get "$db" full"#;
    on(DB, script).stdout("1\n20000000\n4\nlost\n");
}

#[test]
fn a_signal_ends_a_call_whose_reader_is_stuck() {
    let script = r#"
        mkfifo pipe; exec 3<> pipe
        rkv cache "$db" --ttl 60 -- sh -c 'seq 200000; touch up; exec sleep 600' > pipe &
        await test -e up; kill $!; await dead $!; status wait $!"#;
    on(DB, script).stdout("143\n");
}
