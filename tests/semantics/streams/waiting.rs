use std::process::Stdio;
use std::time::Duration;

use crate::support::{DB, Sandbox, scale, stdout};

#[test]
fn xread_waits_for_what_comes_after_the_dollar() {
    let sandbox = Sandbox::new();
    sandbox.reply("xadd s * f old");
    let xread = ["xread", DB, "count", "1", "block", "60000", "streams", "missing", "s", "$", "$"];
    let mut reader = sandbox.process(&xread).stdout(Stdio::piped()).spawn().unwrap();
    while reader.try_wait().unwrap().is_none() {
        sandbox.reply("xadd s * f new");
        std::thread::sleep(Duration::from_millis(20));
    }
    let printed = String::from_utf8(reader.wait_with_output().unwrap().stdout).unwrap();
    assert!(printed.starts_with("s\n") && printed.ends_with("f\nnew\n"), "{printed}");
}

#[test]
fn a_wait_that_finds_nothing_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("xread block 20 streams s $").code(1).stdout("");
    assert!(sandbox.files().is_empty());
    sandbox.script(&[], "xgroup create s g $ mkstream\nxgroup createconsumer s g ann").success();
    let before = std::fs::read(sandbox.path(DB)).unwrap();
    sandbox.run("xreadgroup group g ann block 50 claim 0 streams s >").code(1).stdout("");
    assert!(before == std::fs::read(sandbox.path(DB)).unwrap());
}

#[test]
fn a_waiting_claim_gets_an_entry_that_becomes_idle() {
    let sandbox = Sandbox::new();
    sandbox.script(&[], "xadd s 1 f v\nxgroup create s g 0\nxreadgroup group g ann streams s >").success();
    assert!(
        sandbox.reply("xreadgroup group g bob block 60000 claim 300 streams s >").starts_with("s\n1-0\n")
    );
}

#[test]
fn a_group_delivers_each_item_exactly_once() {
    let (sandbox, each) = (Sandbox::new(), scale(40, 2500));
    let race = sandbox.shell(&format!(
        r#"rkv -q xgroup {DB} create s g 0 mkstream
        consume() {{
            while got=($(rkv xreadgroup {DB} group g $1 count 1 block 120000 streams s '>')); do
                rkv -q --test xack {DB} s g ${{got[1]}}
                [ ${{got[3]}} != end ] || break
                echo ${{got[3]}}
            done
        }}
        produce() {{ for item in $(seq $(($1 * {each})) $(($1 * {each} + {each} - 1))); do rkv -q xadd {DB} s '*' item $item; done; }}
        for name in a b c d e f g h; do consume $name & done
        (for producer in 0 1 2 3; do produce $producer & done; wait)
        for _ in a b c d e f g h; do rkv -q xadd {DB} s '*' item end; done
        wait"#
    ));
    let mut items: Vec<u32> = stdout(&race.success()).lines().map(|item| item.parse().unwrap()).collect();
    items.sort_unstable();
    assert_eq!(items, (0..4 * each).collect::<Vec<_>>());
    assert_eq!(sandbox.reply("xpending s g - + 1"), "");
}
