use crate::support::Sandbox;

fn delivered() -> Sandbox {
    let sandbox = Sandbox::new();
    let adds: String = (1..=4).map(|id| format!("xadd s {id} f {id}\n")).collect();
    sandbox.script(&[], adds + "xgroup create s g 0\nxreadgroup group g ann count 3 streams s >").success();
    sandbox
}

#[test]
fn acked_spares_what_is_pending_or_unread() {
    let sandbox = delivered();
    sandbox.reply("xack s g 2");
    assert_eq!(sandbox.reply("xtrim s maxlen 0 acked"), "1");
    assert_eq!(sandbox.reply("xdelex s acked ids 3 1 2 4"), "2\n-1\n2");
    assert_eq!(sandbox.reply("xackdel s g acked ids 2 1 4"), "1\n-1");
    sandbox.run_with(&["--csv"], "xrange s - +").stdout("id,field,value\r\n3-0,f,3\r\n4-0,f,4\r\n");
}

#[test]
fn a_deleted_entry_stays_pending_unless_delref() {
    let sandbox = delivered();
    sandbox.script(&[], "xdel s 1\nxtrim s minid 3 delref").success();
    sandbox
        .run_with(&["--json"], "xreadgroup group g ann streams s 0")
        .stdout("{\"s\":[[\"1-0\",null],[\"3-0\",[\"f\",\"3\"]]]}\n");
    sandbox.run_with(&["--json"], "xautoclaim s g bob 0 0 justid").stdout("[\"0-0\",[\"3-0\"],[\"1-0\"]]\n");
}

#[test]
fn released_entries_can_be_claimed_at_once() {
    let sandbox = delivered();
    assert_eq!(sandbox.reply("xnack s g silent ids 2 2 4"), "1");
    assert_eq!(sandbox.reply("xpending s g idle 3600000 - + 9"), "2-0\n\n-1\n0");
    assert_eq!(sandbox.reply("xclaim s g bob 3600000 1 2 justid"), "2-0");
}

#[test]
fn approximate_trimming_keeps_to_its_limit() {
    let sandbox = delivered();
    assert_eq!(sandbox.reply("xtrim s maxlen ~ 1 limit 2"), "2");
    assert_eq!(sandbox.reply("xtrim s maxlen ~ 1 limit 0"), "1");
}

#[test]
fn a_copy_has_groups_of_its_own() {
    let sandbox = delivered();
    sandbox.script(&[], "copy s t\nxgroup destroy s g\nxgroup create s g 0").success();
    sandbox.run_with(&["--json"], "xpending s g").stdout("[0,null,null,null]\n");
    sandbox.run_with(&["--json"], "xpending t g").stdout("[3,\"1-0\",\"3-0\",[[\"ann\",\"3\"]]]\n");
}
