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
