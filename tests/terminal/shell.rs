use std::os::unix::fs::PermissionsExt;

use predicates::prelude::*;
use predicates::str::contains;

use crate::ls::sample;
use crate::support::{DB, Sandbox};
use crate::tmux::Terminal;

const PROMPT: &str = "db.redb[0]>";

fn piped(sandbox: &Sandbox, input: &str) -> assert_cmd::assert::Assert {
    sandbox.rkv(&["shell", DB]).write_stdin(input).assert()
}

#[test]
fn each_line_commits_and_errors_do_not_end_it() {
    let sandbox = Sandbox::new();
    piped(&sandbox, "\u{feff}set a 1\r\n\n# note\nlpush a x\nget\nhgetal k\nget \"a\nincr a\nexit\nset a 9")
        .code(2)
        .stdout("OK\n2\n")
        .stderr(contains("WRONGTYPE").and(contains("usage: get key")).and(contains("'hgetall'")));
    assert_eq!(sandbox.reply("get a"), "2");
}

#[test]
fn a_bad_line_spoils_its_multi() {
    let sandbox = Sandbox::new();
    for bad in ["set b", "set b \"2", "sett b 2"] {
        piped(&sandbox, &format!("multi\nset a 1\n{bad}\nexec")).code(2).stderr(contains("EXECABORT"));
    }
    piped(&sandbox, "multi\nset a 1").code(2).stderr(contains("dropped"));
    assert!(sandbox.files().is_empty());
}

#[test]
fn browsing_follows_select() {
    piped(&sample(), "select 3\nset a:1 x\nLS\ntree --json a:2\nhelp get").success().stdout(
        contains("OK\nOK\na:1\tstring\t1\t\tx\n[{\"prefix\":\"\",\"keys\":0,").and(contains("Cost:")),
    );
}

#[test]
fn a_password_is_not_repeated_and_a_foreign_file_is_refused() {
    let sandbox = Sandbox::new();
    piped(&sandbox, "auth hunter2").code(2).stderr(contains("hunter2").not());
    std::fs::write(sandbox.path(DB), "text").unwrap();
    piped(&sandbox, "ping").code(3);
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn the_prompt_hints_completes_and_shows_its_state() {
    let sandbox = sample();
    sandbox.run("set 'two words' found").success();
    let terminal = Terminal::open(&sandbox, 80, "rkv shell db.redb");
    terminal.wait_at(PROMPT);
    for (keys, shown) in [
        ("hget ", "hget key field"),
        ("u\t", "hget user:1 field"),
        ("c\t\r", "\"北京\"\ndb.redb[0]>"),
        ("get tw\t", "get \"two words\""),
        ("\r", "\"found\"\ndb.redb[0]>"),
        ("get 'ta\t\r", "\"\\xff\"\ndb.redb[0]>"),
        ("\x1b[200~set k \"one\rflushall\r\"\x1b[201~\r", "\"\\n\"\ndb.redb[0]>"),
        ("\x1b[200~echo pasted\rdbsize\x1b[201~\r", "\"pasted\"\n(integer) 7\ndb.redb[0]>"),
        ("select 4\r", "db.redb[4]>"),
        ("multi\r", "db.redb[4](MULTI)>"),
        ("incr n\r", "QUEUED\ndb.redb[4](MULTI)>"),
        ("exec\r", "1) (integer) 1\ndb.redb[4]>"),
        ("\x04", "ended with 0"),
    ] {
        terminal.press(keys);
        terminal.wait_at(shown);
    }
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn ctrl_c_cancels_a_wait_and_nothing_is_held_meanwhile() {
    let sandbox = Sandbox::new();
    let terminal = Terminal::open(&sandbox, 80, "trap : INT; rkv shell db.redb");
    terminal.wait_at(PROMPT);
    terminal.press("set a 1\r");
    terminal.wait_at("OK\ndb.redb[0]>");
    sandbox.run_with(&["--timeout", "0"], "incr a").success();
    for round in 1..3 {
        terminal.press(&format!("blpop jobs{round} 0\r"));
        terminal.wait_until_entered(&format!("blpop jobs{round} 0"));
        terminal.press("\x03");
        terminal.wait_at("^C\ndb.redb[0]>");
    }
    terminal.press("blpop jobs 0\r");
    sandbox.run("rpush jobs first").success();
    terminal.wait_for("first");
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn history_is_private_and_holds_no_password() {
    let sandbox = Sandbox::new();
    let line = "umask 0; REDISCLI_AUTH=hunter2 rkv shell db.redb; echo again; rkv shell db.redb";
    let terminal = Terminal::open(&sandbox, 80, line);
    terminal.wait_at(PROMPT);
    let history = sandbox.path(".local/state/rkv/history");
    assert_eq!(history.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let lines = [
        "echo kept",
        "AUTH s3cret",
        "auht s3cret",
        "s3cret",
        "hello 3 auth default s3cret",
        "config set requirepass s3cret",
        "set url redis://me:s3cret@host",
        "hset user:1 password s3cret",
        " set spaced s3cret",
        "set k hunter2",
        "set github:Token s3cret",
        "hset app client_secret s3",
        "redis> set API_KEY s3cret",
    ];
    for line in lines {
        terminal.press(&format!("{line}\r"));
        terminal.wait_for(line);
        terminal.wait_at(PROMPT);
    }
    terminal.press("\x04");
    terminal.wait_for("again");
    terminal.wait_at(PROMPT);
    terminal.press("\x1b[A");
    terminal.wait_at("> echo kept");
    assert_eq!(std::fs::read_to_string(history).unwrap(), "#V2\necho kept\n");
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn lines_that_arrive_together_all_run_until_ctrl_c() {
    let sandbox = Sandbox::new();
    let terminal = Terminal::open(&sandbox, 80, "trap : INT; rkv shell db.redb");
    terminal.wait_at(PROMPT);
    let lines: String = (1..=200).map(|n| format!("127.0.0.1:6379> rpush pasted {n}\r")).collect();
    terminal.press(&lines);
    terminal.wait_at("(integer) 200\ndb.redb[0]>");
    terminal.press("blpop none 0\rflushall\r");
    terminal.wait_until_entered("blpop none 0");
    terminal.press("\x03");
    terminal.wait_at("^C\ndb.redb[0]>");
    terminal.press("lindex pasted 199\r");
    terminal.wait_at("\"200\"\ndb.redb[0]>");
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn a_person_is_told_once_that_a_file_was_created() {
    let sandbox = Sandbox::new();
    let line = "rkv rpush jobs a b c; rkv rpush jobs a d; rkv del absent k; rkv -f made script -c 'set k v'
        rkv set logged k v 2>log; cat log";
    let screen = Terminal::open(&sandbox, 80, line).wait_for("ended with 0");
    let said: Vec<&str> = screen.lines().filter(|line| line.starts_with("rkv:")).collect();
    assert_eq!(said, ["rkv: created the database file 'jobs'", "rkv: created the database file 'made'"]);
}
