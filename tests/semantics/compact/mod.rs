//! Bitmaps, bitfields, HyperLogLogs, geo and Bloom filters.

mod bitmap;
mod bloom;
mod geo;
mod hyperloglog;

use serde_json::Value;

use crate::support::{DB, Sandbox, stdout};

/// Runs these lines as one script, which must succeed, and returns each reply as JSON.
fn replies(sandbox: &Sandbox, lines: impl IntoIterator<Item = String>) -> Vec<Value> {
    let input: String = lines.into_iter().map(|line| line + "\n").collect();
    let printed = stdout(&sandbox.script(&["--json"], input).success());
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The items `item:N` for these numbers, as arguments.
fn items(numbers: std::ops::Range<u32>) -> String {
    numbers.map(|number| format!(" item:{number}")).collect()
}

fn file_bytes(sandbox: &Sandbox) -> u64 {
    std::fs::metadata(sandbox.path(DB)).unwrap().len()
}

#[test]
fn commands_that_change_nothing_leave_the_file_alone() {
    let sandbox = Sandbox::new();
    let lines = [
        "setbit short 9 1".into(),
        "setbit long 900000 1".into(),
        "bitfield long set u8 0 7".into(),
        "pfadd sparse ann".into(),
        format!("pfadd dense{}", items(0..5000)),
        "geoadd places 1 2 here".into(),
        "bf.madd filter ann bob".into(),
    ];
    replies(&sandbox, lines.clone());
    let before = std::fs::read(sandbox.path(DB)).unwrap();
    replies(&sandbox, lines.into_iter().chain(["pfcount dense".into(), "georadius places 1 2 3 km".into()]));
    assert!(std::fs::read(sandbox.path(DB)).unwrap() == before);
}

#[test]
fn changes_keep_the_deadline() {
    let sandbox = Sandbox::new();
    for (create, change) in [
        ("setbit k 0 1", "setbit k 900000 1".into()),
        ("setbit k 0 1", "bitfield k incrby u8 8 1".into()),
        ("pfadd k", "pfadd k ann".into()),
        ("pfadd k", format!("pfadd k{}", items(0..5000))),
        ("pfadd k", "pfmerge k other".into()),
        ("geoadd k 1 2 here", "geoadd k 3 4 there".into()),
        ("bf.add k ann", "bf.add k bob".into()),
    ] {
        let lines = ["del k", create, "expireat k 99999999999", &change, "expiretime k"];
        assert_eq!(replies(&sandbox, lines.map(String::from))[4], 99_999_999_999u64, "{create}");
    }
}
