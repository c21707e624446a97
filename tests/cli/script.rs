//! `rkv script` in its three modes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::{DB, Sandbox};

#[test]
fn an_error_stores_nothing_and_prints_no_reply() {
    let sandbox = Sandbox::new();
    sandbox.run("set n 1").success();
    for (bad, error) in [
        ("lpush n x", "WRONGTYPE"),
        ("get \"open", "quote is not closed"),
        ("gett n", "did you mean 'get'"),
        ("get", "wrong number of arguments"),
        ("*2\r\n$3\r\nget\r\n$9999999999\r\n", "invalid bulk length"),
        ("multi\nincr n", "ended inside this MULTI"),
    ] {
        let says = contains("line 3").and(contains(error)).and(contains("nothing changed"));
        sandbox.script(&[], format!("incr n\n\n{bad}\n")).code(2).stdout("").stderr(says);
    }
    assert_eq!(sandbox.reply("get n"), "1");
}

#[test]
fn keep_going_holds_each_failure_in_its_place() {
    for (format, printed) in [
        ("--raw", "OK\n\n1\n"),
        ("--no-raw", "OK\n(error) ERR syntax error\n\"1\"\n"),
        ("--json", "\"OK\"\n{\"error\":\"ERR syntax error\"}\n\"1\"\n"),
        ("--resp", "+OK\r\n-ERR syntax error\r\n$1\r\n1\r\n"),
        ("-q", ""),
    ] {
        let sandbox = Sandbox::new();
        let run = sandbox.script(&["--keep-going", format], "set a 1\nset a 2 oops\nget a\n");
        run.code(2).stdout(printed).stderr("rkv: line 2: ERR syntax error\n");
        assert_eq!(sandbox.reply("get a"), "1");
    }
}

#[test]
fn files_as_people_save_them_read_alike() {
    let clean = "# people\nset name 'Li 李'\n\n  GET name\n";
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).encode_utf16().flat_map(to_bytes).collect()
    };
    let variants: [Vec<u8>; 7] = [
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}{clean}").into(),
        clean.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        "*3\r\n$3\r\nSET\r\n$4\r\nname\r\n$6\r\nLi 李\r\nget name".into(),
    ];
    for variant in variants {
        Sandbox::new().script(&[], variant).success().stdout("OK\nLi 李\n");
    }
}

#[test]
fn resp_values_are_taken_byte_for_byte() {
    let sandbox = Sandbox::new();
    for value in [b"\n\r\n\xff".to_vec(), Vec::new(), b"\r\n*1\xfe".repeat(100_000)] {
        let header = format!("*3\r\n$3\r\nset\r\n$1\r\nk\r\n${}\r\n", value.len());
        sandbox.script(&[], [header.as_bytes(), &value, b"\r\n"].concat()).success();
        sandbox.run_with(&["--exact"], "get k").stdout(value);
    }
    sandbox.script(&[], "*2\r\n$3\r\nget\r\n$5\r\nab").code(2).stderr(contains("ends inside a command"));
}

#[test]
fn lines_come_from_files_or_options() {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("a.txt"), "incr n").unwrap();
    std::fs::write(sandbox.path("b.txt"), "incr n\nlpop n").unwrap();
    sandbox.script(&["a.txt", "-", "a.txt"], "incrby n 10").stdout("1\n11\n12\n");
    sandbox.script(&["a.txt", "b.txt"], "").code(2).stderr(contains("b.txt: line 2: WRONGTYPE"));
    sandbox.script(&["a.txt", "none.txt"], "").code(2).stderr(contains("cannot read none.txt"));
    sandbox.script(&["-c", "incr n", "-c", "get n"], "").stdout("13\n13\n");
}

#[test]
fn parameters_are_always_data() {
    let (sandbox, name) = (Sandbox::new(), "x\" {1} 'y\nflushall");
    sandbox.script(&["-c", "hset u:{1} name {2} raw {a}", "--", "-7", name], "").stdout("2\n");
    assert_eq!(sandbox.reply("hget u:-7 name"), name);
    assert_eq!(sandbox.reply("hget u:-7 raw"), "{a}");
    sandbox.script(&["-c", "echo {1}"], "").stdout("{1}\n");
    sandbox.script(&["-c", "echo {2}", "--", "one"], "").code(2).stderr(contains("nothing fills {2}"));
}

#[test]
fn multi_and_watch_work_as_in_redis() {
    Sandbox::new().transcript(
        "> multi\nOK\n> set a 1\nQUEUED\n> lpop a\nQUEUED\n> select 1\nQUEUED\n> exec\n\
         1) OK\n2) (error) WRONGTYPE Operation against a key holding the wrong kind of value\n3) OK\n\
         > watch a\nOK\n> set a 1\nOK\n> multi\nOK\n> exec\n(nil)\n\
         > multi\nOK\n> get\n(error) ERR wrong number of arguments for 'get' command\n\
         > exec\n(error) EXECABORT Transaction discarded because of previous errors.\n\
         > multi\nOK\n> del a\nQUEUED\n> discard\nOK\n> get a\n\"1\"\n> quit\nOK\n> del a",
    );
}

#[test]
fn deleting_a_key_that_has_expired_spoils_no_watch() {
    let sandbox = Sandbox::new();
    sandbox.run("set k v px 20").success();
    std::thread::sleep(std::time::Duration::from_millis(40));
    sandbox.transcript("> watch k\nOK\n> del k\n(integer) 0\n> multi\nOK\n> exec\n(empty array)");
}

#[test]
fn a_stream_keeps_what_came_before_an_error_and_undoes_its_block() {
    let sandbox = Sandbox::new();
    let run = sandbox.script(&["--stream"], "set a 1\nmulti\nset b 2\nlpop a\nexec\nset c 3\n");
    run.code(2).stdout("OK\nOK\nQUEUED\nQUEUED\n").stderr(contains("line 4: WRONGTYPE"));
    assert_eq!(sandbox.reply("keys *"), "a");
    sandbox
        .script(&["--stream", "--keep-going"], "lpop a\nset c 3\nmulti\nset d 4")
        .code(2)
        .stderr(contains("line 3"));
    assert_eq!(sandbox.reply("keys *"), "a\nc");
}

struct Coprocess {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Coprocess {
    fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.process(&["script", "--stream", "--json", DB]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn ask(&mut self, text: &str) -> String {
        self.child.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
        let mut reply = String::new();
        self.replies.read_line(&mut reply).unwrap();
        reply.trim_end().to_owned()
    }
}

#[test]
fn a_stream_answers_as_it_goes_and_holds_nothing_between() {
    let sandbox = Sandbox::new();
    let mut stream = Coprocess::start(&sandbox);
    assert_eq!(stream.ask("incr n\nin"), "1");
    sandbox.run_with(&["--timeout", "5"], "incr n").stdout("2\n");
    assert_eq!(stream.ask("cr n\nblpop q 0\n"), "3");
    sandbox.run("rpush q a").success();
    assert_eq!(stream.ask(""), r#"["q","a"]"#);
    for (meanwhile, reply) in [("incr other", "[4]"), ("incr n", "null")] {
        assert_eq!(
            [stream.ask("watch n\n"), stream.ask("multi\n"), stream.ask("incr n\n")],
            ["\"OK\"", "\"OK\"", "\"QUEUED\""]
        );
        sandbox.run(meanwhile).success();
        assert_eq!(stream.ask("exec\n"), reply);
    }
    assert!(stream.child.wait().unwrap().success());
}
