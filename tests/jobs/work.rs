use crate::support::scale;
use crate::{everywhere, on};

everywhere!(killed_workers_lose_nothing, failures_are_retried_then_set_aside, stopping_keeps_items);

fn killed_workers_lose_nothing(db: &str) {
    let (items, kills) = scale((60, 8), (5000, 200));
    let script = format!(
        r#"rkv -q rpush "$db" q $(seq {items})
        start() {{ rkv work "$db" q --ttl 1 --drain -- sh -c 'echo $(cat) >> done' & workers[$1]=$!; }}
        for n in $(seq 0 7); do start $n; done
        for _ in $(seq {kills}); do
            sleep 0.05; n=$((RANDOM % 8))
            if jobs -rp | grep -qx ${{workers[n]}}; then kill -9 ${{workers[n]}} || true; fi
            start $n
        done
        wait; grep . done | sort -nu | cmp - <(seq {items}); rkv keys "$db" 'q:[fit]*'; gone q"#
    );
    on(db, &script).stdout("");
}

fn failures_are_retried_then_set_aside(db: &str) {
    let script = r#"
        rkv -q rpush "$db" q bad good
        rkv work "$db" q --drain --retries 1 -- sh -c 'item=$(cat); echo $item; [ $item = good ]' | sort
        rkv keys "$db" '*'; rkv lrange "$db" q:failed 0 -1"#;
    on(db, script).stdout("bad\nbad\ngood\nq:failed\nbad\n");
}

fn stopping_keeps_items(db: &str) {
    let script = r#"
        rkv -q rpush "$db" q a b
        status rkv work "$db" q -- ./missing
        status rkv work "$db" q -- sh -c 'kill $PPID; sleep 0.2; cat; echo'
        rkv keys "$db" '*'; rkv lrange "$db" q 0 -1
        rkv -q set "$db" q:failed text; status rkv work "$db" q --drain -- cat"#;
    on(db, script).stdout("127\na\n0\nq\nb\n2\n");
}
