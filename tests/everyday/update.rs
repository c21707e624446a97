use predicates::str::contains;

use crate::{everywhere, on};

everywhere!(
    parallel_updates_take_turns_and_none_is_lost,
    a_plain_write_during_the_program_makes_it_run_again,
    updates_and_plain_writes_together_lose_nothing,
    the_deadline_stays_and_other_keys_are_writable,
    a_key_that_goes_during_the_program_is_not_brought_back,
    a_program_that_fails_or_prints_nothing_changes_nothing,
    a_missing_key_gives_no_input_or_the_default,
    newlines_and_binary_values_come_through,
    an_interrupted_program_changes_nothing,
    what_could_never_end_is_given_up,
);

fn parallel_updates_take_turns_and_none_is_lost(db: &str) {
    let script = r#"
        for _ in $(seq 60); do kv update n --default 0 -- sh -c 'echo >> runs; echo $(($(cat) + 1))' & done
        wait; kv get n; wc -l < runs; kv keys '*'"#;
    on(db, script).stdout("60\n60\nn\n").stderr("");
}

fn a_plain_write_during_the_program_makes_it_run_again(db: &str) {
    let script = r#"
        kv -q set k old
        kv update k -- sh -c '[ -e once ] || { touch once; rkv -q set "$db" k new; }; tr a-z A-Z'
        kv get k"#;
    on(db, script).stdout("NEW\n");
}

fn updates_and_plain_writes_together_lose_nothing(db: &str) {
    let script = r#"
        for _ in $(seq 20); do
            kv update n --default 0 -- sh -c 'echo $(($(cat) + 100))' &
            kv -q incr n &
        done
        wait; kv get n"#;
    on(db, script).stdout("2020\n").stderr("");
}

fn the_deadline_stays_and_other_keys_are_writable(db: &str) {
    let script = r#"
        kv -q set k a exat 4000000000
        kv update k -- sh -c 'rkv -q --timeout 0 set "$db" other 1; echo b'
        kv expiretime k
        kv update k -- sh -c 'echo >> runs; rkv -q expireat "$db" k 4000000001; echo c'
        kv expiretime k; kv mget k other; wc -l < runs"#;
    on(db, script).stdout("4000000000\n4000000001\nc\n1\n1\n");
}

fn a_key_that_goes_during_the_program_is_not_brought_back(db: &str) {
    let script = r#"
        kv -q set k secret
        status kv update k -- sh -c 'rkv -q pexpire "$db" k 1; sleep 0.01; tr a-z A-Z'
        kv dbsize"#;
    on(db, script).stdout("2\n0\n").stderr(contains("the key is missing"));
}

fn a_program_that_fails_or_prints_nothing_changes_nothing(db: &str) {
    let script = r#"
        kv -q set k kept; kv -q rpush list a
        status kv update k -- sh -c 'echo half; exit 5'
        status kv update k -- sh -c 'echo half; kill -9 $$'
        status kv update k -- ./absent
        status kv update k -- true
        status kv update k -- echo
        status kv update list -- touch ran
        [ ! -e ran ]; kv get k; kv dbsize
        kv update k --allow-empty -- true; kv --json get k; kv update k -- cat"#;
    on(db, script)
        .stdout("5\n137\n127\n2\n2\n2\nkept\n2\n\"\"\n")
        .stderr(contains("--allow-empty"))
        .stderr(contains("list holds a list"));
}

fn a_missing_key_gives_no_input_or_the_default(db: &str) {
    let script = r#"
        echo unread | kv update a -- wc -c
        for _ in 1 2; do kv update b --default -5 -- sh -c 'echo $(($(cat) * 2))'; done
        kv update c --default same -- cat
        kv mget a b c"#;
    on(db, script).stdout("0\n-20\nsame\n");
}

fn newlines_and_binary_values_come_through(db: &str) {
    let script = r#"
        through() { printf "$1" | kv -q -x set k; shift; kv update k "$@"; kv --json get k; }
        through 'a' -- sort
        through 'a\n' -- sort
        through 'a\n\n' -- cat
        through 'a' --exact -- sort
        through 'a' -- printf 'b\n\n'
        through 'a' -- printf '\377\n'
        through '\377' -- printf 'b\n'
        through 'a' -- sh -c '(sleep 0.2; echo late) & echo early'
        head -c 3000000 /dev/urandom > big; kv -q -x set k < big
        kv update k -- gzip; kv update k -- gunzip; kv get k | cmp - big"#;
    let values = r#""a" "a\n" "a\n\n" "a\n" "b\n" {"base64":"/wo="} "b\n" "early\nlate" "#;
    on(db, script).stdout(values.replace(' ', "\n"));
}

fn an_interrupted_program_changes_nothing(db: &str) {
    let script = r#"
        kv -q set k kept
        for signal in TERM HUP KILL; do
            rkv update "$db" k -- sh -c 'trap "exit 0" TERM HUP; echo half; touch up; sleep 60 & wait' &
            await test -e up; rm up; kill -$signal $!; status wait $!
        done
        kv update k -- tr a-z A-Z; kv get k"#;
    on(db, script).stdout("143\n129\n137\nKEPT\n");
}

fn what_could_never_end_is_given_up(db: &str) {
    let script = r#"
        status kv update n -- sh -c 'rkv -q incr "$db" n; echo lost'; kv get n
        status kv update n --wait 0 -- sh -c 'rkv -q incr "$db" n; echo lost'; kv get n
        status kv update n -- rkv update "$db" n -- echo lost
        kv update n -- sh -c 'touch up; until [ -e end ]; do sleep 0.02; done; echo last' &
        await test -e up; status kv update n --wait 0.1 -- echo lost; touch end; wait; kv get n"#;
    on(db, script).stdout("75\n100\n75\n101\n2\n75\nlast\n").stderr(contains("for ever"));
}
