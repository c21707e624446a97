//! Every command, by the example in its help, against Redis: one-shot, and on many keys in a script.

use rkv::commands::{self, Command, Handler, KeyArgs};
use rkv::text::quote::{quoted, split};

use crate::data::random;
use crate::measure::{heading, medians, time, timed};
use crate::stage::{Stage, Store};

const COPIES: usize = 20_000;
const STORES: [Store; 2] = [Store::Rkv, Store::Redis];

/// The line, on keys of copy n's own.
fn for_copy(line: &str, n: usize) -> String {
    let words = split(line.as_bytes()).unwrap();
    let args: Vec<&[u8]> = words[1..].iter().map(Vec::as_slice).collect();
    let keys: Vec<usize> = commands::find(&words[0]).unwrap().keys.positions(&args).collect();
    let word = |(at, arg): (usize, &&[u8])| match keys.contains(&at) {
        true => quoted(&[arg, format!(":{:x}", random(n) >> 16).as_bytes()].concat()),
        false => quoted(arg),
    };
    args.iter()
        .enumerate()
        .map(word)
        .fold(line.split(' ').next().unwrap().to_owned(), |line, word| line + " " + &word)
}

/// rkv's and Redis's times in a script, then one-shot if the command can be run alone.
fn times(stage: &Stage, command: &Command) -> [Option<Vec<f64>>; 2] {
    let lines: Vec<&str> = command.example.lines().collect();
    let is_control = matches!(command.handler, Handler::Control(_));
    let first_timed =
        lines.iter().rposition(|line| line.starts_with(command.name)).filter(|_| !is_control).unwrap_or(0);
    let (setup, work) = lines.split_at(first_timed);
    let copies = |lines: &[&str], count| {
        (0..count).flat_map(|n| lines.iter().map(move |line| for_copy(line, n))).collect::<Vec<_>>()
    };
    stage.write_script(
        "setup",
        copies(setup, if command.keys == KeyArgs::None { 1 } else { COPIES }).into_iter(),
    );
    stage.write_script("work", copies(work, COPIES).into_iter());
    let prepare = |store| {
        stage.empty(store);
        timed(stage.feed(store, "setup"));
    };
    let scripted = medians(3, 2, |at, _| {
        prepare(STORES[at]);
        timed(stage.feed(STORES[at], "work")).0
    });
    // An argument cannot hold the NUL that a RESTORE payload has.
    let once = (!is_control && command.name != "restore").then(|| {
        STORES.into_iter().for_each(prepare);
        timed(stage.call(Store::Rkv, "set so-that-the-file-exists 1"));
        medians(21, 2, |at, round| timed(stage.call(STORES[at], &for_copy(work[0], round))).0)
    });
    [Some(scripted), once]
}

pub fn run(stage: &Stage) {
    // This Redis has no Bloom filters or JSON, QUIT ends a script, and Redis takes milliseconds to flush.
    let is_compared = |command: &&Command| {
        !["bf.", "json.", "quit", "flush"].iter().any(|start| command.name.starts_with(start))
    };
    let measured: Vec<_> =
        commands::all().filter(is_compared).map(|command| (command.name, times(stage, command))).collect();
    for (way, title) in ["20,000 in a script", "one-shot"].into_iter().enumerate() {
        let mut rows: Vec<_> =
            measured.iter().filter_map(|(name, times)| Some((name, times[way].as_ref()?))).collect();
        let ratio = |times: &[f64]| times[1] / times[0];
        rows.sort_by(|a, b| ratio(a.1).total_cmp(&ratio(b.1)));
        heading(&[&format!("the ten worst, {title}"), "rkv", "Redis", "ratio"]);
        for (name, times) in &rows[..10] {
            println!(
                "| {} | {} | {} | {:.2}x |",
                name.to_uppercase(),
                time(times[0]),
                time(times[1]),
                ratio(times)
            );
        }
        let losses = rows.iter().filter(|(_, times)| ratio(times) < 1.0).count();
        println!(
            "| median of {} commands, {losses} of them losses | | | {:.2}x |",
            rows.len(),
            ratio(rows[rows.len() / 2].1)
        );
    }
}
