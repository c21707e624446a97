//! One reply of a million items, in each output format, and a search through as many.

use crate::data::{self, Lines, MILLION, set};
use crate::measure::{heading, medians, time, timed, versus};
use crate::stage::{Stage, Store};

const LISTINGS: &[(Lines, &str)] = &[
    (set, "keys *"),
    (data::RPUSH, "lrange big 0 -1"),
    (data::SADD, "smembers big"),
    (data::ZADD, "zrange big 0 -1 withscores"),
    (data::HSET, "hgetall big"),
];

pub fn run(stage: &Stage) {
    let list = |store, format: &str, line: &str| {
        let (seconds, output) = timed(stage.call(store, &format!("{format} {line}")));
        assert_eq!(output.matches("key:").count(), MILLION, "{store:?}: {format} {line}");
        seconds
    };
    heading(&["listing a million", "rkv", "Redis", "Valkey", "ratio"]);
    for (fill, line) in LISTINGS {
        stage.fill(&Store::ALL, (0..MILLION).map(fill));
        let name = line.split(' ').next().unwrap().to_uppercase();
        let formats = if name == "HGETALL" {
            &["--raw", "--json", "--no-raw", "--csv"][..]
        } else {
            &["--raw", "--json"]
        };
        for format in formats {
            versus(
                &format!("{name} `{format}`"),
                &medians(3, 3, |at, _| list(Store::ALL[at], format, line)),
                2,
            );
        }
    }
    for format in ["--resp", "-0", "--table"] {
        let seconds = medians(3, 1, |_, _| list(Store::Rkv, format, "hgetall big"))[0];
        println!("| HGETALL `{format}` | {} | | | |", time(seconds));
    }
    search(stage);
}

fn search(stage: &Stage) {
    heading(&["searching a million", "`rkv grep`", "`rkv export`, piped to `grep`", "ratio"]);
    let shapes: [(&str, Lines); 4] = [
        ("strings", set),
        ("list items", data::RPUSH),
        ("hash fields", data::HSET),
        ("JSON documents", |n| {
            format!(r#"json.set key:{n} $ '{{"id":{n},"name":"user {n}","tags":["a","b"]}}'"#)
        }),
    ];
    for (name, fill) in shapes {
        stage.fill(&[Store::Rkv], (0..MILLION).map(fill).chain(["set wanted needle42".to_owned()]));
        let seconds = medians(5, 2, |at, _| {
            let line =
                [r#""$RKV" grep db 'needle[0-9]+'"#, r#""$RKV" export db | grep -E 'needle[0-9]+'"#][at];
            let mut shell = stage.program("sh");
            shell.args(["-c", line]);
            let (seconds, output) = timed(shell);
            assert!(output.lines().count() == 1 && output.contains("wanted"), "{line}");
            seconds
        });
        versus(name, &seconds, 1);
    }
}
