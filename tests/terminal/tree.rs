use serde_json::Value;

use crate::support::{DB, Sandbox, scale, stdout};

fn with_keys(names: impl IntoIterator<Item = impl std::fmt::Display>) -> Sandbox {
    let sandbox = Sandbox::new();
    let script: String = names.into_iter().map(|name| format!("set {name} 1\n")).collect();
    sandbox.script(&["-q"], script).success();
    sandbox
}

fn tree(sandbox: &Sandbox, args: &[&str]) -> String {
    stdout(&sandbox.rkv(&["tree", DB]).args(args).assert().success())
}

#[test]
fn keys_fold_by_the_separator() {
    let names = ["user", "user-x", "user:1:name", "user:1:mail", "user:2:name", r#""a\nb""#, "a/b", "a/c"];
    let sandbox = with_keys(names);
    let whole = "\
8 keys
├─ a\\nb
├─ a/b
├─ a/c
├─ user
├─ user-x
└─ user: (3)
   ├─ 1: (2)
   │  ├─ mail
   │  └─ name
   └─ 2:name
";
    assert_eq!(tree(&sandbox, &[]), whole);
    assert_eq!(tree(&sandbox, &["user:*", "--depth", "1"]), "3 keys\n└─ user: (3)\n");
    assert_eq!(tree(&sandbox, &["a/*", "--separator", "/"]), "2 keys\n└─ a/ (2)\n   ├─ b\n   └─ c\n");
    sandbox.rkv(&["tree", DB, "--separator", ""]).assert().code(2);
    sandbox.rkv(&["tree", DB, "--depth", "0"]).assert().code(2);
}

#[test]
fn a_large_tree_stays_short_and_counts_every_key() {
    let keys = scale(10_000, 1_000_000);
    let flat = (0..keys).map(|n| format!("user:{n}"));
    let deep = (0..keys)
        .map(|n| format!("{n:06}").chars().fold("z".to_owned(), |key, digit| format!("{key}:{digit}")));
    let sandbox = with_keys(flat.chain(deep).chain(["user:~big:a".to_owned(), "user:~big:b".to_owned()]));
    let drawn = tree(&sandbox, &[]);
    assert!(drawn.lines().count() <= 80 && drawn.contains("~big: (2)"), "{drawn}");
    let records: Vec<Value> = serde_json::from_str(&tree(&sandbox, &["--json"])).unwrap();
    let accounted = records.iter().map(|record| match record["prefix"].as_str().unwrap() {
        branch if branch.is_empty() || branch.ends_with(':') => record["unlisted"].as_u64().unwrap(),
        _ => 1,
    });
    assert_eq!(accounted.sum::<u64>(), 2 * keys + 2);
    assert_eq!(tree(&sandbox, &["user:*", "--all"]).lines().count() as u64, keys + 5);
}

#[test]
fn a_name_made_of_separators_is_no_trouble() {
    let sandbox = with_keys([":".repeat(200_000), ":".repeat(200_001)]);
    assert!(tree(&sandbox, &["--all"]).ends_with("└─ : (2)\n"));
}
