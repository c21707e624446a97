//! One process a command, on a million keys.

use std::process::Command;
use std::time::Instant;

use crate::data::{MILLION, inserts, key, pick, select, set, value};
use crate::measure::{heading, medians, output_of, printing, versus};
use crate::stage::{JOURNALS, Stage, Store};

const WRITERS: usize = 16;
const WRITES: usize = 2000;

pub fn run(stage: &Stage) {
    stage.fill(&Store::ALL, (0..MILLION).map(set));
    stage.write_lines("inserts", inserts(MILLION));
    for journal in JOURNALS {
        stage.empty_sqlite(journal);
        output_of(stage.sql_file(journal, "inserts"));
    }
    let either = |contender: usize, redis: &str, sql: &str| -> Command {
        match Store::ALL.get(contender) {
            Some(&store) => stage.call(store, redis),
            None => stage.sql(JOURNALS[contender - Store::ALL.len()], sql),
        }
    };
    heading(&["one-shot, a million keys", "rkv", "Redis", "Valkey", "sqlite3", "sqlite3 WAL", "ratio"]);
    let times = medians(1001, 5, |contender, round| {
        let n = pick(round, MILLION);
        printing(either(contender, &format!("get {}", key(n)), &select(n)), &value(n))
    });
    versus("GET", &times, 4);
    let times = medians(501, 5, |contender, round| {
        let n = MILLION + round;
        let sql = format!("replace into kv values('{}','{}') returning 'OK'", key(n), value(n));
        printing(either(contender, &set(n), &sql), "OK")
    });
    versus("durable SET", &times, 4);
    let times = medians(3, 5, |contender, round| {
        let upsert =
            format!("insert into kv values('n{round}',1) on conflict do update set v=v+1 returning v");
        let increment = || {
            let mut command = either(contender, &format!("incr n{round}"), &upsert);
            if contender >= Store::ALL.len() {
                command.args(["-cmd", ".timeout 60000"]);
            }
            String::from_utf8(command.output().unwrap().stdout).unwrap().trim_end().parse::<usize>().unwrap()
        };
        let start = Instant::now();
        let total: usize = std::thread::scope(|scope| {
            let writer = || (0..WRITES / WRITERS).map(|_| increment()).sum::<usize>();
            let writers: Vec<_> = (0..WRITERS).map(|_| scope.spawn(writer)).collect();
            writers.into_iter().map(|writer| writer.join().unwrap()).sum()
        });
        assert_eq!(total, WRITES * (WRITES + 1) / 2);
        start.elapsed().as_secs_f64()
    });
    versus("2,000 INCR by 16 parallel writers", &times, 4);
}
