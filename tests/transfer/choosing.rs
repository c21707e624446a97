//! The options that choose what is imported, with each kind of input.

use predicates::str::contains;

use crate::append_only::logged;
use crate::sample::{LATER, fill, holding, rdb_file};
use crate::support::server::Server;
use crate::support::{DB, Sandbox};

const INPUTS: [&str; 3] = ["in.jsonl", "in.rdb", "in.aof"];

/// A sandbox with the same keys in each of [`INPUTS`], and no database.
fn with_inputs() -> Sandbox {
    let script = format!(
        "set user:1 new\nhset user:2 a 1 b 2\nhpexpireat user:2 {LATER} fields 1 a\nset other x pxat {LATER}\n\
         select 3\nset user:3 three"
    );
    let sandbox = holding(&script);
    sandbox.shell("rkv export db.redb > in.jsonl; rkv export db.redb --rdb > in.rdb; rm db.redb").success();
    std::fs::write(sandbox.path("in.aof"), logged(&script)).unwrap();
    sandbox
}

fn assert_choices(sandbox: &Sandbox, target: &str) {
    for input in INPUTS {
        let import = |options: &str, then: &str| {
            fill(sandbox, target, "flushall\nset user:1 mine");
            sandbox.shell(&format!("T={target}; rkv -q import $T {input} {options}; {then}"))
        };
        import("--match 'user:[23]'", "rkv keys $T '*'; rkv -n 3 keys $T '*'")
            .stdout("user:1\nuser:2\nuser:3\n")
            .stderr("rkv: imported 2 keys, and left out 2: 2 did not match\n");
        import("--from-db 3", "rkv dbsize $T; rkv -n 3 get $T user:3").stdout("1\nthree\n");
        import("--from-db 3 -n 5", "rkv -n 5 get $T user:3")
            .stdout("three\n")
            .stderr("rkv: imported 1 key, and left out 3: 3 belonged to another database\n");
        import("-n 5", "").code(2).stderr(contains("--from-db"));
        import("--match 'user:*'", "").code(2).stderr(contains("--skip-existing"));
        import("--skip-existing", "rkv get $T user:1; rkv pexpiretime $T other")
            .stdout(format!("mine\n{LATER}\n"))
            .stderr("rkv: imported 3 keys, and left out 1: 1 existed already\n");
        import("--skip-existing --replace", "").code(2);
        import("--replace --no-expiry", "rkv ttl $T other; rkv httl $T user:2 fields 1 a")
            .stdout("-1\n-1\n")
            .stderr("");
    }
}

#[test]
fn choices_for_a_file() {
    assert_choices(&with_inputs(), DB);
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn choices_for_a_server() {
    let server = Server::redis();
    assert_choices(&with_inputs(), &server.url());
}

#[test]
fn keys_that_have_expired_are_counted_or_brought_back() {
    let input = r#"{"format":"rkv","version":1}
{"key":"a","type":"string","expires":1000,"value":"v"}
{"key":"h","type":"hash","fields":[["old","1",1000]]}
{"end":true}"#;
    let sandbox = Sandbox::new();
    let import = |options: &[&str]| sandbox.rkv(&["import", DB]).args(options).write_stdin(input).assert();
    import(&[]).success().stderr("rkv: imported 0 keys, and left out 2: 2 had expired\n");
    import(&["--no-expiry"]).success().stderr("");
    assert_eq!([sandbox.reply("get a"), sandbox.reply("hget h old")], ["v", "1"]);
}

#[test]
fn a_large_value_that_is_skipped_out_of_order_leaves_nothing_behind() {
    let sandbox = holding("set a mine");
    let members: Vec<_> = (0..2000).map(|at| format!("m{at}")).collect();
    let input = format!(
        r#"{{"format":"rkv","version":1}}
{{"key":"z","type":"string","value":"v"}}
{{"key":"a","type":"set","members":{members:?}}}
{{"end":true}}"#
    );
    let import = sandbox.rkv(&["import", DB, "--skip-existing"]).write_stdin(input).assert();
    import.success().stderr(contains("imported 1 key, and left out 1"));
    sandbox.shell("rkv -q check db.redb; rkv keys db.redb '*'; rkv get db.redb a").stdout("a\nz\nmine\n");
}

#[test]
fn what_rkv_cannot_hold_matters_only_if_it_is_wanted() {
    let input = rdb_file(b"\x00\x01a\x01v\xfe\x14\x00\x01b\x01v");
    let import =
        |options: &[&str]| Sandbox::new().rkv(&["import", DB]).args(options).write_stdin(&input[..]).assert();
    import(&[]).code(2).stderr(contains("key \"b\" in database 20"));
    import(&["--match", "a"]).success().stderr(contains("1 did not match"));
    import(&["--from-db", "0"]).success().stderr(contains("1 belonged to another database"));
    import(&["--skip-unsupported"]).success().stderr(contains("left out 1: 1 could not be held"));
}
