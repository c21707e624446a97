//! A long script is run in key order. That must never show, so it is held against `--stream`,
//! which runs the same lines as they come.

use fastrand::Rng;
use predicates::str::contains;

use crate::support::{Sandbox, scale, stdout};

/// `#` is a number from a wide range, and `%` one from a narrow range.
fn script(rng: &mut Rng, lines: usize, patterns: &[(&str, u32)]) -> String {
    let total: u32 = patterns.iter().map(|(_, weight)| weight).sum();
    let mut text = String::new();
    for _ in 0..lines {
        let mut pick = rng.u32(..total);
        let (pattern, _) = patterns
            .iter()
            .find(|(_, weight)| pick.checked_sub(*weight).map(|rest| pick = rest).is_none())
            .unwrap();
        for character in pattern.chars().chain(['\n']) {
            match character {
                '#' => text += &rng.u32(..3000).to_string(),
                '%' => text += &rng.u32(..3).to_string(),
                other => text.push(other),
            }
        }
    }
    text
}

fn assert_order_does_not_show(seed: u64, patterns: &[(&str, u32)]) {
    let mut rng = Rng::with_seed(seed);
    let (sorted, in_order) = (Sandbox::new(), Sandbox::new());
    for _ in 0..2 {
        let text = script(&mut rng, scale(12_000, 300_000), patterns);
        let whole = sorted.script(&["--keep-going", "--json"], text.clone());
        let streamed = in_order.script(&["--keep-going", "--json", "--stream"], text);
        assert!(stdout(&whole) == stdout(&streamed));
        assert!(whole.get_output().stderr == streamed.get_output().stderr);
    }
    let contents = |sandbox: &Sandbox| stdout(&sandbox.rkv(&["export", "db.redb"]).assert().success());
    assert!(contents(&sorted) == contents(&in_order));
    sorted.rkv(&["check", "db.redb"]).assert().success();
}

#[test]
fn many_keys_of_mixed_types() {
    let patterns = [
        ("set k# v#", 9000),
        ("set k# v exat 41024#4#", 4000),
        ("incr k#", 4000),
        (
            "append k# a-long-tail-that-makes-some-replies-too-long-to-be-copied-with-the-short-ones-#-#-#-#-#-#-#",
            9000,
        ),
        ("getdel k#", 1000),
        ("get k#", 9000),
        ("del k#", 1000),
        ("rpush l% #", 2000),
        ("lpop l%", 1000),
        ("hset k# f% v", 1000),
        ("nonsense", 10),
        ("dbsize", 3),
        ("rename k# k#", 1),
    ];
    assert_order_does_not_show(1, &patterns);
}

#[test]
fn elements_of_large_collections() {
    let patterns = [
        ("hset h f# #", 4000),
        ("sadd s #", 4000),
        ("zadd z # m#", 4000),
        ("zincrby y -#.5 m#", 4000),
        ("setbit b ## %", 4000),
        ("hincrby c f# #", 4000),
        ("hgetall h", 1),
        ("hincrby c f# x", 1),
        ("del s", 2),
        ("zrange z 0 5", 1),
        ("zpopmin y 700", 2),
    ];
    assert_order_does_not_show(2, &patterns);
}

#[test]
fn a_long_block_replies_in_its_own_order() {
    let text = script(&mut Rng::with_seed(4), 6000, &[("incrby k# #", 1)]);
    let plain = stdout(&Sandbox::new().script(&["--stream"], text.clone()).success());
    let block = stdout(&Sandbox::new().script(&[], format!("multi\n{text}exec\n")).success());
    assert!(block == format!("OK\n{}{plain}", "QUEUED\n".repeat(6000)));
}

#[test]
fn the_first_error_is_the_one_reported() {
    let sandbox = Sandbox::new();
    let filler = script(&mut Rng::with_seed(3), 5000, &[("set k# v", 1)]);
    let text = format!("{filler}set z v\nincr z\n{filler}set a v\nlpop a\n");
    sandbox.script(&[], text).code(2).stdout("").stderr(contains("line 5002: ERR value is not an integer"));
    assert!(sandbox.files().is_empty());
}

#[test]
fn rescoring_every_member_keeps_the_index_whole() {
    let sandbox = Sandbox::new();
    for score in [0, 10_000] {
        let text: String = (0..3000).map(|n| format!("zadd z {} m{n}\n", score + n)).collect();
        sandbox.script(&["-q"], text).success();
    }
    assert_eq!(sandbox.reply("zrange z 0 0 withscores"), "m0\n10000");
    sandbox.rkv(&["check", "db.redb"]).assert().success();
}
