//! A million commands in one script. rkv prints every reply; `--pipe` discards them.

use std::iter::once;

use crate::data::{self, Lines, MILLION, inserts, key, pick, random, select, set, value};
use crate::measure::{heading, medians, output_of, printing, timed, versus};
use crate::stage::{JOURNALS, Stage, Store};

const ROUNDS: usize = 3;

/// A name, the lines, and a command whose reply must then be the same everywhere.
const WRITES: &[(&str, Lines, &str)] = &[
    ("INCR, 1,000 keys", |n| format!("incr count:{}", pick(n, 1000)), "get count:7"),
    ("INCR, a million keys", |n| format!("incr {}", key(pick(n, MILLION))), "dbsize"),
    ("HSET", data::HSET, "hlen big"),
    ("RPUSH", data::RPUSH, "lindex big 777777"),
    ("SADD", data::SADD, "scard big"),
    ("ZADD", data::ZADD, "zrange big 777777 777777"),
    ("XADD", data::XADD, "xlen big"),
    ("SETBIT", data::SETBIT, "bitcount big"),
    ("PFADD", data::PFADD, "pfcount big"),
    ("SET with random deadlines", |n| format!("{} ex {}", set(n), 1000 + random(n) % 99_000), "dbsize"),
    (
        "SET, long keys in order, short values",
        |n| format!("set /srv/www/example/static/images/{n}.png {}", n % 10),
        "dbsize",
    ),
    ("SET, 500-byte values", |n| format!("set {:x} {n:0500}", random(n)), "dbsize"),
    (
        "HSET, 100,000 small hashes",
        |n| format!("hset user:{} f{} {n}", pick(n, 100_000), n % 10),
        "hgetall user:7",
    ),
    ("six commands mixed", mixed, "dbsize"),
    ("XADD, XREADGROUP and XACK in turn", queue, "xpending queue all"),
];

/// Four consumers who keep 1,000 entries pending.
fn queue(n: usize) -> String {
    match (n / 3, n % 3) {
        (0, 0) => "xgroup create queue all 0 mkstream".to_owned(),
        (id, 0) => format!("xadd queue {id}-0 item {}", key(n)),
        (id, 1) => format!("xreadgroup group all worker{} count 1 streams queue >", id % 4),
        (id, _) => format!("xack queue all {}-0", id.saturating_sub(1000)),
    }
}

fn mixed(n: usize) -> String {
    let id = pick(n, 200_000);
    match random(n) % 6 {
        0 => format!("set session:{id} {} ex 3600", value(n)),
        1 => format!("get session:{id}"),
        2 => format!("hincrby stats:{} hits 1", id % 5000),
        3 => format!("lpush log:{} {n}", id % 100),
        4 => format!("zincrby board 1 player:{id}"),
        _ => format!("sadd tags:{} t{}", id % 20_000, n % 50),
    }
}

/// A name, what fills the store, the read of item n, and its reply.
const READS: &[(&str, Lines, Lines, Lines)] = &[
    ("HGET", data::HSET, |n| format!("hget big {}", key(n)), value),
    ("SISMEMBER", data::SADD, |n| format!("sismember big {}", key(n)), |_| "1".to_owned()),
    ("ZSCORE", data::ZADD, |n| format!("zscore big {}", key(n)), |n| (random(n) % 1_000_000_000).to_string()),
];

pub fn run(stage: &Stage) {
    heading(&["a million in a script", "rkv", "Redis", "Valkey", "sqlite3", "sqlite3 WAL", "ratio"]);
    strings(stage);
    for (name, lines, check) in WRITES {
        stage.write_script("work", (0..MILLION).map(lines));
        let mut times = writes(stage, |store| stage.empty(store), check);
        versus(name, &times, 4);
        if *name == "RPUSH" {
            let lengths: String = (1..=MILLION).map(|len| format!("{len}\n")).collect();
            times[0] = by_rkv_alone(stage, "script --stream db", "work", &lengths);
            versus("RPUSH by `--stream`", &times, 4);
        }
    }
    stage.write_script(
        "work",
        once("multi".to_owned()).chain((0..MILLION).map(set)).chain(once("exec".to_owned())),
    );
    versus("SET inside MULTI and EXEC", &writes(stage, |store| stage.empty(store), "dbsize"), 4);
    for (name, fill, read, reply) in READS {
        stage.fill(&Store::ALL, (0..MILLION).map(fill));
        versus(&format!("{name}, at random"), &reads(stage, *read, *reply).0, 4);
    }
}

