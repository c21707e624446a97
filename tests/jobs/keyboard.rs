//! Ctrl-C, Ctrl-Z and the progress bar, in an interactive shell on a real terminal.

use crate::support::Sandbox;
use crate::support::server::wait_until;
use crate::tmux::Terminal;

fn shell(sandbox: &Sandbox) -> Terminal<'_> {
    let terminal = Terminal::open(sandbox, 100, "PS1='ready>' env --default-signal bash --norc");
    terminal.wait_at("ready>");
    terminal
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn ctrl_c_ends_the_run_and_the_loop_around_it() {
    let sandbox = Sandbox::new();
    let job = "trap 'echo once >> traps; exit 0' INT; sleep 600 & echo $! > pid; echo started; while :; do sleep 0.02; done";
    std::fs::write(sandbox.path("job"), job).unwrap();
    sandbox.reply("enqueue q item");
    let terminal = shell(&sandbox);
    for command in ["lock db.redb l", "cache db.redb k --ttl 1h", "work db.redb q"] {
        terminal.clear("ready>");
        terminal.press(&format!("for _ in 1 2; do rkv {command} -- sh job; done\r"));
        terminal.wait_for("started");
        terminal.press("\x03");
        terminal.wait_at("ready>");
        terminal.press("echo status $?\r");
        terminal.wait_for("status 130");
        sandbox.shell("[ ! -e /proc/$(cat pid) ]; cat traps; rm traps").success().stdout("once\n");
        assert_eq!(sandbox.reply("keys *"), "q");
    }
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn ctrl_z_keeps_the_lock_and_the_program_keeps_the_terminal() {
    let sandbox = Sandbox::new();
    let terminal = shell(&sandbox);
    terminal.press("rkv lock db.redb l --ttl 0.2 -- sh -c 'echo $((6 * 7)); read line; echo got $line'\r");
    terminal.wait_for("42");
    terminal.press("\x1a");
    terminal.wait_for("Stopped");
    wait_until("the key lapses", || sandbox.run("exists l").try_success().is_err());
    sandbox.run("lock l --wait 0 -- true").code(75);
    terminal.clear("ready>");
    terminal.press("fg; echo status $?\r");
    terminal.wait_for("read line");
    terminal.press("typed\r");
    assert!(terminal.wait_for("status 0").contains("got typed"));
    sandbox.run("lock l --wait 0 -- true").success();
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn a_program_that_handles_ctrl_c_itself_carries_on() {
    let sandbox = Sandbox::new();
    let terminal = shell(&sandbox);
    std::fs::write(sandbox.path("job"), "trap '' INT; echo started; read line; echo got $line").unwrap();
    terminal.press("rkv lock db.redb l --grace 0 -- sh job\r");
    terminal.wait_for("started");
    terminal.press("\x03");
    sandbox.run("lock l --wait 0.3 -- true").code(75);
    terminal.press("typed\r");
    terminal.wait_for("got typed");
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn draining_shows_a_bar_and_clears_it() {
    let sandbox = Sandbox::new();
    sandbox.reply("enqueue q a b c last");
    let handler = "[ $RKV_ITEM != last ] || until [ -e end ]; do sleep 0.02; done; echo said $RKV_ITEM >&2";
    let terminal = Terminal::open(&sandbox, 80, &format!("rkv work db.redb q --drain -- sh -c '{handler}'"));
    terminal.wait_for("75%");
    std::fs::write(sandbox.path("end"), "").unwrap();
    let screen = terminal.wait_for("ended with");
    assert_eq!(
        Vec::from_iter(screen.lines().map(str::trim_end)),
        ["said a", "said b", "said c", "said last", "ended with 0"]
    );
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn the_bar_erases_no_unfinished_line() {
    let sandbox = Sandbox::new();
    sandbox.reply("enqueue q item");
    let job = "exec >&2; until [ -e go ]; do sleep 0.02; done; printf one; sleep 0.3; printf ' two'; exit 3";
    std::fs::write(sandbox.path("job"), job).unwrap();
    let terminal = Terminal::open(&sandbox, 80, "rkv work db.redb q --drain --retries 0 -- sh job");
    terminal.wait_for("0%");
    std::fs::write(sandbox.path("go"), "").unwrap();
    let screen = terminal.wait_for("ended with");
    assert_eq!(
        Vec::from_iter(screen.lines().map(str::trim_end).take(2)),
        ["one two", "rkv: the item \"item\" failed with status 3, and was moved to q:failed"]
    );
}
