//! What is past a limit is refused, and what is just within it works.

use predicates::str::contains;
use rkv::types::json::MAX_BYTES;

use crate::support::{DB, Sandbox};
use crate::{holding, nested};

#[test]
fn a_document_is_128_levels_deep_at_most() {
    let deepest = nested(128, "1");
    let sandbox = holding(&deepest);
    let innermost = format!("${}", "[0]".repeat(127));
    for line in [
        format!("json.set doc $ {}", nested(129, "")),
        format!("json.set doc $ {}", "[".repeat(100_000)),
        format!("json.set doc {innermost}[0] []"),
        format!("json.merge doc {innermost}[0] {{}}"),
        format!("json.arrappend doc {innermost} []"),
    ] {
        sandbox.run(&line).code(2).stderr(contains("128 levels"));
    }
    sandbox.run_with(&["--json"], "json.get doc").stdout(format!("{deepest}\n"));
    let copied = sandbox.shell("rkv export db.redb --rdb | rkv import copy; rkv json.get copy doc");
    copied.success().stdout(format!("{deepest}\n"));
}

#[test]
fn a_document_is_64_mib_long_at_most() {
    let text = |len: usize| format!(r#"{{"n":1,"s":"{}"}}"#, "x".repeat(len - r#"{"n":1,"s":""}"#.len()));
    let sandbox = holding(&text(MAX_BYTES));
    for line in ["json.numincrby doc .n 9", r#"json.strappend doc .s '"x"'"#, "json.set doc .new 1"] {
        sandbox.run(line).code(2).stderr(contains("64 MiB"));
    }
    assert_eq!(sandbox.reply("json.numincrby doc .n 8"), "9");
    let mut too_long = sandbox.rkv(&["-x", "json.set", DB, "other", "$"]);
    too_long.write_stdin(text(MAX_BYTES + 1)).assert().code(2).stderr(contains("64 MiB"));
}

/// The command is refused with half a gigabyte of memory.
fn assert_refused(sandbox: &Sandbox, words: &str, complaint: &str) {
    assert_refused_within(500, sandbox, words, complaint);
}

fn assert_refused_within(megabytes: usize, sandbox: &Sandbox, words: &str, complaint: &str) {
    // macOS has no such limit.
    let cap = if cfg!(target_os = "linux") { &format!("ulimit -v {megabytes}000") } else { ":" };
    sandbox.shell(&format!("{cap}; rkv {words}")).code(2).stdout("").stderr(contains(complaint));
}

#[test]
fn a_path_whose_work_explodes_is_refused() {
    let sandbox = holding(&nested(100, &format!("\"{}\"", "a".repeat(100_000))));
    for path in [
        "..*".repeat(12),
        "[0,0,0,0]".repeat(30),
        format!("{}{}", "..[?(@".repeat(10), ")]".repeat(10)),
        "..[?(@ =~ \"(a{90}){90}b\")]".to_owned(),
    ] {
        assert_refused(&sandbox, &format!("json.del db.redb doc '${path}'"), "too much work");
    }
    let (numbers, union) = (holding(&format!("[{}0]", "0,".repeat(30))), ["*"; 30_000].join(","));
    for path in [format!("[{union}]"), format!("[?($[{union}])]")] {
        assert_refused(&numbers, &format!("json.get db.redb doc '${path}'"), "too much work");
    }
    let filters = format!("$[?{}@{}]", "(".repeat(5000), ")".repeat(5000));
    assert_refused(&sandbox, &format!("json.get db.redb doc '{filters}'"), "128");
}

#[test]
fn a_long_document_gives_a_path_more_time_but_only_a_gigabyte() {
    let sandbox = holding(&format!(r#"[[{}0],"{}"]"#, "0,".repeat(500_000), "x".repeat(12 << 20)));
    for (command, copies) in [("json.get", 40), ("json.del", 10)] {
        let words = format!("{command} db.redb doc '$[*][{}]'", vec!["*"; copies].join(","));
        assert_refused_within(1000, &sandbox, &words, "too much work");
    }
}

#[test]
fn a_value_that_many_matches_would_multiply_is_refused() {
    let sandbox = holding(&format!("[{}0]", "0,".repeat(10_000)));
    let (long, spaces) = (format!("'\"{}\"'", "x".repeat(100_000)), " ".repeat(100_000));
    assert_refused(&sandbox, &format!("json.set db.redb doc '$[*]' {long}"), "64 MiB");
    assert_refused(&sandbox, &format!("json.get db.redb doc indent '{spaces}'"), "256 MiB");
}
