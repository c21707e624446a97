//! Input that import must refuse: with status 2, saying where, and storing nothing.

use predicates::str::contains;

use crate::sample::{export, holding, rdb_file};
use crate::support::{DB, Sandbox};

const HEADER: &str = "{\"format\":\"rkv\",\"version\":1}\n";

#[track_caller]
fn assert_refused(input: impl Into<Vec<u8>>, complaint: &str) {
    let sandbox = Sandbox::new();
    let refused = sandbox.rkv(&["import", DB]).write_stdin(input).assert().code(2);
    refused.stderr(contains(complaint)).stderr(contains("nothing was stored"));
    assert!(sandbox.files().is_empty());
}

#[test]
fn input_of_neither_format() {
    assert_refused("", "the input is empty");
    assert_refused("set a 1\n", "line 1: this is neither an RDB file nor an rkv export");
    assert_refused(HEADER.replace('1', "3"), "format version 3");
    assert_refused("REDIS0099\u{0}", "RDB version 99");
    Sandbox::new().shell("(yes || true) | rkv import db.redb").code(2);
}

#[test]
fn lines_that_make_no_sense() {
    let stream = |rest: &str| format!(r#"{{"key":"k","type":"stream",{rest}}}"#);
    let group = r#""group":{"name":"g","last_id":"0-0"}"#;
    let cases = [
        (r#"{"key":"k","type":"string","value":"v","ttl":5}"#.into(), "unknown field `ttl`"),
        (r#"{"key":"k","type":"string","value":5}"#.into(), "expected a string"),
        (r#"{"key":"k","type":"string","value":{"base64":"!"}}"#.into(), "bad base64"),
        (r#"{"key":"k","type":"string"}"#.into(), "key \"k\": the value is empty"),
        (r#"{"key":"k","type":"string","zeros":999999999999}"#.into(), "512 MB"),
        (r#"{"key":"k","type":"tree","value":"v"}"#.into(), "the type must be one of"),
        (r#"{"key":"k","type":"list","value":"v"}"#.into(), "does not fit"),
        (r#"{"db":16,"key":"k","type":"string","value":"v"}"#.into(), "from 0 to 15"),
        (r#"{"key":"ok","type":"string","value":"v"}"#.into(), "key \"ok\" is given twice"),
        (r#"{"key":"k","type":"set","members":["a","a"]}"#.into(), "member \"a\" is given twice"),
        (r#"{"key":"k","type":"zset","scores":[["a","nan"]]}"#.into(), "expected a number"),
        (r#"{"key":"k","type":"hash","fields":[["f","1",4000000000000],["f","2"]]}"#.into(), "given twice"),
        (r#"{"key":"k","type":"bloom","filter":{"capacity":0,"hashes":1,"expansion":2,"items":0}}"#.into(), "shape"),
        (r#"{"key":"k","type":"bloom","filter":{"capacity":9,"hashes":1,"expansion":2,"items":0},"blocks":[[0,"x"]]}"#.into(), "block 0"),
        (r#"[0,"k","string",null,false,null,"v"]"#.into(), "an object"),
        (stream(r#""entries":[["2-0",["a","1"]],["1-0",["a","1"]]]"#), "1-0 does not come after 2-0"),
        (stream(r#""entries":[["1-0",["a"]]]"#), "fields and their values"),
        (stream(r#""consumers":[{"name":"c","seen":1}]"#), "must follow their group"),
        (stream(&format!(r#"{group},"pending":[{{"id":"1-0","consumer":"c","delivered":1,"count":1}}]"#)), "no consumer \"c\""),
        (format!(r#"{{"key":"{}","type":"string","value":""}}"#, "k".repeat((1 << 20) + 1)), "1 MiB"),
    ];
    for (line, complaint) in cases {
        let input = format!(
            "{HEADER}{{\"key\":\"ok\",\"type\":\"string\",\"value\":\"\"}}\n{line}\n{{\"end\":true}}\n"
        );
        assert_refused(&*input, complaint);
        assert_refused(input, "line 3: ");
    }
}

#[test]
fn an_export_with_any_line_missing() {
    let members: String = (0..400).map(|at| format!(" m{at}")).collect();
    let whole = export(&holding(&format!("set a 1\nsadd s{members}\nset z 1")), DB);
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    assert!(lines.len() > 6);
    for missing in 0..lines.len() {
        assert_refused([&lines[..missing], &lines[missing + 1..]].concat().concat(), "line ");
    }
    assert_refused(lines[..3].concat(), "line 4: the input is cut off");
    assert_refused(&whole[..50], "line 2: the line is cut off");
    assert_refused(whole.repeat(2), "more after the closing line");
}

#[test]
fn a_damaged_rdb_file() {
    let sound = rdb_file(b"\x00\x01k\x05value");
    let mut flipped = sound.clone();
    flipped[14] ^= 1;
    assert_refused(flipped, "the checksum is wrong");
    assert_refused(&sound[..15], "byte 15: key \"k\": the input is cut off");
    assert_refused([&sound[..], b"junk"].concat(), "more after the end");
    assert_refused(rdb_file(b"\x63\x01k"), "key \"k\": type 99 is unknown");
    assert_refused(rdb_file(b"\x05\x01k\x01\x01m\x00\x00\x00\x00\x00\x00\xf8\x7f"), "not a number");
}

#[test]
fn declared_lengths_take_no_memory() {
    let huge: [&[u8]; 5] = [
        b"\x00\x80\x3f\xff\xff\xff",
        b"\x00\x01k\x80\x1f\xff\xff\xff",
        b"\x00\x01k\xc3\x02\x80\x3f\xff\xff\xff\x00a",
        b"\x01\x01k\x81\x7f\xff\xff\xff\xff\xff\xff\xff",
        b"\x15\x01k\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x01g\x00\x00\x00\x81\x7f\xff\xff\xff\xff\xff\xff\xff",
    ];
    for records in huge {
        let sandbox = Sandbox::new();
        std::fs::write(sandbox.path("in.rdb"), rdb_file(records)).unwrap();
        sandbox
            .shell("ulimit -v 400000; rkv import db.redb in.rdb")
            .code(2)
            .stderr(contains("in.rdb: byte "));
    }
}
