//! The same commands on a real server.

use predicates::str::contains;

use crate::ls::{SAMPLE, SAMPLE_LISTED};
use crate::support::server::{Cluster, Server};
use crate::support::{DB, Sandbox, stdout};
use crate::tmux::Terminal;

fn behaves_as_a_file(url: &str) {
    let sandbox = Sandbox::new();
    let many: String = (0..5000).map(|n| format!("set many:{n} {n}\n")).collect();
    for file in [DB, url] {
        sandbox.rkv(&["script", "--stream", "-q", file]).write_stdin(SAMPLE).assert().success();
        sandbox.rkv(&["ls", file]).assert().success().stdout(SAMPLE_LISTED);
        let more = format!("{many}xadd log 1-1 level info\n");
        sandbox.rkv(&["script", "--stream", "-q", file]).write_stdin(more).assert().success();
    }
    for args in [
        &["ls", "--json"][..],
        &["tree"],
        &["purge", "many:1*", "--dry-run"],
        &["purge", "many:*7"],
        &["purge", "nothing*"],
        &["ls", "many:*"],
    ] {
        let printed = |file| stdout(&sandbox.rkv(&[args[0], file]).args(&args[1..]).assert().success());
        assert!(printed(DB) == printed(url), "{args:?}");
    }
    sandbox
        .rkv(&["shell", url])
        .write_stdin("incr queue\nls tags\nllen queue")
        .assert()
        .code(2)
        .stdout("tags\tset\t2\t\t1, 2\n12\n");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_server_is_browsed_like_a_file() {
    behaves_as_a_file(&Server::redis().url());
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_cluster_is_browsed_like_a_file() {
    behaves_as_a_file(&Cluster::redis().url());
}

#[test]
#[ignore = "needs Redis and tmux: run .ci/run"]
fn the_shell_hides_the_password_and_outlives_a_cancelled_wait() {
    let server = Server::start("redis", tempfile::TempDir::new().unwrap(), &["--requirepass", "hunter2"]);
    let sandbox = Sandbox::new();
    let line = format!("trap : INT; rkv shell 'redis+unix://{}?pass=hunter2'", server.socket().display());
    let terminal = Terminal::open(&sandbox, 80, &line);
    assert!(!terminal.wait_at("socket[0]>").contains("hunter2"));
    terminal.press("blpop jobs 0\r");
    terminal.wait_until_entered("blpop jobs 0");
    terminal.press("\x03");
    terminal.wait_at("socket[0]>");
    terminal.press("rpush jobs hunter2\r");
    terminal.wait_at("(integer) 1\nsocket[0]>");
    let history = std::fs::read_to_string(sandbox.path(".local/state/rkv/history")).unwrap();
    assert_eq!(history, "#V2\nblpop jobs 0\n");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn purge_deletes_key_by_key_and_says_how_far_it_got() {
    let (sandbox, server) = (Sandbox::new(), Server::redis());
    let (url, tail) = (server.url(), "x".repeat(1000));
    let keys: String = (1000..3500).map(|n| format!("set short:{n} 1\nset long:{n}{tail} 1\n")).collect();
    sandbox.rkv(&["script", "--stream", "--keep-going", "-q", &url]).write_stdin(keys).assert().success();
    sandbox.rkv(&["purge", &url, "long:*"]).assert().success().stdout("2500\n");
    assert!(server.ask(&["info", "commandstats"]).contains("cmdstat_unlink:calls=2500,"));

    assert_eq!(server.ask(&["acl", "setuser", "default", "resetkeys", "~short:[12]*"]), "OK");
    let said = contains("2000 keys were deleted");
    sandbox.rkv(&["purge", &url, "short:*"]).assert().code(4).stderr(said);
    assert_eq!(server.ask(&["dbsize"]), "500");
}
