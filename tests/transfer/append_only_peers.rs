//! Append-only files that real servers write.

use predicates::str::contains;
use tempfile::TempDir;

use crate::sample::{self, assert_same_lines, fill};
use crate::support::server::{Cluster, Server, wait_until};
use crate::support::{DB, Sandbox, stdout};

/// Changes to the sample, which a server logs in other words than it was given.
const CHANGES: &str = "set brief 1 px 100000\nexpire text 5000\nspop set:large 3\nincrbyfloat float 1.5
xadd trimmed * a 1\nxadd trimmed maxlen ~ 1 limit 5 * a 2\nxtrim stream:large maxlen ~ 120 limit 100
blmove list:large moved left right 1\nrename list:sizes renamed\nselect 1\nset one 1\nmove one 2";

fn logging(peer: &str, has_snapshot: &str) -> Server {
    let mut settings =
        vec!["--appendonly", "yes", "--appendfsync", "no", "--aof-use-rdb-preamble", has_snapshot];
    if peer != "redis-6.2" {
        settings.extend(["--aof-timestamp-enabled", "yes", "--enable-debug-command", "yes"]);
    }
    Server::start(peer, TempDir::new().unwrap(), &settings)
}

fn log_of(server: &Server) -> String {
    let paths = ["appendonlydir", "appendonly.aof"].map(|name| server.folder.path().join(name));
    paths.iter().find(|path| path.exists()).unwrap().display().to_string()
}

fn rewrite(server: &Server) {
    server.ask(&["bgrewriteaof"]);
    wait_until("the log is rewritten", || {
        server.ask(&["info", "persistence"]).contains("aof_rewrite_in_progress:0")
    });
}

/// The lines of an export, without consumers, whose times a log lacks, and in no order within a line.
fn contents(sandbox: &Sandbox, target: &str) -> String {
    let line_of = |line: &str| {
        let mut line: serde_json::Value = serde_json::from_str(line).unwrap();
        for (name, part) in line.as_object_mut().unwrap() {
            match (&name[..], part.as_array_mut()) {
                ("fields" | "members" | "pending", Some(items)) => items.sort_by_key(ToString::to_string),
                ("consumers", Some(items)) => items.iter_mut().for_each(|item| *item = item["name"].take()),
                _ => {}
            }
        }
        format!("{line}\n")
    };
    stdout(&sandbox.rkv(&["export", target]).assert().success()).lines().map(line_of).collect()
}

fn assert_loads_as_its_server_does(peer: &str, script: &str) {
    for (has_snapshot, is_rewritten) in [("yes", false), ("yes", true), ("no", true)] {
        let (sandbox, server) = (Sandbox::new(), logging(peer, has_snapshot));
        fill(&sandbox, &server.url(), script);
        if is_rewritten {
            rewrite(&server);
        }
        fill(&sandbox, &server.url(), CHANGES);
        sandbox.rkv(&["import", DB, &log_of(&server)]).assert().success().stderr("");
        assert_eq!(server.ask(&["debug", "loadaof"]), "OK");
        let [found, expected] = [DB, &server.url()].map(|target| contents(&sandbox, target));
        // Redis 6.2 tells no exact deadline, and keeps no counters for streams.
        let is_told = |line: &&str| {
            peer != "redis-6.2"
                || !["\"expires\"", "\"counters\"", "\"group\""].iter().any(|it| line.contains(it))
        };
        let told = |text: &str| text.lines().filter(is_told).collect::<Vec<_>>().join("\n");
        assert_same_lines(&told(&found), &told(&expected));
    }
}

#[test]
#[ignore = "needs Redis 6.2 and 7.0: run .ci/run"]
fn loads_what_older_servers_log() {
    assert_loads_as_its_server_does("redis-6.2", &sample::basic());
    assert_loads_as_its_server_does("redis-7.0", &sample::basic());
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn loads_what_redis_8_8_logs() {
    assert_loads_as_its_server_does("redis", &sample::for_redis());
}

#[test]
#[ignore = "needs Valkey: run .ci/run"]
fn loads_what_valkey_logs() {
    assert_loads_as_its_server_does("valkey", &(sample::basic() + &sample::field_deadlines()));
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn what_only_redis_holds_is_named() {
    for has_snapshot in ["yes", "no"] {
        let (sandbox, server) = (Sandbox::new(), logging("redis", has_snapshot));
        let run = |line: &str| assert!(!server.ask(&line.split(' ').collect::<Vec<_>>()).starts_with("ERR"));
        ["arset array 0 a", "arset gone 0 a", "xadd once idmp p i * a 1"].into_iter().for_each(run);
        rewrite(&server);
        ["rename array renamed", "del gone", "vadd vectors values 2 1 2 a", "xadd once idmpauto p * a 2"]
            .into_iter()
            .for_each(run);
        let log = log_of(&server);
        sandbox.rkv(&["import", DB, &log]).assert().code(2).stderr(contains("key \"renamed\""));
        let import = sandbox.rkv(&["import", DB, &log, "--skip-unsupported"]).assert().success();
        import.stderr(contains("imported 1 key, and left out 2")).stderr(contains("IDMP"));
        assert_eq!(sandbox.reply("xlen once"), "2");
    }
}

#[test]
#[ignore = "needs Redis and Valkey: run .ci/run"]
fn loads_what_a_cluster_logs_when_slots_move_in_one_step() {
    for peer in ["redis", "valkey"] {
        let settings = ["--cluster-enabled", "yes", "--appendonly", "yes", "--appendfsync", "no"];
        let node =
            |()| Server::listening(peer, TempDir::new().unwrap(), &["--port", "--cluster-port"], &settings);
        let (sandbox, cluster) = (Sandbox::new(), Cluster::of([(); 3].map(node)));
        // Their slots are 3300, 3168 and 7365.
        sandbox.rkv(&["mset", &cluster.url(), "b", "1", "f", "1", "c", "1"]).assert().success();
        let [giver, taker, _] = &cluster.nodes[..] else { unreachable!() };
        match peer {
            "redis" => taker.ask(&["cluster", "migration", "import", "3300", "3400"]),
            _ => {
                giver.ask(&["cluster", "migrateslots", "slotsrange", "3300", "3400", "node", &cluster.id(1)])
            }
        };
        wait_until("the slots have moved", || giver.ask(&["dbsize"]) == "1" && taker.ask(&["dbsize"]) == "2");
        for (node, keys) in [(giver, "f\n"), (taker, "b\nc\n")] {
            let line = format!("rm -f db.redb; rkv import db.redb {} && rkv keys db.redb '*'", log_of(node));
            // A node stops showing the keys a moment before it logs that they are gone.
            wait_until("the log has the move", || stdout(&sandbox.shell(&line).success()) == keys);
        }
    }
}
