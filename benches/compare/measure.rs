//! Timing, and rows of tables.

use std::io::{Read, Seek};
use std::process::Command;
use std::time::Instant;

/// Runs a command with its output going to a file. Returns the seconds and the output.
pub fn timed(mut command: Command) -> (f64, String) {
    let mut output = tempfile::tempfile().unwrap();
    command.stdout(output.try_clone().unwrap());
    let start = Instant::now();
    let status = command.status().unwrap();
    let seconds = start.elapsed().as_secs_f64();
    // rkv's 1 is a plain "no".
    assert!(matches!(status.code(), Some(0 | 1)), "{command:?}: {status}");
    let mut bytes = Vec::new();
    output.rewind().and_then(|()| output.read_to_end(&mut bytes)).unwrap();
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    assert!(!text.starts_with("All data transferred") || text.contains("errors: 0,"), "{command:?}: {text}");
    (seconds, text)
}

pub fn output_of(command: Command) -> String {
    timed(command).1
}

/// The seconds that a command takes to print `expected`.
pub fn printing(command: Command, expected: &str) -> f64 {
    let shown = format!("{command:?}");
    let (seconds, output) = timed(command);
    assert!(output.trim_end() == expected.trim_end(), "{shown} printed something else");
    seconds
}

/// Each contender's median over `rounds`. They take turns, so a slow spell falls on all of them.
pub fn medians(rounds: usize, contenders: usize, mut run: impl FnMut(usize, usize) -> f64) -> Vec<f64> {
    let mut times = vec![Vec::new(); contenders];
    for round in 0..rounds {
        for turn in 0..contenders {
            let contender = (turn + round) % contenders;
            times[contender].push(run(contender, round));
        }
    }
    times.iter_mut().map(|times| *times.select_nth_unstable_by(rounds / 2, f64::total_cmp).1).collect()
}

pub fn time(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.2} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// rkv's time comes first, and `peers` columns follow. The last says how much faster it is than
/// the best of them.
pub fn versus(work: &str, times: &[f64], peers: usize) {
    let cells: Vec<String> =
        (0..=peers).map(|at| times.get(at).map_or(String::new(), |&seconds| time(seconds))).collect();
    let best = times[1..].iter().copied().fold(f64::INFINITY, f64::min);
    println!("| {work} | {} | {:.2}x |", cells.join(" | "), best / times[0]);
}
