//! A blocking pop that arrives while others wait. tests/cli/blocking.rs has the rest.

use crate::on;
use crate::support::DB;

#[test]
fn a_newcomer_does_not_take_what_a_waiter_has_been_woken_for() {
    // A newcomer gives way only for a moment, which a busy machine can overstep. So it has several tries.
    let script = r#"
        rests() { dead $1 || grep -qs '^State:.S' /proc/$1/status; }
        for _ in $(seq 10); do
            rkv blpop "$db" q 0 > got & waiter=$!; in_line $waiter
            kill -STOP $waiter; rkv -q rpush "$db" q first
            rkv -q blpop "$db" q 0 & await rests $!
            kill -CONT $waiter; await gone q; rkv -q rpush "$db" q second; wait
            if grep first got; then break; fi
        done"#;
    on(DB, script).stdout("first\n");
}
