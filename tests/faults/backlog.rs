//! `--stream` with more input at hand than it can run at once.

use std::io::Write;
use std::process::Stdio;

use predicates::str::contains;
use rkv::engine::{Batch, FileTarget, OnError, Target};
use rkv::reply::Replies;
use rkv::store::{Database, DbIndex};

use crate::support::{DB, Sandbox, stdout};

fn scattered(n: u64) -> String {
    format!("k{:05}", n * 7919 % 20_011)
}

fn counting(lines: std::ops::Range<u64>) -> String {
    lines.map(|n| format!("incr {}\n", scattered(n))).collect()
}

#[test]
fn a_backlog_gives_the_replies_and_the_data_of_a_script() {
    let input = counting(0..30_000)
        + "multi\nincr k00001\nexec\nblpop none 0.01\nlpush k00002 x\n"
        + &counting(0..30_000);
    let [streamed, whole] = [&["--stream", "--keep-going"][..], &["--keep-going"]].map(|options| {
        let sandbox = Sandbox::new();
        let replies = stdout(&sandbox.script(options, &*input).code(2));
        replies + &stdout(&sandbox.rkv(&["export", DB]).assert())
    });
    assert!(streamed == whole);
}

#[test]
fn an_error_in_a_backlog_keeps_exactly_the_commands_before_it() {
    let sandbox = Sandbox::new();
    let input = counting(0..15_000) + "lpush k00000 x\n" + &counting(15_000..20_000);
    sandbox.script(&["--stream"], input).code(2).stderr(contains("line 15001")).stdout("1\n".repeat(15_000));
    assert_eq!(sandbox.reply("dbsize"), "15000");
    assert_eq!(sandbox.reply(&format!("exists {}", scattered(14_999))), "1");
}

#[test]
fn a_step_ends_early_for_a_waiting_writer_and_holds_a_prefix() {
    let sandbox = Sandbox::new();
    sandbox.run("set first 1").success();
    let mut batch = Batch::default();
    // Each takes far longer than a SET, so that the step has time to be asked to end.
    (0..20_000)
        .for_each(|n| batch.push(Default::default(), &["setrange", &scattered(n), "2900", "x"]).unwrap());
    let queue = redb::backends::FileBackend::new(std::fs::File::open(sandbox.path(DB)).unwrap());
    let byte = std::ops::Bound::Included((1 << 62) + 1000);
    redb::StorageBackend::lock_shared_range(&queue, byte, byte).unwrap();
    let (mut target, mut lines) =
        (FileTarget::new(Database::new(sandbox.path(DB)), DbIndex::default()), batch.lines());
    target.step(&mut lines, OnError::Stop, &mut Replies::default()).unwrap();
    let taken = 20_000 - lines.count() as u64;
    assert!((1..20_000).contains(&taken), "{taken}");
    assert_eq!(sandbox.reply("dbsize"), (taken + 1).to_string());
    assert_eq!(sandbox.reply(&format!("exists {} {}", scattered(taken - 1), scattered(taken))), "1");
}

#[test]
fn a_backlog_is_committed_when_the_input_pauses() {
    let sandbox = Sandbox::new();
    let mut stream =
        sandbox.process(&["-q", "script", "--stream", DB]).stdin(Stdio::piped()).spawn().unwrap();
    stream.stdin.as_mut().unwrap().write_all((counting(0..20_000) + "rpush done 1\n").as_bytes()).unwrap();
    sandbox.run("blpop done 60").success();
    assert_eq!(sandbox.reply("dbsize"), "20000");
    assert!(stream.wait().unwrap().success());
}
