//! Input that asks for too much, with 1 GB of memory.

use assert_cmd::assert::Assert;
use predicates::str::contains;

use crate::support::{Sandbox, scale};

fn limited(sandbox: &Sandbox, line: &str) -> Assert {
    sandbox.shell(&format!("set +o pipefail; ulimit -v 1000000 -t 120; {line}"))
}

#[test]
fn a_huge_declared_length_is_refused() {
    let sandbox = Sandbox::new();
    for header in
        ["*99999999999", "*200000000", r"*2\r\n$3\r\nget\r\n$99999999999", r"*2\r\n$3\r\nget\r\n$536870912"]
    {
        limited(&sandbox, &format!(r"printf '{header}\r\n' | rkv script db.redb"))
            .code(2)
            .stderr(contains("Protocol"));
    }
    assert!(sandbox.files().is_empty());
}

#[test]
fn an_endless_line_or_value_is_refused() {
    let sandbox = Sandbox::new();
    limited(&sandbox, "rkv script db.redb < /dev/zero").code(2).stderr(contains("128 MB"));
    limited(&sandbox, "rkv -x set db.redb k < /dev/zero").code(2).stderr(contains("512"));
}

#[test]
fn huge_counts_and_offsets_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.script(&[], "sadd s a\nhset h a 1\nzadd z 1 a\n").success();
    for line in [
        "srandmember db.redb s -9999999999",
        "hrandfield db.redb h -9999999999",
        "zrandmember db.redb z -9999999999",
        "setrange db.redb k 536870912 x",
        "setbit db.redb k 4294967296 1",
    ] {
        limited(&sandbox, &format!("rkv {line}")).code(2).stdout("");
    }
}

#[test]
fn a_glob_with_many_stars_is_answered() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("set {} 1", "a".repeat(100_000))).success();
    limited(&sandbox, "rkv keys db.redb '*a*a*a*a*a*a*b'").success().stdout("");
}

#[test]
fn the_largest_value_round_trips_and_one_more_byte_is_refused() {
    let sandbox = Sandbox::new();
    let value = format!("yes 0123456789abcd | head -c {}", scale(4 << 20, 512 << 20));
    limited(&sandbox, &format!("{value} | rkv -x set db.redb k")).success();
    limited(&sandbox, &format!("rkv --exact get db.redb k | cmp - <({value})")).success();
    limited(&sandbox, "head -c 536870913 /dev/zero | rkv -x set db.redb k").code(2).stderr(contains("512"));
}
