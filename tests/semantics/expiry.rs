//! Deadlines of keys and hash fields, under a clock that the test moves.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::{File, START, sorted, spaced};

const ONE_OF_EACH: [&str; 5] = ["set k v", "hset k f v", "rpush k v", "sadd k v", "zadd k 1 v"];

/// Runs `test` with a packed hash `h` and with a large one, each with the fields a, b and c.
fn on_both_forms(test: impl Fn(&mut File)) {
    for encoding in ["listpack", "hashtable"] {
        let mut file = File::new();
        let long = "x".repeat(if encoding == "listpack" { 1 } else { 100 });
        file.script([&format!("hset h a 1 b 2 c 3 long {long}"), "hdel h long"]);
        file.expect(&[("object encoding h", encoding)]);
        test(&mut file);
    }
}

#[test]
fn a_key_lives_through_its_deadline_and_is_then_invisible() {
    for make in ONE_OF_EACH {
        let mut file = File::new();
        file.script([make, "pexpire k 1500"]);
        file.at(1).expect(&[
            ("pttl k", "1499"),
            ("ttl k", "1"),
            ("pexpiretime k", &(START + 1500).to_string()),
        ]);
        file.at(1500).expect(&[("exists k", "1"), ("pttl k", "0"), ("dbsize", "1")]);
        file.at(1501).expect(&[
            ("exists k", "0"),
            ("type k", "none"),
            ("ttl k", "-2"),
            ("dbsize", "0"),
            ("keys *", ""),
            ("scan 0", "0 "),
            ("randomkey", "nil"),
            ("persist k", "0"),
            ("expire k 100", "0"),
            ("copy k other", "0"),
            ("move k 1", "0"),
            ("del k", "0"),
        ]);
    }
}

#[test]
fn a_write_to_an_expired_key_starts_afresh() {
    for old in ONE_OF_EACH {
        for (write, reply) in
            [("incr k", "1"), ("rpush k x", "1"), ("hset k f v", "1"), ("set k v keepttl", "OK")]
        {
            let mut file = File::new();
            file.script([old, "pexpire k 10"]);
            file.at(11).expect(&[(write, reply), ("ttl k", "-1"), ("dbsize", "1")]);
        }
    }
}

#[test]
fn a_deadline_follows_its_key() {
    let mut file = File::new();
    file.script([
        "set a 1 px 10",
        "copy a b",
        "rename a c",
        "copy b d",
        "move d 1",
        "set e 1 px 10",
        "set e 2",
    ]);
    file.at(10).expect(&[("keys *", "b c e")]);
    file.at(11).expect(&[("keys *", "e"), ("swapdb 0 1", "OK"), ("dbsize", "0")]);
}

#[test]
fn a_clock_set_back_lengthens_lives_and_revives_only_what_was_not_swept() {
    let mut file = File::new();
    file.script(["set short 1 px 10", "set long 1 px 5000"]);
    file.at(-60_000).expect(&[("pttl short", "60010")]);
    file.at(100).expect(&[("keys *", "long")]);
    file.at(0).expect(&[("keys *", "long short"), ("dbsize", "2")]);
    file.at(100).expect(&[("set other 1", "OK")]);
    file.at(0).expect(&[("keys *", "long other"), ("dbsize", "2")]);
}

#[test]
fn a_read_under_a_clock_far_ahead_destroys_nothing() {
    on_both_forms(|file| {
        file.script(["set k v ex 60", "hexpire h 60 fields 3 a b c"]);
        file.at(1 << 42).expect(&[("get k", "nil"), ("hgetall h", ""), ("dbsize", "0")]);
        file.at(0).expect(&[("get k", "v"), ("hlen h", "3"), ("dbsize", "2")]);
    });
}

