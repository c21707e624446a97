//! A server in place of the file.

use predicates::str::contains;
use tempfile::TempDir;

use crate::sample::{self, assert_same_data, assert_same_lines, export, fill, holding};
use crate::support::server::{Cluster, Server};
use crate::support::{DB, Sandbox, stdout};

fn numbered_keys(count: usize, value: &str) -> String {
    (0..count).map(|at| format!("set k{at:05} {value}\n")).collect()
}

fn assert_round_trip(script: &str, url: &str, setup: &str) {
    let sandbox = holding(script);
    let line = format!("{setup} rkv export db.redb | rkv import {url}; rkv export {url}");
    assert_same_lines(&stdout(&sandbox.shell(&line).success().stderr("")), &export(&sandbox, DB));
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn round_trip_through_redis() {
    assert_round_trip(&(sample::for_redis() + &numbered_keys(5000, "v")), &Server::redis().url(), "");
}

#[test]
#[ignore = "needs Redis and openssl: run .ci/run"]
fn round_trip_through_tls_with_a_password() {
    let server = Server::with_tls();
    let trust = format!("export SSL_CERT_FILE={};", server.authority().display());
    assert_round_trip(&sample::for_redis(), &server.tls_url(), &trust);
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn round_trip_through_a_cluster() {
    let cluster = Cluster::redis();
    let script = sample::basic() + &sample::field_deadlines() + sample::RELEASES + &numbered_keys(5000, "v");
    assert_round_trip(&script, &cluster.url(), "");
    assert!(cluster.nodes.iter().all(|node| node.ask(&["dbsize"]).parse::<u32>().unwrap() > 1000));

    // A node's RDB file has records of its own about slots.
    let (sandbox, node) = (Sandbox::new(), &cluster.nodes[0]);
    node.ask(&["save"]);
    sandbox.rkv(&["import", DB]).arg(node.folder.path().join("dump.rdb")).assert().success();
    assert_eq!(sandbox.reply("dbsize"), node.ask(&["dbsize"]));

    let sandbox = holding("set new 1\nselect 1\nset elsewhere 1");
    let import = format!("rkv export db.redb | rkv import {}", cluster.url());
    sandbox.shell(&import).code(2).stderr(contains("key \"elsewhere\" in database 1"));
    sandbox.rkv(&["exists", &cluster.url(), "new"]).assert().code(1);
    sandbox.shell(&format!("{import} --skip-unsupported; rkv get {} new", cluster.url())).stdout("1\n");
}

#[test]
#[ignore = "needs Valkey: run .ci/run"]
fn round_trip_through_valkey() {
    let server = Server::valkey();
    assert_eq!(server.ask(&["config", "set", "sanitize-dump-payload", "yes"]), "OK");
    assert_round_trip(
        &(sample::basic() + &sample::disputed_length() + sample::OTHER_DATABASES),
        &server.url(),
        "",
    );
    // Valkey keeps the fields of these in no order.
    let (sandbox, url) = (holding(&sample::field_deadlines()), server.url());
    server.ask(&["flushall"]);
    sandbox
        .shell(&format!("rkv export db.redb | rkv import {url}; rkv export {url} | rkv import copy"))
        .success();
    assert_same_data(&sandbox, DB, &url);
    assert_same_data(&sandbox, "copy", DB);
}

#[test]
#[ignore = "needs older Redis and Valkey: run .ci/run"]
fn what_a_server_cannot_hold_is_refused_before_any_write() {
    let cases = [
        ("valkey", sample::RELEASES.to_owned(), "released"),
        ("valkey", "bf.add filter a".into(), "filter"),
        ("redis-8.6", sample::disputed_length(), "disputed"),
        ("redis-6.2", sample::field_deadlines(), "timed:large"),
    ];
    for (peer, script, key) in cases {
        let (sandbox, server) =
            (holding(&format!("set a 1\n{script}")), Server::start(peer, TempDir::new().unwrap(), &[]));
        let import = format!("rkv export db.redb | rkv import {}", server.url());
        sandbox.shell(&import).code(2).stderr(contains(format!("key \"{key}\"")));
        assert_eq!(server.ask(&["dbsize"]), "0");
        sandbox
            .shell(&(import + " --skip-unsupported"))
            .success()
            .stderr(contains(format!("skipped key \"{key}\"")));
        assert_eq!(server.ask(&["keys", "*"]), "a");
    }
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn bad_input_and_existing_keys_are_found_before_any_write() {
    let (sandbox, server) = (holding(&numbered_keys(2500, "new")), Server::redis());
    let url = server.url();
    sandbox
        .shell(&format!("rkv export db.redb | sed '$d' | rkv import {url}"))
        .code(2)
        .stderr(contains("cut off"));
    server.ask(&["set", "k02499", "old"]);
    let import = format!("rkv export db.redb | rkv import {url}");
    sandbox.shell(&import).code(2).stderr(contains("key \"k02499\" already exists"));
    assert_eq!(server.ask(&["dbsize"]), "1");
    sandbox.shell(&(import + " --replace")).success();
    assert_eq!([server.ask(&["dbsize"]), server.ask(&["get", "k02499"])], ["2500", "new"]);
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_failure_halfway_says_what_was_stored() {
    let (sandbox, server) = (holding(&numbered_keys(4000, &"v".repeat(1000))), Server::redis());
    server.ask(&["config", "set", "maxmemory", "4mb"]);
    let failed = sandbox.shell(&format!("rkv export db.redb | rkv import {}", server.url())).code(4);
    let stored = server.ask(&["dbsize"]);
    let failed =
        failed.stderr(contains("OOM")).stderr(contains(format!("{stored} of 4000 keys were stored")));
    assert!(failed.get_output().stderr.len() < 1000);
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_lost_connection_says_which_keys_are_in_doubt() {
    let sandbox = holding(&(numbered_keys(1000, "v") + "set last 1\nrpush list " + &"x".repeat(2_000_000)));
    // The server hangs up on an argument that is longer than this.
    let server = Server::start("redis", TempDir::new().unwrap(), &["--client-query-buffer-limit", "1536kb"]);
    let failed = sandbox.shell(&format!("rkv export db.redb | rkv import {}", server.url())).code(4);
    let failed = failed.stderr(contains("1000 of 1002 keys were stored, namely all up to key \"k00999\""));
    failed.stderr(contains("key \"last\" to key \"list\" may or may not"));
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn databases_and_patterns_select_on_a_server() {
    let (sandbox, server) = (
        holding("mset a:1 1 b:1 2"),
        Server::start("redis", TempDir::new().unwrap(), &["--databases", "20"]),
    );
    let url = server.url();
    sandbox.shell(&format!("rkv export db.redb | rkv import '{url}?db=3'")).success();
    server.ask(&["-n", "17", "set", "far", "1"]);
    sandbox.rkv(&["export", &url]).assert().code(2).stderr(contains("database 17"));
    let line = format!("rkv export '{url}?db=3' --match 'a:*' | rkv import copy; rkv -n 3 keys copy '*'");
    sandbox.shell(&line).success().stdout("a:1\n");

    let narrow = Server::start("redis", TempDir::new().unwrap(), &["--databases", "2"]);
    assert_round_trip("set a 1\nselect 1\nset b 2", &narrow.url(), "");
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn database_0_in_a_url_singles_it_out_only_for_a_chosen_database() {
    let (sandbox, server) = (holding("set a 1\nselect 3\nset b 2"), Server::redis());
    let url = server.url();
    let import = format!("rkv export db.redb | rkv import '{url}?db=0'");
    sandbox.shell(&format!("{import} --from-db 3")).success();
    assert_eq!([server.ask(&["keys", "*"]), server.ask(&["-n", "3", "dbsize"])], ["b", "0"]);

    let keys = |options: &str| sandbox.shell(&format!("rkv export {options} | grep -c '\"key\"'"));
    server.ask(&["-n", "3", "set", "theirs", "1"]);
    keys(&format!("'{url}?db=0'")).stdout("2\n").stderr("");
    keys(&format!("'{url}?db=3'")).stdout("1\n").stderr(contains("the URL names database 3"));
    keys(&format!("-n 0 {url}")).stdout("1\n").stderr("");
    keys(&url).stdout("2\n").stderr("");
}

#[test]
fn a_server_that_is_down_is_status_3() {
    let sandbox = Sandbox::new();
    let url = format!("redis+unix://{}", sandbox.path("no-socket").display());
    fill(&sandbox, DB, "set a 1");
    sandbox.rkv(&["export", &url]).assert().code(3).stdout("");
    sandbox.shell(&format!("rkv export db.redb | rkv import {url}")).code(3);
}
