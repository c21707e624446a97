//! KEYS, SCAN, `ls`, `tree`, `purge` and `export` on a cluster whose slots are moving.

use std::collections::BTreeSet;

use predicates::str::contains;

use crate::support::server::Cluster;
use crate::support::stdout;
use crate::{Conversation, rkv, script};

/// Hash tags of the first, second and third master.
const TAGS: [&str; 3] = ["b", "c", "a"];

/// Stores 100 keys in one slot of each master, and returns their names.
fn fill(cluster: &Cluster) -> BTreeSet<String> {
    let names: BTreeSet<_> =
        TAGS.iter().flat_map(|tag| (0..100).map(move |n| format!("{{{tag}}}{n}"))).collect();
    let writes: String = names.iter().map(|name| format!("set {name} 1\n")).collect();
    script(&cluster.url(), &["--stream", "-q"], &writes).success();
    names
}

/// Scans in one session, and calls `meanwhile` with the keys of the first page.
fn scanned(cluster: &Cluster, meanwhile: impl FnOnce(&BTreeSet<String>)) -> BTreeSet<String> {
    let (mut rkv, mut meanwhile) = (Conversation::with(&cluster.url()), Some(meanwhile));
    let (mut cursor, mut found) = ("0".to_owned(), BTreeSet::new());
    loop {
        let page = rkv.say(&format!("scan {cursor} count 20"));
        let keys: Vec<String>;
        (cursor, keys) = serde_json::from_str(&page).expect(&page);
        found.extend(keys);
        if cursor == "0" {
            return found;
        }
        meanwhile.take().into_iter().for_each(|meanwhile| meanwhile(&found));
    }
}

#[test]
#[ignore = "needs Redis and Valkey: run .ci/run"]
fn a_node_that_is_importing_its_first_slot_is_not_missed() {
    for peer in ["redis", "valkey"] {
        let mut cluster = Cluster::start(peer);
        cluster.add(Cluster::new_node(peer));
        let (url, names, slot) = (&cluster.url(), fill(&cluster), cluster.slot_of("c"));
        cluster.start_move(&slot, 1, 3);
        cluster.move_keys(&slot, 1, 3, 40);

        assert_eq!(scanned(&cluster, |_| ()), names);
        rkv(&["keys", url, "*"])
            .success()
            .stdout(names.iter().map(|name| format!("{name}\n")).collect::<String>());
        rkv(&["dbsize", url]).stdout("300\n");
        rkv(&["tree", url]).success().stdout(contains("300"));
        assert_eq!(stdout(&rkv(&["ls", url]).success()).lines().count(), 300);
        assert_eq!(stdout(&rkv(&["export", url]).success()).matches("\"key\"").count(), 300);
        rkv(&["purge", url, "{c}*"]).success().stdout("100\n");
        rkv(&["set", url, "{c}new", "1"]).success();
        rkv(&["flushall", url]).success();
        assert!(cluster.nodes.iter().all(|node| node.ask(&["dbsize"]) == "0"));
    }
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn keys_that_move_behind_a_scan_are_found() {
    // Which master is scanned first depends on its random id.
    let first_and_other = |found: &BTreeSet<String>| {
        let first = TAGS.iter().position(|tag| found.first().unwrap()[1..].starts_with(tag)).unwrap();
        (first, (first + 1) % 3)
    };
    let cluster = Cluster::redis();
    let names = fill(&cluster);
    let mut moved = None;
    let half_moved = scanned(&cluster, |found| {
        let (first, other) = first_and_other(found);
        let slot = cluster.slot_of(TAGS[other]);
        cluster.start_move(&slot, other, first);
        cluster.move_keys(&slot, other, first, 60);
        moved = Some((slot, other, first));
    });
    assert_eq!(half_moved, names);
    let (slot, from, to) = moved.unwrap();
    assert_eq!(scanned(&cluster, |_| cluster.finish_move(&slot, from, to)), names);
    cluster.move_slot(&slot, to, from);
    let wholly_moved = scanned(&cluster, |found| {
        let (first, other) = first_and_other(found);
        cluster.move_slot(&cluster.slot_of(TAGS[other]), other, first);
    });
    assert_eq!(wholly_moved, names);
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn a_walk_that_cannot_be_sure_is_exit_3() {
    let cluster = Cluster::redis();
    let (url, _) = (&cluster.url(), fill(&cluster));
    let page = stdout(&rkv(&["scan", url, "0", "count", "20"]).success());
    let cursor = page.lines().next().unwrap();
    rkv(&["scan", url, cursor]).success();
    cluster.start_move(&cluster.slot_of("b"), 0, 1);
    rkv(&["scan", url, cursor]).code(3).stderr(contains("start again"));

    // With slots going both ways, neither master can be walked before the other.
    cluster.start_move(&cluster.slot_of("c"), 1, 0);
    for args in [&["keys", url, "*"][..], &["purge", url, "*"], &["export", url]] {
        rkv(&[&["--timeout", "1"], args].concat())
            .code(3)
            .stdout("")
            .stderr(contains("did not stay in place"));
    }
    rkv(&["dbsize", url]).stdout("300\n");
}
