//! Lists, hashes and streams whose values lie on both sides of the length at which they are chunked.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::{DB, scale};
use crate::{File, sorted, spaced};

/// Around the longest inline value, a whole number of chunks, and Redis's largest listpack.
const LENGTHS: [usize; 12] = [1, 16, 17, 65, 600, 3072, 3073, 4015, 4016, 4017, 9000, 30_000];
/// Puts the test's deadlines beyond the real clock, which `check` and `compact` go by.
const FUTURE: i64 = 3_000_000_000_000;

/// Few enough that they recur. Those of one length differ only in their last byte.
fn value(rng: &mut Rng) -> String {
    let digits = (0u32..).flat_map(|number| number.to_string().into_bytes()).map(char::from);
    digits.take(LENGTHS[rng.usize(..LENGTHS.len())] - 1).chain([rng.char('a'..='b')]).collect()
}

/// Commands on the key `k`, and the replies that a model predicts.
type Steps = Vec<(String, String)>;

fn step(line: impl ToString, reply: impl ToString) -> (String, String) {
    (line.to_string(), reply.to_string())
}

fn or_nil(value: Option<impl ToString>) -> String {
    value.map_or("nil".to_owned(), |value| value.to_string())
}

/// Runs a transaction of steps a round, then sends the key through one of the ways of copying it.
/// `check` finds any chunk that has been lost or left behind.
fn run(mut round: impl FnMut(&mut Rng, i64) -> Steps) {
    let (mut file, mut rng) = (File::new(), Rng::with_seed(2));
    for number in 0..scale(30, 600) {
        let steps = round(&mut rng, FUTURE + number);
        let replies = file.at(FUTURE + number).script(steps.iter().map(|(line, _)| line));
        for ((line, expected), reply) in steps.iter().zip(replies) {
            // The order of fields depends on the hash's form.
            let is_same =
                if line.starts_with('h') { sorted(&reply) == sorted(expected) } else { reply == *expected };
            assert!(is_same, "round {number}: {line:.60} gave {reply:.60}, not {expected:.60}");
        }
        match number % 6 {
            _ if file.run("exists k") == "0" => {}
            0 => _ = file.script(["copy k other", "del k", "rename other k"]),
            2 => _ = file.sandbox.rkv(&["compact", DB]).assert().success(),
            4 => {
                _ = file
                    .sandbox
                    .shell(&format!("rkv export {DB} >all; rm {DB}; rkv import {DB} all"))
                    .success()
            }
            _ => {}
        }
        file.sandbox.rkv(&["check", DB]).assert().success();
    }
}

fn list_step(rng: &mut Rng, list: &mut Vec<String>) -> (String, String) {
    let (new, len) = (value(rng), list.len());
    let (at, found) = (rng.usize(..len.max(1)), list.iter().position(|old| *old == new));
    match rng.u8(..if len == 0 { 4 } else { 14 }) {
        0 | 1 => {
            list.insert(0, new.clone());
            step(format!("lpush k {new}"), len + 1)
        }
        2 | 3 => {
            list.push(new.clone());
            step(format!("rpush k {new}"), len + 1)
        }
        4 => step("lpop k", list.remove(0)),
        5 => step("rpop k 2", spaced(list.drain(len.saturating_sub(2)..).rev())),
        6 => {
            list[at] = new.clone();
            step(format!("lset k {at} {new}"), "OK")
        }
        7 => {
            let pivot = list[at].clone();
            list.insert(list.iter().position(|old| *old == pivot).unwrap() + 1, new.clone());
            step(format!("linsert k after {pivot} {new}"), len + 1)
        }
        8 => {
            list.retain(|old| *old != new);
            step(format!("lrem k 0 {new}"), len - list.len())
        }
        9 => {
            list.truncate(12);
            list.drain(..at % 2);
            step(format!("ltrim k {} 11", at % 2), "OK")
        }
        10 => {
            list.rotate_left(1);
            step("lmove k k left right", &list[len - 1])
        }
        11 => step("lmove k moved right left", list.remove(len - 1)),
        12 => step(format!("lpos k {new}"), or_nil(found)),
        _ => step(format!("lindex k {at}"), &list[at]),
    }
}

#[test]
fn a_list_follows_its_model() {
    let mut list = Vec::new();
    run(|rng, _| {
        let mut steps = vec![step("lrange k 0 -1", spaced(&list))];
        steps.extend((0..25).map(|_| list_step(rng, &mut list)));
        steps
    });
}

/// Each field's value and deadline.
type Fields = BTreeMap<String, (String, Option<i64>)>;

