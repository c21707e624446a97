//! One field of a JSON document, beside jq on a file and sqlite3's JSON functions.

use std::process::Command;

use crate::data::random;
use crate::measure::{heading, medians, output_of, printing, time, timed, versus};
use crate::stage::{JOURNALS, Stage};

/// A name, the bytes, and how many rounds to time.
const SIZES: [(&str, usize, usize); 3] =
    [("1 KB", 1000, 301), ("1 MB", 1_000_000, 31), ("50 MB", 50_000_000, 3)];
const CHANGES: usize = 100_000;
/// A careful script replaces a file in this way, so that a crash leaves the old one or the new.
const DURABLE_JQ: &str =
    r#"jq -c "$1" doc.json > new.json && sync new.json && mv new.json doc.json && sync ."#;

pub fn run(stage: &Stage) {
    heading(&["one field of a document", "rkv", "jq", "sqlite3", "sqlite3 WAL", "ratio"]);
    let mut scripts = Vec::new();
    for (size, bytes, rounds) in SIZES {
        let users = fill(stage, bytes);
        let field = format!(".users[{}].visits", users / 2);
        let reads = medians(rounds, 4, |contender, _| printing(read(stage, contender, &field), "0"));
        versus(&format!("read, {size}"), &reads, 3);
        let changes = medians(rounds, 4, |contender, _| timed(increment(stage, contender, &field)).0);
        for contender in 0..4 {
            printing(read(stage, contender, &field), &rounds.to_string());
        }
        versus(&format!("durable change, {size}"), &changes, 3);
        scripts.push((size, many_changes(stage, users)));
    }
    heading(&["a script of 100,000 changes to one document", "rkv"]);
    scripts.iter().for_each(|(size, seconds)| println!("| {size} | {} |", time(*seconds)));
}

/// Gives every contender a document of about this size, and returns how many users are in it.
fn fill(stage: &Stage, bytes: usize) -> usize {
    let user = |n: usize| {
        let token = random(n);
        format!(
            r#"{{"id":{},"name":"user-{n:07}","token":"{token:016x}","tags":["new","beta"],"visits":0}}"#,
            1_000_000 + n
        )
    };
    let users: Vec<String> = (0..bytes / (user(0).len() + 1)).map(user).collect();
    stage.write_lines("doc.json", [format!(r#"{{"users":[{}]}}"#, users.join(","))].into_iter());
    let mut store = stage.rkv("-x json.set db doc $");
    store.stdin(stage.open("doc.json"));
    printing(store, "OK");
    for journal in JOURNALS {
        stage.empty_sqlite(journal);
        output_of(
            stage.sql(journal, "insert into kv values('doc', json(cast(readfile('doc.json') as text)))"),
        );
    }
    users.len()
}

fn read(stage: &Stage, contender: usize, field: &str) -> Command {
    match contender {
        0 => stage.rkv(&format!("json.get db doc {field}")),
        1 => with_args(stage.program("jq"), &[field, "doc.json"]),
        _ => stage.sql(JOURNALS[contender - 2], &format!("select json_extract(v, '${field}') from kv")),
    }
}

fn increment(stage: &Stage, contender: usize, field: &str) -> Command {
    let update = format!("update kv set v = json_set(v, '${field}', json_extract(v, '${field}') + 1)");
    match contender {
        0 => stage.rkv(&format!("json.numincrby db doc {field} 1")),
        1 => with_args(stage.program("sh"), &["-c", DURABLE_JQ, "sh", &format!("{field} += 1")]),
        _ => stage.sql(JOURNALS[contender - 2], &update),
    }
}

fn with_args(mut command: Command, args: &[&str]) -> Command {
    command.args(args);
    command
}

fn many_changes(stage: &Stage, users: usize) -> f64 {
    let total = || -> usize {
        let visits = output_of(stage.rkv("json.get db doc $.users[*].visits"));
        serde_json::from_str::<Vec<usize>>(&visits).unwrap().iter().sum()
    };
    let change = |n| format!("json.numincrby doc .users[{}].visits 1", random(n) as usize % users);
    stage.write_lines("changes", (0..CHANGES).map(change));
    let before = total();
    let seconds = medians(3, 1, |_, _| timed(stage.rkv("-q script db changes")).0)[0];
    assert_eq!(total(), before + 3 * CHANGES);
    seconds
}
