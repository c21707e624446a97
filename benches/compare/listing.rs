//! One reply of a million items, in each output format.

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
}
