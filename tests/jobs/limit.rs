use std::time::{Duration, Instant};

use crate::support::{DB, scale};
use crate::{everywhere, on};

everywhere!(parallel_calls_admit_exactly_count, waiting_spreads_calls_out, other_keys_are_left_alone);

fn parallel_calls_admit_exactly_count(db: &str) {
    let (calls, count) = scale((40, 7), (200, 50));
    let script = format!(
        r#"for _ in $(seq {calls}); do status rkv limit "$db" k {count} 3600 >> statuses & done
        wait; grep -c 0 statuses; grep -c 1 statuses"#
    );
    on(db, &script).stdout(format!("{count}\n{}\n", calls - count));
}

fn waiting_spreads_calls_out(db: &str) {
    let start = Instant::now();
    on(db, r#"for _ in 1 2 3 4 5; do rkv limit "$db" k 2 0.4 --wait; done"#);
    assert!(start.elapsed() >= Duration::from_millis(800));
}

fn other_keys_are_left_alone(db: &str) {
    let script = r#"
        rkv -q rpush "$db" list 1 2; rkv -q set "$db" string 3
        for key in list string; do status rkv limit "$db" $key 1 60; done
        rkv lrange "$db" list 0 -1; rkv get "$db" string"#;
    on(db, script).stdout("2\n2\n1\n2\n3\n");
}

#[test]
fn waiters_are_served_in_order() {
    let script = r#"
        rkv limit "$db" k 1 1h
        for n in 1 2 3 4; do rkv limit "$db" k 1 1h --wait & waiters[n]=$!; in_line $!; done
        for n in 1 2 3 4; do rkv -q del "$db" k; await dead ${waiters[n]}; done"#;
    on(DB, script).stdout("");
}