fn hash_step(rng: &mut Rng, fields: &mut Fields, elapsed: i64) -> (String, String) {
    let (name, new, ttl) = (format!("f{}", rng.u8(..12)), value(rng), rng.i64(1..4));
    let old = fields.get(&name).map(|(value, _)| value.clone());
    match rng.u8(..10) {
        0..3 => {
            fields.insert(name.clone(), (new.clone(), None));
            step(format!("hset k {name} {new}"), u8::from(old.is_none()))
        }
        3 => {
            fields.insert(name.clone(), (new.clone(), Some(elapsed + ttl)));
            step(format!("hsetex k px {ttl} fields 1 {name} {new}"), 1)
        }
        4 => step(format!("hdel k {name}"), u8::from(fields.remove(&name).is_some())),
        5 => step(format!("hgetdel k fields 1 {name}"), or_nil(fields.remove(&name).and(old))),
        6 => {
            fields.entry(name.clone()).and_modify(|field| field.1 = Some(elapsed + ttl));
            step(format!("hpexpire k {ttl} fields 1 {name}"), old.map_or(-2, |_| 1))
        }
        7 => {
            fields.entry(name.clone()).and_modify(|field| field.1 = None);
            step(format!("hgetex k persist fields 1 {name}"), or_nil(old))
        }
        8 => step(format!("hstrlen k {name}"), old.map_or(0, |old| old.len())),
        _ => step(format!("hget k {name}"), or_nil(old)),
    }
}

#[test]
fn a_hash_follows_its_model() {
    let mut fields = Fields::new();
    run(|rng, elapsed| {
        fields.retain(|_, (_, deadline)| deadline.is_none_or(|deadline| elapsed <= deadline));
        let pairs = spaced(fields.iter().flat_map(|(name, (value, _))| [name, value]));
        let mut steps = vec![
            step("hgetall k", &pairs),
            step("hrandfield k 99 withvalues", &pairs),
            step("hscan k 0 count 99", format!("0 {pairs}")),
            step("hkeys k", spaced(fields.keys())),
            step("hvals k", spaced(fields.values().map(|(value, _)| value))),
        ];
        steps.extend((0..15).map(|_| hash_step(rng, &mut fields, elapsed)));
        steps
    });
}

#[test]
fn a_stream_follows_its_model() {
    let (mut entries, mut last) = (BTreeMap::new(), 0u64);
    run(|rng, _| {
        let all = spaced(entries.iter().map(|(id, value)| format!("{id}-0 f {value}")));
        let mut steps = vec![step("xrange k - +", all)];
        for _ in 0..15 {
            let (id, len) = (last.saturating_sub(rng.u64(..6)), entries.len());
            steps.push(match rng.u8(..6) {
                0 => step(format!("xdel k {id}"), u8::from(entries.remove(&id).is_some())),
                1 => {
                    let kept = rng.usize(..8).min(len);
                    (kept..len).for_each(|_| _ = entries.pop_first());
                    step(format!("xtrim k maxlen {kept}"), len - kept)
                }
                _ => {
                    last += 1;
                    let new = entries.entry(last).or_insert(value(rng));
                    step(format!("xadd k {last} f {new}"), format!("{last}-0"))
                }
            });
        }
        steps
    });
}

#[test]
fn groups_deliver_and_claim_long_entries() {
    let (mut file, long) = (File::new(), "x".repeat(5000));
    file.script([format!("xadd k 1 f {long}"), "xgroup create k g 0".to_owned()]);
    file.expect(&[
        ("xreadgroup group g ann streams k >", &format!("k 1-0 f {long}")),
        ("xreadgroup group g ann streams k 0", &format!("k 1-0 f {long}")),
        ("xreadgroup group g bob claim 0 streams k >", &format!("k 1-0 f {long} 0 2")),
        ("xclaim k g ann 0 1", &format!("1-0 f {long}")),
        ("xackdel k g acked ids 1 1", "1"),
    ]);
    file.sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn long_values_survive_dump_and_restore() {
    let (mut file, long) = (File::new(), "0123456789".repeat(2000));
    file.script([format!("rpush l a {long}"), format!("hset h a 1 b {long}"), format!("xadd s 1 f {long}")]);
    for key in ["l", "h", "s"] {
        let line = format!("rkv dump {DB} {key} | rkv -x restore {DB} {key}2 0");
        file.sandbox.shell(&line).success();
    }
    file.expect(&[
        ("lrange l2 0 -1", &format!("a {long}")),
        ("hgetall h2", &format!("a 1 b {long}")),
        ("xrange s2 - +", &format!("1-0 f {long}")),
    ]);
}

#[test]
fn sort_reads_and_stores_long_values() {
    let (mut file, a, b) = (File::new(), "a".repeat(5000), "b".repeat(5000));
    file.script([format!("rpush l {b} c {a}"), format!("hset of:c f {b}")]);
    file.expect(&[
        ("sort l alpha", &format!("{a} {b} c")),
        ("sort l alpha get of:*->f", &format!("nil nil {b}")),
        ("sort l alpha desc store l", "3"),
        ("lrange l 0 -1", &format!("c {b} {a}")),
    ]);
    file.sandbox.rkv(&["check", DB]).assert().success();
}
