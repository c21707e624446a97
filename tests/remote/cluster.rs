//! Three masters. The keys `b`, `c` and `a` belong to the first, second and third.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::server::Cluster;
use crate::support::stdout;
use crate::{Conversation, rkv, script};

#[test]
#[ignore = "needs Redis and Valkey: run .ci/run"]
fn commands_span_the_masters() {
    for cluster in std::thread::scope(|scope| {
        ["redis", "valkey"]
            .map(|peer| scope.spawn(|| Cluster::start(peer)))
            .map(|started| started.join().unwrap())
    }) {
        let url = &cluster.url();
        let names: Vec<_> = (1000..1300).map(|number| format!("k{number}\n")).collect();
        let writes: String = names.iter().map(|name| format!("incr {name}incr {name}")).collect();
        script(url, &["--stream"], &writes).success().stdout("1\n2\n".repeat(300));
        assert!(cluster.nodes.iter().all(|node| node.ask(&["dbsize"]) != "0"));
        rkv(&["dbsize", url]).stdout("300\n");
        rkv(&["keys", url, "*"]).stdout(names.concat());

        let (mut cursor, mut scanned) = ("0".to_owned(), Vec::new());
        while scanned.is_empty() || cursor != "0" {
            let page = stdout(&rkv(&["scan", url, &cursor, "count", "40"]).success());
            cursor = page.lines().next().unwrap().to_owned();
            scanned.extend(page.split_inclusive('\n').skip(1).map(str::to_owned));
        }
        scanned.sort();
        assert_eq!(scanned, names);
        rkv(&["scan", url, "x"]).code(2).stderr(contains("invalid cursor"));

        let several = "flushall\nrandomkey\nset a 1\nrandomkey\nmset b 2 c 3\nmget c no a\nexists a b a\ndel a b no\nflushdb\ndbsize";
        script(url, &["--stream", "--json"], several)
            .stdout("\"OK\"\nnull\n\"OK\"\n\"a\"\n\"OK\"\n[\"3\",null,\"1\"]\n3\n2\n\"OK\"\n0\n");
        rkv(&["rename", url, "a", "b"]).code(2).stderr(contains("CROSSSLOT"));
        rkv(&["blpop", url, "a", "0.01"]).code(1);
    }
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn transactions_keep_to_one_slot_and_follow_it() {
    let cluster = Cluster::redis();
    let (url, [first, _, third]) = (&cluster.url(), &cluster.nodes[..]) else { unreachable!() };
    for spanning in ["set a 1\nset b 1", "set a 1\nflushall"] {
        script(url, &[], spanning).code(2).stderr(contains("line 2").and(contains("--stream")));
    }
    rkv(&["-n", "1", "set", url, "a", "1"]).code(2);
    rkv(&["dbsize", url]).stdout("0\n");
    script(url, &[], "ping\nincr {c}1\nincr {c}2").success().stdout("PONG\n1\n1\n");

    let mut rkv = Conversation::with(url);
    assert_eq!(rkv.say("watch a\nget b\nmulti\nincr a\nexec"), "[1]");
    rkv.say("watch a");
    third.ask(&["del", "a"]);
    assert_eq!(rkv.say("multi\nincr a\nexec"), "null");
    assert!(rkv.say("multi\nincr a\nincr b\nexec").contains("CROSSSLOT"));
    assert!(rkv.say("watch a\nmulti\nincr b\nexec").contains("CROSSSLOT"));

    let slot = first.ask(&["cluster", "keyslot", "a"]);
    let [to, from] = [first, third].map(|node| node.ask(&["cluster", "myid"]));
    assert_eq!(first.ask(&["cluster", "setslot", &slot, "importing", &from]), "OK");
    assert_eq!(third.ask(&["cluster", "setslot", &slot, "migrating", &to]), "OK");
    assert_eq!(rkv.say("incr a\nmulti\nincr a\nexec"), "[2]");
    for node in [first, third] {
        assert_eq!(node.ask(&["cluster", "setslot", &slot, "node", &to]), "OK");
    }
    assert_eq!(rkv.say("incr a\nincr a"), "4");
    assert_eq!(first.ask(&["get", "a"]), "4");
}
