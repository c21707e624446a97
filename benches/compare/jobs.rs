//! `lock`, `cache` and `work` beside the tools that they replace, and a write beside idle waiters.

use std::process::{Child, Command, Stdio};

use crate::measure::{heading, medians, output_of, printing, time};
use crate::server::wait_until;
use crate::stage::Stage;

const ITEMS: usize = 1000;
const WAITERS: usize = 500;

pub fn run(stage: &Stage) {
    heading(&["jobs", "rkv", "beside", "its time", "ratio"]);
    lock(stage);
    cache(stage);
    work(stage);
    waiters(stage, "one key", |_| 0);
    waiters(stage, "a key each", |waiter| waiter);
}

fn row(work: &str, own: f64, peer: &str, theirs: f64) {
    println!("| {work} | {} | {peer} | {} | {:.2}x |", time(own), time(theirs), theirs / own);
}

fn tool(stage: &Stage, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = stage.program(words.next().unwrap());
    command.args(words).stdin(Stdio::null());
    command
}

fn lock(stage: &Stage) {
    let times = medians(1001, 2, |contender, _| match contender {
        0 => printing(stage.rkv("lock db name -- true"), ""),
        _ => printing(tool(stage, "flock name true"), ""),
    });
    row("`lock -- true`", times[0], "`flock`", times[1]);
}

fn cache(stage: &Stage) {
    // Only a hit prints the same time again.
    let call = |contender| {
        let mut command = match contender {
            0 => stage.rkv("cache db --ttl 1d -- date +%N"),
            _ => tool(stage, "bkt --ttl 1d -- date +%N"),
        };
        command.env("BKT_TMPDIR", stage.path(""));
        command
    };
    let stored = [0, 1].map(|contender| output_of(call(contender)));
    let times = medians(1001, 2, |contender, _| printing(call(contender), &stored[contender]));
    row("a `cache` hit", times[0], "`bkt`", times[1]);
}

fn work(stage: &Stage) {
    stage.write_lines("items", (0..ITEMS).map(|item| item.to_string()));
    let times = medians(3, 3, |contender, round| match contender {
        0 => {
            let mut enqueue = stage.rkv("enqueue db queue");
            enqueue.stdin(stage.open("items"));
            output_of(enqueue);
            let seconds = printing(stage.rkv("work db queue --drain -- true {}"), "");
            printing(stage.rkv("get db queue:state:done"), &((round + 1) * ITEMS).to_string());
            seconds
        }
        1 => printing(tool(stage, "xargs -n1 -a items true"), ""),
        _ => printing(tool(stage, "parallel -j1 --joblog joblog -a items true"), ""),
    });
    let work = "`work` on 1,000 items of `true`";
    row(work, times[0], "`xargs -n1`", times[1]);
    row(work, times[0], "`parallel -j1 --joblog`", times[2]);
}

/// The file that nobody waits for is written in turn with the other, so both see the same machine.
fn waiters(stage: &Stage, keys: &str, key_of: impl Fn(usize) -> usize) {
    let files = ["awaited", "alone"];
    let set =
        |contender: usize, n: usize| printing(stage.rkv(&format!("set {} k {n}", files[contender])), "OK");
    let start = |waiter| {
        let mut pop = stage.rkv(&format!("blpop awaited list{} 600", key_of(waiter)));
        pop.stdout(Stdio::null()).spawn().unwrap()
    };
    set(0, 0);
    let waiters: Vec<Child> = (0..WAITERS).map(start).collect();
    for waiter in &waiters {
        let stat = format!("/proc/{}/stat", waiter.id());
        wait_until("a waiter sleeps", || std::fs::read_to_string(&stat).unwrap().contains(") S "));
    }
    let times = medians(1001, 2, set);
    for mut waiter in waiters {
        assert!(waiter.try_wait().unwrap().is_none(), "a waiter has stopped waiting");
        waiter.kill().and_then(|()| waiter.wait()).unwrap();
    }
    row(&format!("SET beside {WAITERS} BLPOPs on {keys}"), times[0], "a file with none", times[1]);
}
