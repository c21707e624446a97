//! What a server applies when a script fails, and what rkv says about it.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::server::Server;
use crate::{Conversation, rkv, script};

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_malformed_script_sends_nothing() {
    let server = Server::redis();
    for bad in [
        "nosuch",
        "get",
        "set b 1 what",
        "incrby n one",
        "select 99",
        "multi",
        "exec",
        "set \"open",
        "zadd z x m",
        "incrbyfloat n x",
        "hexpire h 1 fields 2 f",
        "lpop l 1 2",
        "xadd s 0-0 f v",
        "geoadd g 200 0 m",
        "bitop not a b c",
    ] {
        let said = contains("line 2").and(contains("nothing changed"));
        script(&server.url(), &[], &format!("set a 1\n{bad}\n")).code(2).stdout("").stderr(said);
    }
    script(&server.url(), &[], "watch a\ndel a\nmulti\nset b 1\nexec").code(2).stderr(contains("--stream"));
    assert_eq!(server.ask(&["dbsize"]), "0");
    script(&server.url(), &[], "multi\nset b 1 what\ndiscard\nquit\nnosuch").success();
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn what_fails_only_on_an_empty_database_is_sent() {
    let input =
        "rpush l a\nlset l 0 b\nrename l m\nxadd s 1-1 f v\nxgroup create s g 0\nxpending s g\nxsetid s 5-5";
    script(&Server::redis().url(), &[], input).success();
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_run_time_error_says_what_was_applied() {
    let server = Server::redis();
    script(&server.url(), &["--no-raw"], "set a x\nincr a\nrpush l 1\nlpop l\nlpop a\n")
        .code(2)
        .stdout(contains("OK\n(error) ERR value is not an integer").and(contains("\"1\"\n(error) WRONGTYPE")))
        .stderr(
            contains("line 2: ERR")
                .and(contains("3 commands (lines 1, 3 to 4)"))
                .and(contains("line 5: WRONGTYPE")),
        )
        .stderr(contains("not an integer").count(1))
        .stderr(contains("nothing changed").not());
    script(&server.url(), &[], "get a\nincr a\n").code(2).stdout("").stderr(contains("nothing changed"));
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_stream_stops_at_an_error_or_names_what_ran_behind_it() {
    let server = Server::redis();
    script(&server.url(), &["--stream"], "set a x\nincr a\nget a\nset b 1\n").code(2).stdout("OK\n");
    assert_eq!(server.ask(&["exists", "b"]), "0");
    let output = script(&server.url(), &["--stream"], &format!("incr a\n{}", "incr n\n".repeat(100))).code(2);
    output.stderr(contains("also applied 100 commands (lines 2 to 101)"));
    assert_eq!(server.ask(&["get", "n"]), "100");

    // However long the input, a later step of another kind does not run behind a failed one.
    let steps = format!("rename missing copy\ndel a\n{}", "incr n\n".repeat(100));
    script(&server.url(), &["--stream"], &steps).code(2).stderr(contains("also applied").not());
    assert_eq!(server.ask(&["mget", "a", "n"]), "x\n100");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_command_that_the_server_refuses_to_queue() {
    let server = Server::start("redis", tempfile::tempdir().unwrap(), &["--rename-command", "getdel", ""]);
    script(&server.url(), &[], "incr n\ngetdel n\n")
        .code(2)
        .stderr(contains("line 2").and(contains("nothing changed")));
    script(&server.url(), &["--keep-going"], "multi\nincr n\ngetdel n\nexec").code(2).stdout("");
    script(&server.url(), &["--keep-going"], "incr n\ngetdel n\nincr n\n").code(2).stdout("1\n\n2\n");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn databases_are_chosen_by_option_or_url() {
    let server = Server::listening("redis", tempfile::tempdir().unwrap(), &["--port"], &["--databases", "4"]);
    let tcp = format!("redis://127.0.0.1:{}/2", server.ports[0]);
    rkv(&["set", &tcp, "k", "two"]).success();
    rkv(&["-n", "3", "set", &tcp, "k", "three"]).success();
    rkv(&["-n", "2", "get", &server.url(), "k"]).stdout("two\n");
    rkv(&["get", &format!("{}?db=3", server.url()), "k"]).stdout("three\n");
    rkv(&["-n", "9", "set", &tcp, "k", "astray"]).code(2).stderr(contains("out of range"));
    script(&server.url(), &[], "select 9\nset k astray").code(2);
    assert_eq!(server.ask(&["dbsize"]), "0");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn watch_sees_other_clients_and_lost_connections() {
    let server = Server::redis();
    let mut rkv = Conversation::with(&server.url());
    for (meanwhile, reply) in [("set k 5", "null"), ("client kill type normal", "null"), ("ping", "[6]")] {
        rkv.say("watch k");
        server.ask(&meanwhile.split(' ').collect::<Vec<_>>());
        assert_eq!(rkv.say("multi\nincr k\nexec"), reply);
    }
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_server_that_cannot_store_is_exit_3() {
    let server = Server::start("redis", tempfile::tempdir().unwrap(), &["--maxmemory", "1"]);
    rkv(&["set", &server.url(), "k", "v"]).code(3).stderr(contains("OOM"));
    script(&server.url(), &[], "set k v").code(3).stderr(contains("OOM"));
}
