//! `rkv each --from jsonl`.

use predicates::prelude::*;
use predicates::str::contains;

use crate::each::each;
use crate::support::{Sandbox, scale};

fn filled(template: &str, input: impl Into<Vec<u8>>) -> assert_cmd::assert::Assert {
    each(&Sandbox::new(), &["--raw", "--from", "jsonl"], &format!("echo {template}"), input)
}

#[test]
fn a_path_gives_a_string_bare_and_the_rest_as_written() {
    let record =
        r#"{"id": 12345678901234567890123, "price": 1.50, "e": 1E400, "none": null, "\u0061": "\"\u00e9\"",
        "req": {"url": "/a", "tags": [true, {"k": [7,  8]}]}, "log.level": "warn", "log": {"level": "x"}}"#
            .replace('\n', "");
    for (template, printed) in [
        ("{id}/{price}/{e}/{none}", "12345678901234567890123/1.50/1E400/null"),
        ("{a}", "\"é\""),
        ("{req.url}{.req.url}", "/a/a"),
        ("{req.tags[0]}/{req.tags.1.k}/{req.tags[1].k[1]}", "true/[7,  8]/8"),
        ("{log.level}", "warn"),
        ("{}", &record),
    ] {
        filled(template, format!("{record}\n")).success().stdout(format!("{printed}\n"));
    }
}

#[test]
fn lines_and_one_array_read_alike() {
    for input in [
        "{\"n\":1}\n{\"n\":2}",
        "\u{feff}\r\n {\"n\":1}\r\n\r\n\u{feff}{\"n\":2}\r\n",
        "[{\"n\":1},{\"n\":2}]",
        "\u{feff}\n[\r\n  {\n\"n\": 1\n},\n  {\"n\": 2}\n]\n\n",
    ] {
        filled("{n}", input).success().stdout("1\n2\n");
    }
    for (template, input) in [("{}", "[1, \"2\"]\n"), ("{1}", "[0,1]\n[0,2]\n"), ("{[1]}", "[[0,1],[0,2]]\n")]
    {
        filled(template, input).success().stdout("1\n2\n");
    }
    filled("{1}", "[0,1]").success().stdout("1\n");
    for empty in ["", "\n", "[]", "[\n]\n"] {
        filled("{n}", empty).success().stdout("");
    }
}

#[test]
fn a_long_array_is_read_across_every_boundary() {
    let mut rng = fastrand::Rng::with_seed(5);
    let item = |n| match n % 3 {
        _ if n == 500 => format!("\"{}\"", "],".repeat(200_000)),
        0 => format!("\"{}\"", "é,".repeat(rng.usize(1..20))),
        _ => format!("-{}.5e10", rng.u64(..)),
    };
    let items: Vec<String> = (0..scale(60_000, 1_000_000)).map(item).collect();
    let expected: String = items.iter().map(|item| item.replace('"', "") + "\n").collect();
    filled("{}", format!("[{}]", items.join(","))).success().stdout(expected);
}

#[test]
fn a_bad_record_names_its_line_and_stores_nothing() {
    let deep = format!("{{\"n\":1}}\n{{\"n\":{}", "[".repeat(100_000));
    for (input, line, cause) in [
        (&b"{\"n\":1}\n\n{\"m\":1}\n"[..], 3, "no member 'n'"),
        (b"{\"n\":1}\n7\n", 2, "no member 'n'"),
        (b"{\"n\":1} x\n", 1, "trailing characters at column 9"),
        (b"{\"n\":1,\"m\":01}\n", 1, "invalid number"),
        (b"{\n\"n\":1}\n", 1, "jq -c"),
        (b"{\"n\":\"\xff\"}\n", 1, "UTF-8"),
        (b"{\"n\":\"\\ud800\"}\n", 1, "string is not valid"),
        (b"[{\"n\":1},\n{\"m\":\n2}]", 2, "no member 'n'"),
        (b"[{\"n\":1},\n{\"n\":\n}]", 3, "expected value"),
        (b"[{\"n\":1},\n{\"n\":2}", 2, "ends inside the array"),
        (b"[{\"n\":1}\n{\"n\":2}]", 2, "expected `,`"),
        (b"[\n{\"n\":1}]\n[]", 3, "more follows"),
        (deep.as_bytes(), 2, "not valid JSON"),
    ] {
        let sandbox = Sandbox::new();
        let says = contains(format!("line {line}: ")).and(contains(cause));
        each(&sandbox, &["--from", "jsonl"], "sadd s {n}", input).code(2).stdout("").stderr(says);
        assert!(sandbox.files().is_empty());
    }
}

#[test]
fn a_follower_outlives_junk() {
    let sandbox = Sandbox::new();
    let line = r#"{ printf '[info] starting\n{}\n{"n":"first"}\n'; rkv blpop db.redb q 30 >taken; echo '{"n":2}'; } |
        rkv -q each --stream --keep-going --from jsonl db.redb rpush q {n}"#;
    sandbox.shell(line).code(2).stderr(contains("line 1: ").and(contains("line 2: ")));
    sandbox.shell("cat taken; rkv lrange db.redb q 0 -1").stdout("q\nfirst\n2\n");
}
