//! A long script is run in key order. That must never show, so it is held against the same
//! lines with a PING among every thousand, across which nothing is moved.

use std::collections::BTreeSet;

use fastrand::Rng;
use predicates::str::contains;
use rkv::commands::{self, ElementArg};
use rkv::engine::{Batch, Script};
use rkv::error::LineOrigin;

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

/// Without this, a change to what is sorted could leave these tests comparing a script with itself.
fn assert_is_sorted(text: &str) {
    let (sorted, all) = (sorted_lines(text), text.lines().count() as u64);
    assert!(sorted > all / 3, "only {sorted} of {all} lines are sorted");
}

fn sorted_lines(text: &str) -> u64 {
    let (mut batch, mut script) = (Batch::default(), Script::sorting());
    for line in text.lines() {
        batch.push(LineOrigin::default(), &line.split(' ').collect::<Vec<_>>()).unwrap();
    }
    script.push(&batch.lines()).and_then(|()| script.finish()).unwrap();
    script.sorted_lines()
}

fn with_breaks(text: &str, line: &str) -> String {
    Vec::from_iter(text.lines()).chunks(1000).map(|lines| format!("{}\n{line}\n", lines.join("\n"))).collect()
}

fn assert_order_does_not_show(seed: u64, patterns: &[(&str, u32)]) {
    assert_same_as_in_order(seed, |rng| script(rng, scale(12_000, 300_000), patterns));
}

fn assert_same_as_in_order(seed: u64, make_script: impl Fn(&mut Rng) -> String) {
    let mut rng = Rng::with_seed(seed);
    let (sorted, streamed, in_order) = (Sandbox::new(), Sandbox::new(), Sandbox::new());
    for _ in 0..2 {
        let text = make_script(&mut rng);
        assert_is_sorted(&text);
        assert_eq!(sorted_lines(&with_breaks(&text, "ping")), 0);
        let expected = in_order.script(&["--keep-going", "--json"], with_breaks(&text, "ping"));
        for (sandbox, mode) in [(&sorted, "--json"), (&streamed, "--stream")] {
            // Empty lines keep the line numbers in messages the same.
            let options = BTreeSet::from(["--keep-going", "--json", mode]);
            let run = sandbox.script(&Vec::from_iter(options), with_breaks(&text, ""));
            assert!(stdout(&run) == stdout(&expected).replace("\"PONG\"\n", ""));
            assert!(run.get_output().stderr == expected.get_output().stderr);
        }
    }
    let contents = |sandbox: &Sandbox| stdout(&sandbox.rkv(&["export", "db.redb"]).assert().success());
    assert!(contents(&sorted) == contents(&in_order) && contents(&streamed) == contents(&in_order));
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
fn reads_of_several_keys_never_pass_a_write() {
    let writes = [("sadd s# %", 3), ("srem s# %", 1), ("set k# #", 3)];
    let reads = [("sunion s# s#", 3), ("mget k# k# k#", 3), ("sintercard 2 s# k#", 1), ("get k#", 2)];
    assert_same_as_in_order(9, |rng| {
        let mixed = [&writes[..], &reads].concat();
        let parts =
            [&writes[..], &reads, &writes, &mixed, &reads].map(|patterns| script(rng, 5000, patterns));
        assert_eq!(sorted_lines(&parts[1]), 5000);
        parts.concat()
    });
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

/// Each command has its own key, on which it runs long enough to be sorted by element. In between,
/// other commands change that key or show its order.
#[test]
fn every_command_on_one_element() {
    // The command, then what fills its collection and what lists it.
    let uses = [
        ("setbit K #% 1", "setbit K #% 0", "bitcount K"),
        ("getbit K #%", "setbit K #% 1", "bitcount K"),
        ("hset K f# #", "hdel K f#", "hgetall K"),
        ("hsetnx K f# #", "hdel K f#", "hgetall K"),
        ("hincrby K f# #", "hset K f# x", "hgetall K"),
        ("hget K f#", "hset K f# #", "hlen K"),
        ("hexists K f#", "hset K f# #", "hlen K"),
        ("hstrlen K f#", "hset K f# #", "hlen K"),
        ("sadd K m#", "srem K m#", "smembers K"),
        ("sismember K #", "sadd K #", "scard K"),
        ("zadd K # m#", "zpopmin K", "zrange K 0 9"),
        ("zincrby K -#.5 m#", "zpopmax K", "zrange K 0 9"),
        ("zscore K m#", "zadd K # m#", "zcard K"),
        ("zrank K m#", "zadd K # m#", "zcard K"),
        ("zrevrank K m#", "zadd K # m#", "zcard K"),
    ];
    let name = |line: &'static str| line.split(' ').next().unwrap();
    let declared = commands::all().filter(|command| command.element != ElementArg::None);
    let declared: BTreeSet<_> = declared.map(|command| command.name).collect();
    assert_eq!(uses.iter().map(|(line, ..)| name(line)).collect::<BTreeSet<_>>(), declared);

    assert_same_as_in_order(5, |rng| {
        let mut text = String::new();
        for (line, change, show) in uses {
            for (pattern, lines) in
                [(change, 300), (line, 1200), (show, 1), (change, 1), (line, 900), (show, 1)]
            {
                text += &script(rng, lines, &[(&pattern.replace('K', name(line)), 1)]);
            }
        }
        text
    });
}

#[test]
fn a_long_block_replies_in_its_own_order() {
    let text = script(&mut Rng::with_seed(4), 6000, &[("incrby k# #", 1)]);
    assert_is_sorted(&text);
    let plain = stdout(&Sandbox::new().script(&["--stream"], text.clone()).success());
    let block = stdout(&Sandbox::new().script(&[], format!("multi\n{text}exec\n")).success());
    assert!(block == format!("OK\n{}{plain}", "QUEUED\n".repeat(6000)));
}

#[test]
fn the_first_error_is_the_one_reported() {
    let sandbox = Sandbox::new();
    let filler = script(&mut Rng::with_seed(3), 5000, &[("set k# v", 1)]);
    let text = format!("{filler}set z v\nincr z\n{filler}set a v\nlpop a\n");
    assert_is_sorted(&text);
    sandbox.script(&[], text).code(2).stdout("").stderr(contains("line 5002: ERR value is not an integer"));
    assert!(sandbox.files().is_empty());
}

#[test]
fn the_first_error_among_reads_of_several_keys_is_the_one_reported() {
    let sandbox = Sandbox::new();
    sandbox.script(&[], "set a v\nset z v\n").success();
    let filler = script(&mut Rng::with_seed(3), 5000, &[("sunion s# s#", 1)]);
    let text = format!("{filler}sunion z s1\n{filler}sunion a s1\n");
    assert_is_sorted(&text);
    sandbox.script(&[], text).code(2).stdout("").stderr(contains("line 5001: WRONGTYPE"));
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
