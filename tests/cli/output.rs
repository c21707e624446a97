//! The output formats.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Sandbox;

fn filled() -> Sandbox {
    let sandbox = Sandbox::new();
    let script = r#"
        set text hello
        set line "ends\n"
        set binary "\xff\x00"
        rpush list "a\nb" "" c
        hset hash name 李三 formula =1+1 negative -5
        hset odd "\xff" v
        zadd ranks 1.5 a inf b
        xadd log 1-1 item tea qty 2
        geoadd places 13.361389 38.115556 Palermo
    "#;
    sandbox.script(&["-q"], script).success();
    sandbox
}

fn check(options: &[&str], cases: &[(&str, &[u8])]) {
    let sandbox = filled();
    for (line, printed) in cases {
        sandbox.run_with(options, line).stdout(printed.to_vec());
    }
}

#[test]
fn a_pipe_gets_one_value_a_line() {
    check(
        &[],
        &[
            ("get text", b"hello\n"),
            ("get line", b"ends\n"),
            ("get binary", b"\xff\0"),
            ("get none", b""),
            ("lindex list 0", b"a\nb\n"),
            ("lrange list 0 -1", b"\"a\\nb\"\n\nc\n"),
            ("lrange none 0 -1", b""),
            ("mget text none", b"hello\n\n"),
            ("zrange ranks 0 -1 withscores", b"a\n1.5\nb\ninf\n"),
        ],
    );
    filled()
        .script(&[], "get line\nget none\nkeys none\nget binary")
        .stdout(&b"\"ends\\n\"\n\n\n\xff\0\n"[..]);
}

#[test]
fn raw_exact_and_nul() {
    check(&["--raw"], &[("lrange list 0 -1", b"a\nb\n\nc\n")]);
    check(&["--exact"], &[("get text", b"hello"), ("strlen text", b"5\n")]);
    check(&["-0"], &[("lrange list 0 -1", b"a\nb\0\0c\0"), ("get text", b"hello\0"), ("get none", b"")]);
}

#[test]
fn json_is_valid_and_lossless() {
    check(
        &["--json"],
        &[
            ("get none", b"null\n"),
            ("get binary", b"{\"base64\":\"/wA=\"}\n"),
            ("hgetall hash", "{\"name\":\"李三\",\"formula\":\"=1+1\",\"negative\":\"-5\"}\n".as_bytes()),
            ("hgetall odd", b"[[{\"base64\":\"/w==\"},\"v\"]]\n"),
            ("zrange ranks 0 -1 withscores", b"[[\"a\",1.5],[\"b\",\"inf\"]]\n"),
            ("xread streams log 0", b"{\"log\":[[\"1-1\",[\"item\",\"tea\",\"qty\",\"2\"]]]}\n"),
        ],
    );
}

#[test]
fn csv_has_a_header_and_no_formulas() {
    check(
        &["--csv"],
        &[
            ("hgetall hash", "field,value\r\nname,李三\r\nformula,'=1+1\r\nnegative,-5\r\n".as_bytes()),
            ("lrange list 0 -1", b"element\r\n\"a\nb\"\r\n\"\"\r\nc\r\n"),
            ("xrange log - +", b"id,field,value\r\n1-1,item,tea\r\n1-1,qty,2\r\n"),
            ("scan 0 match t*", b"cursor,key\r\n0,text\r\n"),
        ],
    );
}

#[test]
fn resp_is_what_redis_sends() {
    check(
        &["--resp"],
        &[
            ("get none", b"$-1\r\n"),
            ("lpop none 1", b"*-1\r\n"),
            ("type text", b"+string\r\n"),
            ("zrange ranks 0 0 withscores", b"*2\r\n$1\r\na\r\n$3\r\n1.5\r\n"),
        ],
    );
}

#[test]
fn tables_name_their_columns_and_escape_controls() {
    let sandbox = filled();
    sandbox.run(r#"hset hash alarm "\x1b[31m""#).success();
    let shown =
        contains("field").and(contains("李三")).and(contains(r"\x1b[31m")).and(contains("\x1b").not());
    sandbox.run_with(&["--table"], "hgetall hash").stdout(shown);
    sandbox.run_with(&["--table"], "geopos places Palermo").stdout(contains("longitude"));
}

#[test]
fn a_value_never_passes_for_a_quoted_one() {
    let sandbox = Sandbox::new();
    sandbox.run(r#"rpush l "x\ny" '"x\ny"' 'a "b"' "a\tb""#).success();
    sandbox.run("lrange l 0 -1").stdout([r#""x\ny""#, r#""\"x\\ny\"""#, r#"a "b""#, "a\tb\n"].join("\n"));
    sandbox.run("lindex l 1").stdout("\"x\\ny\"\n");
    sandbox.run(r#"set '"k' '"v'"#).success();
    for format in [&["ls"][..], &["ls", "--tsv"]] {
        sandbox.rkv(format).args(["db.redb", "?k"]).assert().stdout("\"\\\"k\"\tstring\t2\t\t\"\\\"v\"\n");
    }
}

#[test]
fn tsv_is_a_row_a_line_with_values_unaltered() {
    check(
        &["--tsv"],
        &[
            ("hgetall hash", "name\t李三\nformula\t=1+1\nnegative\t-5\n".as_bytes()),
            ("hgetall odd", b"\xff\tv\n"),
            ("lrange list 0 -1", b"\"a\\nb\"\n\nc\n"),
            ("zrange ranks 0 -1 withscores", b"a\t1.5\nb\tinf\n"),
            ("xrange log - +", b"1-1\titem\ttea\n1-1\tqty\t2\n"),
            (r#"echo "a\tb""#, b"\"a\\tb\"\n"),
            ("get none", b""),
        ],
    );
    filled().script(&["--tsv"], "get none\nget text").stdout("\nhello\n");
}

#[test]
fn info_is_fields_for_programs() {
    let sandbox = Sandbox::new();
    sandbox.run("set k v").success();
    let printed = crate::support::stdout(&sandbox.run_with(&["--json"], "info"));
    let info: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(info["file_bytes"], sandbox.path("db.redb").metadata().unwrap().len());
    assert_eq!(info["rkv_version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(info["db0"]["keys"], 1);
    sandbox.run_with(&["--json"], "info nothing").stdout("{}\n");
    sandbox.run_with(&["--tsv"], "info keyspace").stdout("db0\tkeys=1,expires=0\n");
    sandbox.run_with(&["--csv"], "info storage").stdout(contains("field,value\r\nfile_bytes,"));
    sandbox.run("info keyspace").stdout(contains("# Keyspace\r\n"));
}

#[test]
fn claimed_entries_keep_each_value_in_its_column() {
    let sandbox = Sandbox::new();
    let script = "xadd s 1-1 a 1 b 2\nxadd s 2-1 c 3\nxadd s 3-1 d 4\nxgroup create s g 0
        xreadgroup group g ann streams s >\nxdel s 2-1 3-1";
    sandbox.script(&[], script).success();
    sandbox.run_with(&["--csv"], "xautoclaim s g bob 0 0").stdout(
        "cursor,id,field,value,deleted\r\n0-0,1-1,a,1,\r\n0-0,1-1,b,2,\r\n0-0,,,,2-1\r\n0-0,,,,3-1\r\n",
    );
    let rows = r"^stream,id,field,value,idle,deliveries\r\ns,1-1,a,1,\d+,2\r\ns,1-1,b,2,\d+,2\r\n$";
    sandbox
        .run_with(&["--csv"], "xreadgroup group g cy claim 0 streams s >")
        .stdout(predicates::str::is_match(rows).unwrap());
}
