use crate::support::{DB, scale};
use crate::{everywhere, on};

everywhere!(
    higher_priority_goes_first,
    a_delayed_item_waits,
    a_batch_from_enqueue_to_retry,
    long_batches_keep_their_order,
);

fn higher_priority_goes_first(db: &str) {
    let script = r#"
        rkv enqueue "$db" q --priority -1 low; rkv enqueue "$db" q a b; rkv -q rpush "$db" q c
        rkv enqueue "$db" q --priority 2 high; rkv enqueue "$db" q --priority 10 top1 top2; counts
        rkv work "$db" q --drain -- echo {} | paste -sd' '; rkv keys "$db" '*'"#;
    let counts = "waiting 7 delayed 0 running 0 done 0 failed 0";
    on(db, script).stdout(format!("1\n2\n1\n2\n{counts}\ntop1 top2 high a b c low\nq:state:done\n"));
}

fn a_delayed_item_waits(db: &str) {
    let script = r#"
        rkv -q enqueue "$db" q --delay 1d tomorrow; counts; rkv -q del "$db" q:state:delayed
        start=$(date +%s%3N); rkv -q enqueue "$db" q --delay 0.5s same same 'with space'
        rkv work "$db" q --drain -- echo {}; (($(date +%s%3N) - start >= 500))"#;
    on(db, script).stdout("waiting 0 delayed 1 running 0 done 0 failed 0\nsame\nsame\nwith space\n");
}

fn a_batch_from_enqueue_to_retry(db: &str) {
    let script = r#"
        rkv -q enqueue "$db" q good bad; rkv -q enqueue "$db" q --priority -5 worse
        handler='[ $RKV_ITEM = good ] || { seq 1000; echo cannot $RKV_ITEM; exit 3; } >&2'
        status rkv work "$db" q --drain --retries 0 -- sh -c "$handler" 2> said; grep -c cannot said
        rkv --json queue "$db" q; rkv --csv queue "$db" q | tr -d '\r' | paste -sd' '
        rkv --json queue "$db" q --failed | sed -E 's/20[0-9-]{8}T[0-9:]{8}Z/T/g; s/"[0-9\\n]*1000\\n/"/g'
        rkv queue "$db" q --retry; rkv -q enqueue "$db" q new
        rkv work "$db" q --drain -- sh -c 'echo $RKV_ITEM $RKV_ATTEMPT'; rkv keys "$db" '*'"#;
    let failed =
        |item| format!(r#"{{"item":"{item}","attempts":1,"status":3,"time":"T","stderr":"cannot {item}"}}"#);
    on(db, script).stdout(format!(
        "1\n2\n{}\nstate,items waiting,0 delayed,0 running,0 done,1 failed,2\n[{},{}]\n2\nbad 1\nnew 1\nworse 1\nq:state:done\n",
        r#"{"waiting":0,"delayed":0,"running":0,"done":1,"failed":2}"#,
        failed("bad"),
        failed("worse"),
    ));
}

fn long_batches_keep_their_order(db: &str) {
    let items = scale(2500, 200_000);
    let script = format!(
        r#"seq {items} | rkv enqueue "$db" q; rkv -q rename "$db" q q:failed
        rkv --csv queue "$db" q --failed | wc -l; rkv queue "$db" q --retry
        rkv lrange "$db" q 0 -1 | cmp - <(seq {items}); rkv -q del "$db" q
        seq {items} | rkv -q enqueue "$db" q --delay 0.001
        status rkv work "$db" q -- ./missing; rkv lrange "$db" q 0 -1 | cmp - <(seq {items})"#
    );
    on(db, &script).stdout(format!("{items}\n{}\n{items}\n127\n", items + 1));
}

#[test]
fn lines_are_read_as_editors_save_them() {
    let script = r#"
        printf '\xef\xbb\xbfa\r\n\r\n b \n\n\xff\nlast' | rkv enqueue "$db" q
        rkv --raw lrange "$db" q 0 -1 | cmp - <(printf 'a\n b \n\xff\nlast\n')
        rkv enqueue none.redb q < /dev/null; rkv queue none.redb q --wait; rkv -q queue none.redb q; ls"#;
    on(DB, script).stdout(format!("4\n0\n{DB}\n"));
}
