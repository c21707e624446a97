//! HyperLogLogs against what Redis 8.8 gave for the same items.

use super::{items, replies};
use crate::support::{DB, Sandbox};

/// How many items, then Redis's STRLEN, DIGEST and PFCOUNT.
const FROM_REDIS: [(u32, u64, &str, u64); 6] = [
    (10, 48, "fd3539a3cd30037c", 10),
    (1000, 1892, "5885179a1459f782", 1002),
    (1500, 2720, "b9865ad569bd57dd", 1502),
    (2000, 12304, "63f2e9180dea621b", 2006),
    (20_000, 12304, "6052819315c9bde5", 20021),
    (100_000, 12304, "3ea0ab0c7b5495b6", 100_310),
];

#[test]
fn bytes_and_counts_are_redis_s() {
    let (sandbox, mut added) = (Sandbox::new(), 0);
    for (count, len, digest, estimate) in FROM_REDIS {
        let add = format!("pfadd k{}", items(added..count));
        let got = replies(&sandbox, [&add, "strlen k", "digest k", "pfcount k"].map(String::from));
        assert_eq!(got[1..], [len.into(), digest.into(), serde_json::json!(estimate)], "{count} items");
        added = count;
    }
}

#[test]
fn a_union_counts_as_one_counter_would() {
    for (count, len, _, estimate) in &FROM_REDIS[..5] {
        let lines = [
            format!("pfadd a{}", items(0..count * 2 / 3)),
            format!("pfadd b{}", items(count / 3..*count)),
            "pfcount a missing b".into(),
            "pfmerge a b missing".into(),
            "pfcount a".into(),
            "strlen a".into(),
        ];
        let got = replies(&Sandbox::new(), lines);
        assert_eq!([&got[2], &got[4], &got[5]], [estimate, estimate, len]);
    }
}

#[test]
fn a_value_moves_with_get_and_set() {
    let sandbox = Sandbox::new();
    replies(&sandbox, [format!("pfadd k{}", items(0..2000))]);
    sandbox.shell(&format!("rkv --exact get {DB} k | rkv -x set {DB} copy")).success();
    let got = replies(&sandbox, [format!("pfadd copy{}", items(0..20_000)), "pfcount copy".into()]);
    assert_eq!(got[1], 20021);
}

#[test]
fn a_cached_count_holds_until_a_change() {
    Sandbox::new().transcript(
        r#"
> set sparse "HYLL\x01\x00\x00\x00\x07\x00\x00\x00\x00\x00\x00\x00\x7f\xff"
OK
> setrange dense 12303 "\x00"
(integer) 12304
> setrange dense 0 "HYLL\x00\x00\x00\x00\x07"
(integer) 12304
> pfcount dense
(integer) 7
> pfadd sparse ann
(integer) 1
> pfadd dense ann
(integer) 1
> pfcount sparse
(integer) 1
> pfcount dense
(integer) 1
"#,
    );
}

#[test]
fn bad_values_are_refused() {
    const NOT_ONE: &str = "WRONGTYPE Key is not a valid HyperLogLog string value.";
    const CORRUPT: &str = "INVALIDOBJ Corrupted HLL object detected";
    let sandbox = Sandbox::new();
    let refuses = |line: &str, error| _ = sandbox.run(line).code(2).stderr(predicates::str::contains(error));
    for (encoding, body, error) in [
        (0, r"\x7f\xff", NOT_ONE),
        (2, r"\x7f\xff", NOT_ONE),
        (1, r"\x7f\xfe", CORRUPT),
        (1, r"\x7f\xff\x80", CORRUPT),
        (1, r"\x7f", CORRUPT),
        (1, "", CORRUPT),
    ] {
        replies(&sandbox, [format!(r#"set k "HYLL\x0{encoding}{}\x80{body}""#, r"\x00".repeat(10))]);
        for line in ["pfcount k", "pfcount missing k", "pfmerge new k"] {
            refuses(line, error);
        }
    }
    refuses("pfadd k ann", CORRUPT);
}