#[test]
fn an_expired_field_is_invisible() {
    on_both_forms(|file| {
        file.run("hpexpire h 10 fields 2 a b");
        file.at(10).expect(&[("hlen h", "3"), ("hpttl h fields 2 a c", "0 -1")]);
        file.at(11).expect(&[
            ("hlen h", "1"),
            ("hgetall h", "c 3"),
            ("hmget h a c", "nil 3"),
            ("hexists h a", "0"),
            ("hstrlen h a", "0"),
            ("hscan h 0", "0 c 3"),
            ("hrandfield h 5", "c"),
            ("httl h fields 1 a", "-2"),
            ("hpersist h fields 1 a", "-2"),
            ("hexpire h 100 fields 1 a", "-2"),
            ("hdel h a", "0"),
            ("hsetex h fxx fields 1 a 5", "0"),
            ("hincrby h a 7", "7"),
            ("httl h fields 1 a", "-1"),
            ("hsetnx h b 9", "1"),
            ("hlen h", "3"),
        ]);
    });
}

#[test]
fn a_hash_goes_with_its_last_field_and_takes_its_own_deadline_along() {
    on_both_forms(|file| {
        file.script(["pexpire h 5000", "hpexpire h 10 fields 2 a b", "hpexpire h 20 fields 1 c"]);
        file.at(20).expect(&[("hlen h", "1"), ("dbsize", "1"), ("pttl h", "4980")]);
        file.at(21).expect(&[
            ("exists h", "0"),
            ("dbsize", "0"),
            ("keys *", ""),
            ("pttl h", "-2"),
            ("hlen h", "0"),
        ]);
        file.expect(&[("hset h d 4", "1"), ("pttl h", "-1")]);
        file.at(6000).expect(&[("hgetall h", "d 4"), ("dbsize", "1")]);
    });
}

#[test]
fn deleting_the_last_lasting_field_leaves_the_hash_to_its_deadlines() {
    on_both_forms(|file| {
        file.script(["hpexpire h 10 fields 1 a", "hpexpire h 20 fields 1 b", "copy h copy"]);
        file.at(11).expect(&[("hdel h c", "1"), ("dbsize", "2")]);
        file.at(21).expect(&[("keys *", "copy"), ("hdel copy c", "1"), ("dbsize", "0")]);
    });
}

#[test]
fn a_hash_goes_at_its_own_deadline_whatever_its_fields_have() {
    on_both_forms(|file| {
        file.script(["pexpire h 10", "hpexpire h 5000 fields 3 a b c"]);
        file.at(11).expect(&[("dbsize", "0"), ("httl h fields 1 a", "-2")]);
    });
}

/// Sweeping is lazy, so the clock jumps back only as far as the last write: no earlier than that,
/// what a read sees does not depend on what has been swept.
#[test]
fn counts_are_exact_under_a_clock_that_jumps_both_ways() {
    let (mut file, mut rng) = (File::new(), Rng::with_seed(1));
    file.run(&format!("hset large lasting {}", "x".repeat(100)));
    file.run("hset packed lasting 1");
    let (mut deadlines, mut written_at) = (BTreeMap::new(), 0);
    for _ in 0..40 {
        written_at += rng.i64(0..400);
        let mut lines = Vec::new();
        for _ in 0..rng.usize(1..120) {
            let (name, life) = (format!("n{}", rng.u16(..400)), rng.i64(1..1000));
            lines.push(format!("set {name} 1 px {life}"));
            lines
                .extend(["large", "packed"].map(|hash| format!("hsetex {hash} px {life} fields 1 {name} 1")));
            deadlines.insert(name, written_at + life);
        }
        file.at(written_at).script(lines);
        for _ in 0..4 {
            let now = written_at + rng.i64(0..1100);
            let live = || deadlines.iter().filter(|(_, deadline)| now <= **deadline).map(|(name, _)| name);
            let (count, names) = (live().count(), spaced(live()));
            file.at(now).expect(&[("dbsize", &(count + 2).to_string()), ("keys n*", &names)]);
            for hash in ["large", "packed"] {
                assert_eq!(file.run(&format!("hlen {hash}")), (count + 1).to_string());
                assert_eq!(sorted(&file.run(&format!("hkeys {hash}"))), sorted(&format!("lasting {names}")));
            }
        }
    }
    file.expect(&[("object encoding large", "hashtable"), ("object encoding packed", "listpackex")]);
}
