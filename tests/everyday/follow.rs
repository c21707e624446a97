use crate::support::DB;
use crate::{everywhere, on};

everywhere!(
    it_prints_each_state_of_a_key_whatever_its_type,
    it_never_skips_the_last_value,
    it_notices_expiry,
    it_ends_when_its_reader_has_gone,
);

/// `follow OPTIONS` starts following `k` into the file `seen`, and `last TEXT` waits for that line.
const HELPERS: &str = r#"
    follow() { touch seen; rkv "$@" follow "$db" k > seen & }
    is_last() { [ -s seen ] && [ "$(tail -n 1 seen)" = "$1" ]; }
    last() { await is_last "$1"; }"#;

fn it_prints_each_state_of_a_key_whatever_its_type(db: &str) {
    let script = r#"
        becomes() { kv -q script -c 'del k' -c "$1"; last "$2"; }
        follow --json; last null
        becomes 'set k a' '"a"'
        kv -q set k a ex 1000; kv -q set other 1; kv -q -n 1 set k elsewhere; sleep 0.3
        becomes 'rpush k a b' '["a","b"]'
        becomes 'hset k f v' '{"f":"v"}'
        becomes 'sadd k m' '["m"]'
        becomes 'zadd k 2 m' '[["m",2]]'
        kv -q script -c 'del k' -c 'xadd k 1-1 f v'; last "$(kv --json xrange k - +)"
        kv -q flushall; last null
        wc -l < seen"#;
    on(db, &[HELPERS, script].concat()).stdout("8\n");
}

fn it_never_skips_the_last_value(db: &str) {
    let script = r#"
        kv -q set k 0; follow; last 0
        for round in 1 2 3; do
            for _ in $(seq 4); do for _ in $(seq 10); do kv -q incr k; done & writers+=" $!"; done
            wait $writers; writers=; last $((round * 40))
        done
        sort -cnu seen
        kv -q set k $'two\nlines'; last '"two\nlines"'"#;
    on(db, &[HELPERS, script].concat()).stdout("");
}

fn it_notices_expiry(db: &str) {
    let script = r#"
        kv -q hset k a 1 b 2; follow --json; last '{"a":"1","b":"2"}'
        kv -q hpexpire k 300 fields 1 a; last '{"b":"2"}'
        kv -q pexpire k 300; last null"#;
    on(db, &[HELPERS, script].concat()).stdout("");
}

fn it_ends_when_its_reader_has_gone(db: &str) {
    on(db, "kv -q set k now; kv follow k | head -n 1").stdout("now\n").stderr("");
}

#[test]
fn it_makes_no_file_and_follows_one_that_is_replaced() {
    let script = r#"
        follow --json; last null; [ ! -e "$db" ]
        kv -q set k first; last '"first"'
        rkv -q set other.redb k second; mv other.redb "$db"; last '"second"'
        kv -q bf.add filter a; status kv follow filter"#;
    on(DB, &[HELPERS, script].concat()).stdout("2\n");
}
