//! `rkv each`.

use assert_cmd::assert::Assert;
use predicates::prelude::*;
use predicates::str::contains;

use crate::support::{DB, Sandbox};

fn each(sandbox: &Sandbox, options: &[&str], template: &str, input: impl Into<Vec<u8>>) -> Assert {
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
fn tables_as_spreadsheets_save_them_read_alike() {
    let utf16: Vec<u8> =
        "\u{feff}id\tname\r\n1\tLi, 李\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [(&[&str], Vec<u8>); 7] = [
        (&["--from", "csv", "--delimiter", ";"], "id; name\n1; Li, 李\n".into()),
        (&["--from", "csv"], "id,name\n1,\"Li, 李\"".into()),
        (&["--from", "csv"], "\u{feff}\r\n ID ,Name,,\r\n,,,\r\n\r\n1,\"Li, 李\",,\r\n".into()),
        (&["--from", "csv"], "name,id\r\"Li, 李\",1\r".into()),
        (&["--from", "csv", "--delimiter", ";"], "id;name\n1;Li, 李\n".into()),
        (&["--from", "tsv"], "id\tname\n1\tLi, 李\n".into()),
        (&["--from", "tsv"], utf16),
    ];
    for (options, input) in variants {
        let sandbox = Sandbox::new();
        each(&sandbox, options, "hset user:{id} name {name}", input).success().stdout("1\n");
        assert_eq!(sandbox.reply("hget user:1 name"), "Li, 李");
    }
    each(&Sandbox::new(), &["--from", "csv", "--no-header"], "incrby {1} {2}", "a,1\na,2\n").stdout("1\n3\n");
}

#[test]
fn bad_tables_name_the_line_and_store_nothing() {
    for (input, line, cause) in [
        ("id,nom\n1,Li\n", "line 1", r#"no column 'name'; found 2 columns: "id", "nom""#),
        ("id,name\n1,Li\n\n2\n", "line 4", r#"found 1 column: "2""#),
        ("id,name\r\n1,Li\r\n\r\n2\r\n", "line 4", r#"found 1 column: "2""#),
        ("id,name\n1,Li,Wang\n", "line 2", "found 3 columns"),
        ("Users in May\nid,name\n1,Li\n", "line 1", "title"),
        ("id;name\n1;Li\n", "line 1", "--delimiter ';'"),
        ("id,name\n1,\"Li\n2,Ana\n", "line 2", "quote is not closed"),
        ("id, name\n1, \"Li\"\n", "line 2", "right after the separator"),
        ("id,name,name\n1,a,b\n", "line 1", "several columns"),
    ] {
        let sandbox = Sandbox::new();
        let says = contains(line).and(contains(cause)).and(contains("nothing changed"));
        each(&sandbox, &["--from", "csv"], "hset user:{id} name {name}", input)
            .code(2)
            .stdout("")
            .stderr(says);
        assert!(sandbox.files().is_empty());
    }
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