/// SET and GET, which sqlite3 can do too, and SET by rkv's other ways in.
fn strings(stage: &Stage) {
    stage.write_script("work", (0..MILLION).map(set));
    stage.write_lines("inserts", inserts(MILLION));
    let mut set_times = writes(stage, |store| stage.empty(store), "dbsize");
    set_times.extend(medians(1, 2, |at, _| {
        stage.empty_sqlite(JOURNALS[at]);
        let seconds = printing(stage.sql_file(JOURNALS[at], "inserts"), "");
        assert_eq!(output_of(stage.sql(JOURNALS[at], "select count(*) from kv")), "1000000\n");
        seconds
    }));
    versus("SET", &set_times, 4);

    let (mut times, replies) = reads(stage, |n| format!("get {}", key(n)), value);
    let selects = (0..MILLION).map(|n| select(pick(n, MILLION)));
    stage.write_lines("selects", once("begin;".to_owned()).chain(selects));
    times.extend(medians(1, 2, |at, _| printing(stage.sql_file(JOURNALS[at], "selects"), &replies)));
    versus("GET, at random", &times, 4);

    stage.write_script("first", (0..MILLION).map(set));
    stage.write_script("work", (MILLION..2 * MILLION).map(set));
    let refill = |store| {
        stage.empty(store);
        output_of(stage.feed(store, "first"));
    };
    versus("SET into a million keys", &writes(stage, refill, "dbsize"), 4);

    stage.write_lines(
        "rows",
        once("k,v".to_owned()).chain((0..MILLION).map(|n| format!("{},{}", key(n), value(n)))),
    );
    for (name, words, input) in [
        ("SET by `each --from csv`", "each --from csv db set {k} {v}", "rows"),
        ("SET by `--stream`", "script --stream db", "first"),
    ] {
        set_times[0] = by_rkv_alone(stage, words, input, &"OK\n".repeat(MILLION));
        versus(name, &set_times, 4);
    }
}

/// One of rkv's other ways in, to an empty file.
fn by_rkv_alone(stage: &Stage, words: &str, input: &str, replies: &str) -> f64 {
    medians(ROUNDS, 1, |_, _| {
        stage.empty(Store::Rkv);
        let mut command = stage.rkv(words);
        command.stdin(stage.open(input));
        printing(command, replies)
    })[0]
}

/// Each store's time for the script `work`, after `prepare`. They must then agree on `check`.
pub fn writes(stage: &Stage, prepare: impl Fn(Store), check: &str) -> Vec<f64> {
    let mut agreed = None;
    medians(ROUNDS, 3, |at, _| {
        let store = Store::ALL[at];
        prepare(store);
        let seconds = timed(stage.feed(store, "work")).0;
        let reply = stage.reply(store, check);
        assert_eq!(*agreed.get_or_insert_with(|| reply.clone()), reply, "{store:?}: {check}");
        seconds
    })
}

fn reads(stage: &Stage, read: Lines, reply: Lines) -> (Vec<f64>, String) {
    let picks = || (0..MILLION).map(|n| pick(n, MILLION));
    stage.write_script("work", picks().map(read));
    let replies: String = picks().map(|n| reply(n) + "\n").collect();
    let times = medians(ROUNDS, 3, |at, _| match Store::ALL[at] {
        Store::Rkv => printing(stage.feed(Store::Rkv, "work"), &replies),
        store => timed(stage.feed(store, "work")).0,
    });
    (times, replies)
}
