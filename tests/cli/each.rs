//! `rkv each`.

use assert_cmd::assert::Assert;
use predicates::str::contains;

use crate::support::{DB, Sandbox};

pub fn each(sandbox: &Sandbox, options: &[&str], template: &str, input: impl Into<Vec<u8>>) -> Assert {
    sandbox.rkv(&["each"]).args(options).arg(DB).args(template.split_whitespace()).write_stdin(input).assert()
}

#[test]
fn data_is_never_a_command_or_a_placeholder() {
    let sandbox = Sandbox::new();
    each(&sandbox, &[], "rpush l <{}>", "a \"b\r\n\n{} {{\n--help\nflushall").stdout("1\n2\n3\n4\n");
    assert_eq!(sandbox.reply("lrange l 0 -1"), "<a \"b>\n<{} {{>\n<--help>\n<flushall>");
    each(&sandbox, &["--from", "nul"], "sadd files {}", &b"two\nlines\r\0\xff \0"[..]).success();
    sandbox.run_with(&["-0"], "smembers files").stdout(&b"two\nlines\r\0\xff \0"[..]);
}

#[test]
fn lines_have_words_and_templates_have_braces() {
    let sandbox = Sandbox::new();
    each(&sandbox, &[], r#"set {1} {{"n":{2}}}"#, "  a   7\n").success();
    assert_eq!(sandbox.reply("get a"), r#"{"n":7}"#);
    each(&sandbox, &["--delimiter", ":", "-c", "set {1} '{3} x'", "-c", "get {1}"], "", "root::0\n")
        .stdout("OK\n0 x\n");
}

#[test]
fn records_can_be_streamed_or_skipped() {
    let sandbox = Sandbox::new();
    each(&sandbox, &["--keep-going"], "incrby n {}", "1\nx\n2\n").code(2).stdout("1\n\n3\n");
    let line = "{ echo first; rkv blpop db.redb q 30 | tail -1 | tr a-z A-Z; } | rkv -q each --stream db.redb rpush q {}";
    sandbox.shell(line).success();
    assert_eq!(sandbox.reply("lrange q 0 -1"), "FIRST");
}

#[test]
fn a_failed_command_or_a_bad_template_stores_nothing() {
    let sandbox = Sandbox::new();
    each(&sandbox, &[], "incrby n {}", "1\nx\n")
        .code(2)
        .stderr(contains("line 2: ERR value is not an integer"));
    for (template, cause) in
        [("sad s {}", "'sadd'"), ("set {}", "wrong number"), ("sadd s {name}", "header"), ("sadd s {", "{{")]
    {
        each(&sandbox, &[], template, "a\n").code(2).stderr(contains(cause));
    }
    assert!(sandbox.files().is_empty());
}

#[test]
fn a_bad_record_skips_all_its_commands() {
    let sandbox = Sandbox::new();
    each(&sandbox, &["--keep-going", "-c", "rpush a {1}", "-c", "rpush b {2}"], "", "x 1\njunk\ny 2\n")
        .code(2)
        .stderr(contains("line 2: ERR there is no column 2"));
    assert_eq!(sandbox.reply("lrange a 0 -1"), "x\ny");
}

#[test]
fn an_option_in_the_template_is_refused_unless_dashes_came_first() {
    let sandbox = Sandbox::new();
    for option in ["--from csv", "--from=csv", "--keep-going", "-q", "-n 1", "--help"] {
        for template in [format!("sadd s {{}} {option}"), format!("{option} sadd s {{}}")] {
            each(&sandbox, &[], &template, "a\n").code(2).stderr(contains("options go before FILE"));
        }
    }
    assert!(sandbox.files().is_empty());
    each(&sandbox, &[], "rpush l -1 --other", "a\n").success();
    each(&sandbox, &["--"], "rpush l --from", "a\n").success();
    each(&sandbox, &[], "-- rpush l -q", "a\n").success();
    assert_eq!(sandbox.reply("lrange l 0 -1"), "-1\n--other\n--from\n-q");
}
