use crate::{everywhere, on};

everywhere!(simultaneous_misses_run_once, only_a_success_is_stored);

fn simultaneous_misses_run_once(db: &str) {
    let script = r#"
        for n in $(seq 16); do
            rkv cache "$db" k --ttl 600 -- sh -c 'echo ran >> runs; sleep 0.3; printf "a\0\377"' > out$n &
        done
        wait; cat runs
        for n in $(seq 16); do printf 'a\0\377' | cmp - out$n; done
        rkv keys "$db" '*'"#;
    on(db, script).stdout("ran\nk\n");
}

fn only_a_success_is_stored(db: &str) {
    let script = r#"
        cache() { rkv cache "$db" k --ttl 600 "$@"; }
        status cache -- sh -c 'echo partial; exit 5'; gone k
        cache -- true; cache -- echo unused
        cache --refresh -- echo new; status cache --refresh -- false; cache -- echo unused
        rkv cache "$db" set --ttl 600 -- rkv sadd "$db" set a
        status rkv cache "$db" set --ttl 600 --refresh -- echo ran; rkv smembers "$db" set"#;
    on(db, script).stdout("partial\n5\nnew\n1\nnew\n1\n2\na\n");
}
