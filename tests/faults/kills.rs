//! Signals at random moments, over one-shot writes, scripts and the making of the file.

use std::os::unix::process::ExitStatusExt;
use std::process::{Output, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{DB, Sandbox, scale, stdout};
use crate::text;

/// Signals a write, at a moment that follows how long writes take.
struct Gunner {
    rng: Rng,
    span: Duration,
    hits: u32,
}

impl Gunner {
    fn new(sandbox: &Sandbox) -> Self {
        let start = Instant::now();
        sandbox.run("del nothing").success();
        Self { rng: Rng::with_seed(9), span: start.elapsed(), hits: 0 }
    }

    fn fire(&mut self, sandbox: &Sandbox, args: &[&str], signal: Signal) -> Output {
        let child = sandbox.process(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        std::thread::sleep(self.span.mul_f64(self.rng.f64()));
        kill_process(Pid::from_child(&child), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        let is_hit = output.status.signal() == Some(signal.as_raw());
        assert!(is_hit || output.status.success(), "{output:?}");
        self.hits += u32::from(is_hit);
        self.span = self.span.mul_f64(if is_hit { 1.05 } else { 0.85 });
        output
    }
}

/// How many transactions are stored, each of which must be whole.
fn count(sandbox: &Sandbox) -> u64 {
    let replies = stdout(&sandbox.script(&[], "get count\nllen log\nhget totals count\n").success());
    let counts: Vec<u64> = replies.lines().map(|line| line.parse().unwrap_or(0)).collect();
    assert_eq!(counts, [counts[0]; 3]);
    counts[0]
}

fn with_script() -> (Sandbox, [&'static str; 3]) {
    let sandbox = Sandbox::new();
    let script = format!("incr count\nrpush log {}\nhincrby totals count 1\n", "x".repeat(3000));
    std::fs::write(sandbox.path("script"), script).unwrap();
    (sandbox, ["script", DB, "script"])
}

#[test]
fn a_killed_one_shot_write_loses_nothing_acknowledged() {
    let sandbox = Sandbox::new();
    let (mut gunner, mut least, mut most) = (Gunner::new(&sandbox), 0, 0);
    while gunner.hits < scale(25, 400) {
        let output = gunner.fire(&sandbox, &["incr", DB, "count"], Signal::KILL);
        least += u64::from(!output.stdout.is_empty());
        most += 1;
        // The next command is a read, a write, or another write that is killed.
        let found = match gunner.rng.u8(..3) {
            0 => stdout(&sandbox.run("get count").stderr("")).trim().parse().unwrap_or(0),
            1 => sandbox.reply("incrby count 0").parse().unwrap(),
            _ => continue,
        };
        assert!((least..=most).contains(&found), "{found} is outside {least}..={most}");
        (least, most) = (found, found);
    }
    sandbox.run("set last 1").success();
    sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn a_killed_script_is_whole_or_absent() {
    let (sandbox, args) = with_script();
    let (mut gunner, mut before) = (Gunner::new(&sandbox), 0);
    while gunner.hits < scale(25, 400) {
        let output = gunner.fire(&sandbox, &args, Signal::KILL);
        let after = count(&sandbox);
        assert!(after == before + 1 || after == before && output.stdout.is_empty());
        before = after;
        if sandbox.path(DB).exists() && gunner.rng.u8(..8) == 0 {
            sandbox.rkv(&["check", DB]).assert().success();
        }
    }
}

#[test]
fn killed_writers_that_overlap_and_fold_the_log_lose_nothing_acknowledged() {
    let (sandbox, args) = with_script();
    // The log holds four of these.
    sandbox
        .shell("(echo -n 'set noise '; head -c 15000 /dev/urandom | od -An -tx1 | tr -d ' \\n') >> script")
        .success();
    let writer = || {
        let (mut gunner, mut replied, mut tried) = (Gunner::new(&sandbox), 0, 0);
        while gunner.hits < scale(10, 150) {
            let output = gunner.fire(&sandbox, &args, Signal::KILL);
            let told = text(&output.stdout).lines().next().map_or(0, |count| count.parse().unwrap());
            assert!(count(&sandbox) >= told);
            (replied, tried) = (replied + u64::from(told > 0), tried + 1);
        }
        (replied, tried)
    };
    let tallies = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(writer)).map(|thread| thread.join().unwrap())
    });
    let (replied, tried) = tallies.iter().fold((0, 0), |sum, tally| (sum.0 + tally.0, sum.1 + tally.1));
    assert!((replied..=tried).contains(&count(&sandbox)));
    sandbox.rkv(&args).assert().success();
    sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn a_kill_during_the_upgrade_of_an_old_file_loses_nothing() {
    let (sandbox, args) = with_script();
    let mut gunner = Gunner::new(&sandbox);
    while gunner.hits < scale(15, 400) {
        std::fs::write(sandbox.path(DB), include_bytes!("../formats/1/one-key.redb")).unwrap();
        let output = gunner.fire(&sandbox, &args, Signal::KILL);
        let found = count(&sandbox);
        assert!(found == 1 || found == 0 && output.stdout.is_empty());
        sandbox.rkv(&args).assert().success();
        assert_eq!((count(&sandbox), &*sandbox.reply("get greeting")), (found + 1, "hello"));
        sandbox.rkv(&["check", DB]).assert().success();
    }
}

#[test]
fn a_kill_while_the_file_is_made_leaves_it_empty_or_whole() {
    let (sandbox, args) = with_script();
    let mut gunner = Gunner::new(&sandbox);
    while gunner.hits < scale(25, 400) {
        if gunner.rng.bool() {
            std::fs::write(sandbox.path(DB), "").unwrap();
        }
        let output = gunner.fire(&sandbox, &args, Signal::KILL);
        let found = count(&sandbox);
        assert!(found == 1 || found == 0 && output.stdout.is_empty());
        sandbox.rkv(&args).assert().success();
        assert_eq!(count(&sandbox), found + 1);
        assert_eq!(sandbox.files(), [DB, "script"]);
        std::fs::remove_file(sandbox.path(DB)).unwrap();
    }
}

#[test]
fn an_interrupted_write_either_replies_or_changes_nothing() {
    let (sandbox, args) = with_script();
    let (mut gunner, mut replied) = (Gunner::new(&sandbox), 0);
    for round in 0..scale(30, 400) {
        let output = gunner.fire(&sandbox, &args, [Signal::INT, Signal::TERM][round % 2]);
        replied += u64::from(!output.stdout.is_empty());
        assert_eq!(count(&sandbox), replied, "{output:?}");
        // Before its handler is in place, rkv ends without a word.
        assert!(["", "rkv: interrupted\n"].contains(&&*text(&output.stderr)), "{output:?}");
    }
}
