//! Scripts of other shapes: long values, middling collections, and commands that take turns.

use crate::data::{Lines, pick, random};
use crate::measure::{heading, versus};
use crate::scripts::writes;
use crate::stage::Stage;

/// A name, how many lines, the lines, and a command whose reply must then be the same everywhere.
const SHAPES: &[(&str, usize, Lines, &str)] = &[
    ("SET, 100 KB values", 2000, |n| format!("set {:x} {}", random(n), "x".repeat(100_000)), "dbsize"),
    ("SET, 900-byte keys", 200_000, |n| format!("set {:0900} v", random(n)), "dbsize"),
    ("SET, keys in falling order", 200_000, |n| format!("set k{} v", 999_999 - n), "dbsize"),
    ("MSET, ten keys each", 20_000, mset, "dbsize"),
    ("APPEND to 100 strings", 200_000, |n| format!("append a{} line-{n}", pick(n, 100)), "strlen a7"),
    ("INCRBYFLOAT", 200_000, |n| format!("incrbyfloat f{} 0.{}", pick(n, 1000), n % 100), "get f7"),
    ("HINCRBY, hashes of 400", 200_000, |n| format!("hincrby h{} f{} 1", n % 100, pick(n, 400)), "hvals h7"),
    ("SADD, sets of 500 integers", 200_000, |n| format!("sadd s{} {}", n % 100, pick(n, 500)), "smembers s7"),
    ("LPUSH and LTRIM", 200_000, capped_log, "lrange log7 0 -1"),
    ("ZINCRBY and the top ten", 200_000, leaderboard, "zrange board 0 9"),
    ("PFADD and PFCOUNT", 50_000, visitors, "pfcount seen"),
    ("SETBIT and BITCOUNT, 125 KB", 20_000, active_users, "bitcount active"),
    ("SINTERCARD, sets of 3,000", 12_000, common_members, "sintercard 2 s0 s1"),
];

fn mset(n: usize) -> String {
    (0..10).fold("mset".to_owned(), |line, at| format!("{line} {:x} {n}", random(10 * n + at)))
}

fn capped_log(n: usize) -> String {
    match n % 2 {
        0 => format!("lpush log{} entry-{n}", n / 2 % 50),
        _ => format!("ltrim log{} 0 99", n / 2 % 50),
    }
}

fn leaderboard(n: usize) -> String {
    match n % 2 {
        0 => format!("zincrby board {} player{}", n % 97, pick(n, 50_000)),
        _ => "zrevrange board 0 9 withscores".to_owned(),
    }
}

fn visitors(n: usize) -> String {
    match n % 2 {
        0 => format!("pfadd seen {n}"),
        _ => "pfcount seen".to_owned(),
    }
}

fn active_users(n: usize) -> String {
    match n % 2 {
        0 => format!("setbit active {} 1", pick(n, 1_000_000)),
        _ => "bitcount active".to_owned(),
    }
}

fn common_members(n: usize) -> String {
    match n {
        ..10_000 => format!("sadd s{} m{}", n % 2, pick(n, 5000)),
        _ => "sintercard 2 s0 s1".to_owned(),
    }
}

pub fn run(stage: &Stage) {
    heading(&["other shapes", "rkv", "Redis", "Valkey", "ratio"]);
    for &(name, count, lines, check) in SHAPES {
        stage.write_script("work", (0..count).map(lines));
        let work = format!("{name} ({},000 lines)", count / 1000);
        versus(&work, &writes(stage, |store| stage.empty(store), check), 2);
    }
}
