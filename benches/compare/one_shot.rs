//! One process a command, on a million keys.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::data::{MILLION, inserts, key, pick, random, select, set, value};
use crate::measure::{heading, medians, output_of, printing, versus};
use crate::stage::{JOURNALS, Stage, Store};

const WRITERS: usize = 16;
const COUNTED_WRITES: usize = 1000;
/// Set in the copy of this program that runs under strace.
const IS_TRACED: &str = "RKV_BENCH_IS_TRACED";
const TRACE_FLUSHES: [&str; 4] = ["-f", "--seccomp-bpf", "-e", "trace=fsync,fdatasync"];

pub fn run(stage: &Stage) {
    fill(stage);
    heading(&["one-shot, a million keys", "rkv", "Redis", "Valkey", "sqlite3", "sqlite3 WAL", "ratio"]);
    reads(stage, "GET");
    fill_log(stage);
    reads(stage, "GET, with the log at its fullest");
    writes(stage, 501, 2000);
    count_flushes(stage);
}

/// The writes again, with 4 ms added to every flush of every contender, as on a laptop or a cloud disk.
pub fn with_slow_flushes(stage: &Stage) {
    if std::env::var_os(IS_TRACED).is_none() {
        let mut traced = Command::new("strace");
        traced.args(TRACE_FLUSHES).args(["-o", "/dev/null", "-e", "inject=fsync,fdatasync:delay_exit=4000"]);
        traced.arg(std::env::current_exe().unwrap()).arg("slow-flush").env(IS_TRACED, "1");
        return assert!(traced.status().unwrap().success());
    }
    fill(stage);
    heading(&["with slow flushes", "rkv", "Redis", "Valkey", "sqlite3", "sqlite3 WAL", "ratio"]);
    writes(stage, 201, 400);
}

fn fill(stage: &Stage) {
    stage.fill(&Store::ALL, (0..MILLION).map(set));
    stage.write_lines("inserts", inserts(MILLION));
    for journal in JOURNALS {
        stage.empty_sqlite(journal);
        output_of(stage.sql_file(journal, "inserts"));
    }
}

fn either(stage: &Stage, contender: usize, redis: &str, sql: &str) -> Command {
    let mut command = match Store::ALL.get(contender) {
        Some(&store) => stage.call(store, redis),
        None => stage.sql(JOURNALS[contender - Store::ALL.len()], sql),
    };
    if std::env::var_os(IS_TRACED).is_some() {
        // This makes std fork, as a shell does. strace would stop posix_spawn's child at a hundred calls.
        command.gid(rustix::process::getgid().as_raw());
    }
    command
}

/// Writes until one more write would have the log folded into redb.
fn fill_log(stage: &Stage) {
    // As docs/file-format.md has it.
    let generation = || {
        let mut bytes = [0; 8];
        stage.open("db").read_exact_at(&mut bytes, 1024).unwrap();
        bytes
    };
    let first = generation();
    for n in 0.. {
        std::fs::copy(stage.path("db"), stage.path("before")).unwrap();
        let noise: String = (0..44).map(|part| format!("{:016x}", random(n * 44 + part))).collect();
        stage.reply(Store::Rkv, &format!("set {} {noise}", key(2 * MILLION + n)));
        if generation() != first {
            std::fs::rename(stage.path("before"), stage.path("db")).unwrap();
            return stage.open("db").sync_all().unwrap();
        }
    }
}

fn reads(stage: &Stage, name: &str) {
    let times = medians(1001, 5, |contender, round| {
        let n = pick(round, MILLION);
        printing(either(stage, contender, &format!("get {}", key(n)), &select(n)), &value(n))
    });
    versus(name, &times, 4);
}

fn writes(stage: &Stage, rounds: usize, in_parallel: usize) {
    let times = medians(rounds, 5, |contender, round| {
        let n = MILLION + round;
        let sql = format!("replace into kv values('{}','{}') returning 'OK'", key(n), value(n));
        printing(either(stage, contender, &set(n), &sql), "OK")
    });
    versus("durable SET", &times, 4);
    let times = medians(3, 5, |contender, round| {
        let upsert =
            format!("insert into kv values('n{round}',1) on conflict do update set v=v+1 returning v");
        let increment = || {
            let mut command = either(stage, contender, &format!("incr n{round}"), &upsert);
            if contender >= Store::ALL.len() {
                command.args(["-cmd", ".timeout 60000"]);
            }
            String::from_utf8(command.output().unwrap().stdout).unwrap().trim_end().parse::<usize>().unwrap()
        };
        let start = Instant::now();
        let total: usize = std::thread::scope(|scope| {
            let writer = || (0..in_parallel / WRITERS).map(|_| increment()).sum::<usize>();
            let writers: Vec<_> = (0..WRITERS).map(|_| scope.spawn(writer)).collect();
            writers.into_iter().map(|writer| writer.join().unwrap()).sum()
        });
        assert_eq!(total, in_parallel * (in_parallel + 1) / 2);
        start.elapsed().as_secs_f64()
    });
    versus(&format!("{in_parallel} INCR by {WRITERS} parallel writers"), &times, 4);
}

fn count_flushes(stage: &Stage) {
    let lines = |first: usize| (first..first + COUNTED_WRITES).map(set);
    let traced = |program: &Command| {
        let mut traced = stage.program("strace");
        traced
            .args(TRACE_FLUSHES)
            .args(["-A", "-o", "flushes"])
            .arg(program.get_program())
            .args(program.get_args());
        traced
    };
    let report = |way: &str| {
        let flushes = std::fs::read_to_string(stage.path("flushes")).unwrap().matches("sync(").count();
        std::fs::remove_file(stage.path("flushes")).unwrap();
        println!("| {way} | {:.2} |", flushes as f64 / COUNTED_WRITES as f64);
    };
    heading(&["flushes for each of 1,000 SETs", "rkv"]);
    lines(3 * MILLION).for_each(|line| _ = printing(traced(&stage.call(Store::Rkv, &line)), "OK"));
    report("one-shot");
    let mut coprocess = traced(&stage.rkv("script --stream db"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut replies = BufReader::new(coprocess.stdout.take().unwrap()).lines();
    for line in lines(4 * MILLION) {
        coprocess.stdin.as_mut().unwrap().write_all((line + "\n").as_bytes()).unwrap();
        assert_eq!(replies.next().unwrap().unwrap(), "OK");
    }
    assert!(coprocess.wait().unwrap().success());
    report("from a coprocess");
}
