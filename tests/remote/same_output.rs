//! A file and a server print the same, in every format.

use std::process::Output;

use rkv::commands;

use crate::support::server::{Cluster, Server};
use crate::support::{DB, Sandbox};

const FORMATS: [&str; 9] =
    ["-n0", "--raw", "--exact", "-0", "--no-raw", "--table", "--json", "--csv", "--resp"];

/// Commands whose replies hold the time, a random pick, a server's random order or facts about the storage.
const VARYING: &str = "time info memory object dump randomkey spop srandmember hrandfield zrandmember \
                       ttl pttl expiretime pexpiretime httl hpttl hexpiretime hpexpiretime xinfo \
                       sunion sdiff";

/// Shapes that RESP3 does not tell apart, and sessions.
const CORNERS: &str = "lpop no 2\nlpop no\nlmpop 1 no left\nzmpop 1 no min\nzrank no a\nzrank no a withscore
lmove no other left left\nzadd z 1.5 a inf b 1e21 c\nzrange z 0 -1 withscores\nzrange no 0 -1 withscores
zscan z 0\nzmscore z a no\nzpopmin z\nzmpop 1 z min\nzpopmin z 1\nzpopmin z 1\nhset h f v\nhrandfield h 1 withvalues
zadd one 1 a\nzrandmember one 1 withscores\nhgetall h\nhgetall no\nset \"\\xff\" \"a\\nb\"\nget \"\\xff\"\nkeys *
increx f byfloat 0.12345678901234567\nincrex n byint 2\nblpop no 0.01\nblmove no other left left 0.01\nblpop no -1
nosuch a\nget\nexec\ndiscard\nselect 16\nselect 2\nset a 2\nmulti\nmulti\nwatch a\nget a\nselect 0\nget a\nhgetall h
incr h\nunwatch\nblpop no 0\nexec\nget a\nmulti\nset lost 1\ndiscard\nmulti\nget\nset lost 1\nexec\nexists lost
watch w\nset w 1\nmulti\nselect 3\nincr w\nexec\nwatch w\nmulti\nincr w\nexec\nmulti\nexec\nmulti\nexec now\nexec
xadd s 1-1 f v\nxadd s 2-1 f v\nxrange s - + count 0\nxread streams s 0\nxread streams s 9\nxread block 1 streams s $
xgroup create s g 0\nxpending s g\nxreadgroup group g c streams s >\nxdel s 1-1\nxreadgroup group g c streams s 0
xpending s g\ngeoadd places 13.5 38.25 here\ngeopos places here nowhere";

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(' ')
}

fn varies(line: &str) -> bool {
    let name = words(line).next().unwrap_or_default();
    words(VARYING).any(|varying| varying == name)
        || name == "xadd" && words(line).any(|word| word == "*")
        || name == "scan" && line.contains("count")
        || name == "xpending" && words(line).count() > 3
        || name == "xreadgroup" && words(line).skip(4).any(|word| word == "claim")
}

/// Scripts for an empty database. Those for commands that the server lacks are left out.
fn cases(server: &Server) -> Vec<String> {
    let known = server.ask(&["command", "list"]).to_lowercase();
    let examples = commands::all()
        .filter(|command| command.name != "quit" && known.lines().any(|name| name == command.name))
        .map(|command| command.example.to_owned());
    let transcripts = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/transcripts")).unwrap();
    let transcripts = transcripts.map(|entry| {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        text.lines().filter_map(|line| line.strip_prefix("> ")).collect::<Vec<_>>().join("\n")
    });
    examples.chain(transcripts).chain([CORNERS.to_owned()]).collect()
}

/// One script of all the cases, with each command's text echoed before it where that is possible.
fn joined(cases: impl IntoIterator<Item = String>) -> String {
    let case =
        |text: String| format!("select 0\nflushall\necho {:?}\n{text}\n", text.lines().last().unwrap());
    cases.into_iter().map(case).collect()
}

fn on_both(server: &Server, options: &[&str], input: &str) -> [Output; 2] {
    let sandbox = Sandbox::new();
    [DB, &server.url()]
        .map(|file| sandbox.rkv(&["script", file]).args(options).write_stdin(input).output().unwrap())
}

