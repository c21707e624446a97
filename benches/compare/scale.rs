//! The same command on a thousand elements and on a million.

use crate::data::{self, Lines, MILLION, key, pick, random, set};
use crate::measure::{heading, medians, output_of, time, timed};
use crate::stage::Stage;

const SIZES: [usize; 2] = [1000, MILLION];
const SCRIPT_LINES: usize = 100_000;

const GEOADD: Lines = |n| {
    let degrees = |seed| (random(seed) % 80_000_000) as f64 / 1e6;
    format!("geoadd big {} {} {}", degrees(n), degrees(n + (1 << 32)), key(n))
};

/// What fills the file, then commands that touch its item n.
const TYPES: &[(Lines, &[Lines])] = &[
    (
        set,
        &[|n| format!("get {}", key(n)), |n| format!("keys {}*", key(n)), |n| format!("append {} x", key(n))],
    ),
    (data::HSET, &[|n| format!("hget big {}", key(n)), |n| format!("hset big {} new", key(n))]),
    (
        data::RPUSH,
        &[|n| format!("lindex big {n}"), |n| format!("lset big {n} new"), |_| "rpoplpush big big".to_owned()],
    ),
    (data::SADD, &[|n| format!("sismember big {}", key(n)), |_| "srandmember big".to_owned()]),
    (
        data::ZADD,
        &[
            |n| format!("zrank big {}", key(n)),
            |n| format!("zrange big {n} {n}"),
            |n| format!("zincrby big 77777 {}", key(n)),
        ],
    ),
    (|n| format!("xadd big {n}-1 item {}", key(n)), &[|n| format!("xrange big {n} + count 1"), data::XADD]),
    (
        |n| format!("setbit big {} 1", n * 8),
        &[|n| format!("getbit big {}", n * 8), |n| format!("bitfield big incrby u8 #{n} 1")],
    ),
    (data::PFADD, &[data::PFADD]),
    (GEOADD, &[|n| format!("geosearch big frommember {} byradius 100 m", key(n))]),
    (|n| format!("bf.add big {}", key(n)), &[|n| format!("bf.exists big {}", key(n))]),
];

pub fn run(stage: &Stage) {
    heading(&[
        "command",
        "one-shot, 1,000",
        "a million",
        "ratio",
        "100,000 in a script, 1,000",
        "a million",
        "ratio",
    ]);
    for (fill, commands) in TYPES {
        for size in SIZES {
            let _ = std::fs::remove_file(stage.path(&size.to_string()));
            stage.write_lines("fill", (0..size).map(fill));
            output_of(stage.rkv(&format!("script -q {size} fill")));
        }
        for command in *commands {
            let once = medians(201, 2, |at, round| {
                let line = command(pick(round, SIZES[at])).replacen(' ', &format!(" {} ", SIZES[at]), 1);
                let (seconds, output) = timed(stage.rkv(&line));
                assert!(!output.is_empty(), "{line}");
                seconds
            });
            for size in SIZES {
                stage.write_lines(&format!("work{size}"), (0..SCRIPT_LINES).map(|n| command(pick(n, size))));
            }
            let scripted = medians(3, 2, |at, _| {
                let (seconds, output) = timed(stage.rkv(&format!("script {0} work{0}", SIZES[at])));
                assert!(output.lines().filter(|line| !line.is_empty()).count() >= SCRIPT_LINES);
                seconds
            });
            let cells = |times: &[f64]| {
                format!("{} | {} | {:.2}", time(times[0]), time(times[1]), times[1] / times[0])
            };
            println!(
                "| {} | {} | {} |",
                command(0).split(' ').next().unwrap().to_uppercase(),
                cells(&once),
                cells(&scripted)
            );
        }
    }
}
