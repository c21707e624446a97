//! Many processes on one file.

use std::collections::BTreeSet;

use crate::support::{DB, Sandbox, scale, stdout};

#[test]
fn parallel_increments_of_a_new_file_all_count() {
    let (sandbox, count) = (Sandbox::new(), scale(300, 2000));
    let run =
        sandbox.shell(&format!("seq {count} | xargs -P32 -I{{}} rkv incr new.redb n")).success().stderr("");
    let numbers: BTreeSet<u32> = stdout(&run).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(numbers, (1..=count).collect());
    assert_eq!(sandbox.files(), ["new.redb"]);
}

#[test]
fn a_loop_over_keys_can_delete_them_without_the_file_ballooning() {
    // Long names overflow the pipe even in the short run, so the reader is still there.
    let (sandbox, count) = (Sandbox::new(), scale(400, 20_000));
    sandbox.script(&["-q"], (0..count).map(|n| format!("set {n:0400} v\n")).collect::<String>()).success();
    let size = || sandbox.path(DB).metadata().unwrap().len();
    let before = size();
    sandbox.shell(r#"rkv keys db.redb '*' | while read k; do rkv -q del db.redb "$k"; done"#).success();
    assert_eq!(sandbox.reply("dbsize"), "0");
    assert!(size() <= 2 * before, "{before} became {}", size());
}

#[test]
fn a_loop_that_writes_can_feed_a_script_on_the_same_file() {
    let sandbox = Sandbox::new();
    let line = r#"for i in $(seq 20); do echo "rpush l $(rkv --timeout 5 incr db.redb n)"; done | rkv -q script db.redb"#;
    sandbox.shell(line).success().stderr("");
    assert_eq!(sandbox.reply("lindex l -1"), "20");
}