fn assert_same(file: &[u8], server: &[u8], options: &[&str]) {
    let at = file.iter().zip(server).take_while(|(one, other)| one == other).count();
    let around = |bytes: &[u8]| {
        String::from_utf8_lossy(&bytes[at.saturating_sub(120)..bytes.len().min(at + 60)]).into_owned()
    };
    assert!(
        file == server,
        "with {options:?} the file gave\n{}\nand the server\n{}",
        around(file),
        around(server)
    );
}

fn compare_every_format(mode: &[&str]) {
    let server = Server::redis();
    let steady = cases(&server)
        .into_iter()
        .filter(|case| !case.lines().any(|line| line.starts_with("xadd") && varies(line)));
    let steady = steady.map(|case| case.lines().filter(|line| !varies(line)).collect::<Vec<_>>().join("\n"));
    let input = joined(steady.filter(|case| !case.is_empty())) + "quit\nget unreached\n";
    for format in FORMATS {
        let options = [mode, &["--keep-going", format]].concat();
        let [file, server] = on_both(&server, &options, &input);
        assert_same(&file.stdout, &server.stdout, &options);
        assert_same(&file.stderr, &server.stderr, &options);
        assert_eq!([file.status.code(), server.status.code()], [Some(2); 2]);
    }
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn scripts_in_every_format() {
    compare_every_format(&[]);
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn streams_in_every_format() {
    compare_every_format(&["--stream"]);
}

/// This also shows that the check before sending finds fault with no good command.
#[test]
#[ignore = "needs Redis: run .ci/run"]
fn every_example_runs_and_varying_replies_have_the_same_types() {
    let server = Server::redis();
    let is_example = |case: &String| {
        commands::all().any(|command| command.example == case && !matches!(command.name, "info" | "scan"))
    };
    let outputs = on_both(&server, &["--resp"], &joined(cases(&server).into_iter().filter(is_example)));
    let [file, server] = outputs.map(|output| {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let (mut types, mut rest) = (Vec::new(), &output.stdout[..]);
        while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
            let (line, len) = (&rest[..=end], str::from_utf8(&rest[1..end - 1]).unwrap().parse::<usize>());
            let string = if line[0] == b'$' { len.clone().map_or(0, |len| len + 2) } else { 0 };
            types.extend(if line[0] == b'*' || len.is_err() && line[0] == b'$' { line } else { &line[..1] });
            rest = &rest[end + 1 + string..];
        }
        types
    });
    assert_same(&file, &server, &["--resp"]);
}

#[test]
#[ignore = "needs Redis and Valkey: run .ci/run"]
fn one_shot_output_and_exit_statuses() {
    let lines = "get k|set k v|set k w nx|set k w get|exists no|lpush k x|set k|set k v what|hset h f v|hgetall h|\
                 lpop no 1|blpop no 0.01|exec|discard|unwatch|quit|select 1|ping";
    for server in [Server::redis(), Server::valkey()] {
        let sandbox = Sandbox::new();
        for (line, format) in lines.split('|').zip(FORMATS.iter().cycle()) {
            let words: Vec<_> = words(line).collect();
            let on = |file| sandbox.rkv(&[format, words[0], file]).args(&words[1..]).output().unwrap();
            assert_eq!(on(DB), on(&server.url()), "{line}");
        }
    }
}

#[test]
#[ignore = "needs Redis and Valkey: run .ci/run"]
fn rkvs_own_commands() {
    let (redis, valkey, cluster) = (Server::redis(), Server::valkey(), Cluster::redis());
    let session = |file: &str| {
        let lines = r#"
            rkv script source.redb -q -c 'mset a 1 b 2 user:1 x' -c 'hset user:2 f v' -c 'zadd c 1.5 m' -c 'rpush l x'
            rkv export source.redb | rkv -q import "$1"
            printf 'p\nq\n' | rkv each "$1" rpush l {}
            rkv --json ls "$1"
            rkv tree "$1"
            rkv export "$1" | sort
            rkv purge "$1" 'user:*'
            rkv keys "$1" '*'"#;
        crate::support::stdout(&Sandbox::new().shell(&format!("set -- '{file}'{lines}")).success())
    };
    let on_file = session(DB);
    for url in [redis.url(), valkey.url(), cluster.url()] {
        assert_eq!(session(&url), on_file, "{url}");
    }
}
