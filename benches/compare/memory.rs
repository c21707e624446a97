//! Peak memory, growth from one million to ten, and size on disk.

use std::fs;

use crate::data::{self, Lines, MILLION, inserts, key, set};
use crate::measure::{heading, output_of, time, timed};
use crate::stage::{Stage, Store};

/// Runs rkv, and returns its seconds, its peak memory in MB and how many lines it printed.
fn watched(stage: &Stage, words: &str) -> (f64, f64, usize) {
    let (rkv, mut command) = (stage.rkv(words), stage.program("/usr/bin/time"));
    command.args(["-f", "%M", "-o", "peak"]).arg(rkv.get_program()).args(rkv.get_args());
    let (seconds, output) = timed(command);
    let kibibytes: f64 = fs::read_to_string(stage.path("peak")).unwrap().trim().parse().unwrap();
    (seconds, kibibytes * 1024.0 / 1e6, output.lines().count())
}

pub fn run(stage: &Stage) {
    heading(&["work", "a million", "ten million", "ratio", "peak memory"]);
    let scripts: [(&str, Lines, &[&str]); 4] = [
        ("SET", set, &["keys db *", "export db"]),
        ("HSET", data::HSET, &[]),
        ("RPUSH", data::RPUSH, &["lrange db big 0 -1", "--json lrange db big 0 -1"]),
        ("ZADD", data::ZADD, &[]),
    ];
    for (name, lines, then) in scripts {
        let [small, large] = [MILLION, 10 * MILLION].map(|count| {
            stage.empty(Store::Rkv);
            stage.write_lines("work", (0..count).map(lines));
            let mut runs = vec![(format!("{name} in a script"), watched(stage, "script db work"))];
            assert_eq!(runs[0].1.2, count);
            runs.extend(
                then.iter().map(|words| (format!("`{}`", words.replace(" db", "")), watched(stage, words))),
            );
            if name == "SET" {
                fs::write(stage.path("work"), output_of(stage.rkv("export db"))).unwrap();
                stage.empty(Store::Rkv);
                runs.push(("`import`".to_owned(), watched(stage, "import db work")));
                assert_eq!(stage.reply(Store::Rkv, "dbsize"), count.to_string());
            }
            runs
        });
        for ((work, (small, ..)), (_, (large, peak, _))) in small.into_iter().zip(large) {
            println!("| {work} | {} | {} | {:.1} | {peak:.0} MB |", time(small), time(large), large / small);
        }
    }

    stage.fill(&[Store::Rkv], (0..MILLION).map(set));
    heading(&["a million small strings", "rkv", "sqlite3", "ratio"]);
    for (name, words) in [("GET", format!("get db {}", key(7))), ("SET", "set db k v".to_owned())] {
        println!("| peak memory of a one-shot {name} | {:.1} MB | | |", watched(stage, &words).1);
    }
    stage.write_lines("inserts", inserts(MILLION));
    stage.empty_sqlite("delete");
    output_of(stage.sql_file("delete", "inserts"));
    let sizes = |state: &str| {
        let [ours, theirs] =
            ["db", "delete"].map(|file| stage.path(file).metadata().unwrap().len() as f64 / 1e6);
        println!("| file, {state} | {ours:.1} MB | {theirs:.1} MB | {:.2} |", ours / theirs);
    };
    sizes("as written");
    output_of(stage.rkv("compact db"));
    output_of(stage.sql("delete", "vacuum"));
    sizes("after `compact` and VACUUM");
}
