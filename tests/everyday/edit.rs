use predicates::str::contains;

use crate::support::{DB, Sandbox};
use crate::tmux::Terminal;
use crate::{everywhere, on};

everywhere!(
    it_stores_what_was_saved_and_keeps_the_deadline,
    text_that_is_not_stored_is_kept,
    a_signal_stops_the_editor_and_keeps_the_text,
);

fn it_stores_what_was_saved_and_keeps_the_deadline(db: &str) {
    let script = r#"
        kv -q set k one exat 4000000000
        VISUAL='echo two >>' EDITOR=false kv edit k; kv --json get k; kv expiretime k
        EDITOR='f() { echo new > "$1.swap"; mv "$1.swap" "$1"; }; f' kv edit fresh; kv --json get fresh
        EDITOR='echo two >>' kv --exact edit fresh; kv --json get fresh
        EDITOR=true kv edit absent; status kv -q exists absent
        ls tmp"#;
    on(db, script).stdout("\"one\\ntwo\"\n4000000000\n\"new\"\n\"newtwo\\n\"\n1\n").stderr("");
}

fn text_that_is_not_stored_is_kept(db: &str) {
    let script = r#"
        try() { EDITOR=$1 status kv edit k 2>said; cat said >&2; cat "$(sed -n 's/.*is kept in //p' said)"; }
        kv -q set k old
        try 'rkv -q set "$db" k theirs; echo mine >'
        try 'f() { echo unsure > "$1"; return 3; }; f'
        try ': >'
        kv get k
        try 'rkv -q del "$db" k; rkv -q rpush "$db" k a; echo late >'"#;
    on(db, script)
        .stdout("75\nmine\n3\nunsure\n2\ntheirs\n2\nlate\n")
        .stderr(contains("k changed while you edited"));
}

fn a_signal_stops_the_editor_and_keeps_the_text(db: &str) {
    let script = r#"
        kv -q set k old
        EDITOR='f() { echo typed > "$1"; sh -c "touch up; exec sleep 600"; }; f' rkv edit "$db" k &
        await test -e up; kill $!; status wait $!
        kv get k; cat tmp/*/k
        EDITOR='f() { echo unsaved > "$1.swap"; return 1; }; f' status kv edit k; cat tmp/*/k.swap"#;
    on(db, script).stdout("143\nold\ntyped\n1\nunsaved\n").stderr(contains("your text is kept in"));
}

#[test]
fn a_file_that_has_gone_is_not_said_to_be_kept() {
    let script = r#"
        kv -q set k old
        EDITOR=rm status kv edit k 2>said; status grep kept said; ls tmp
        EDITOR='f() { mv "$1" "$1~"; }; f' status kv edit k 2>said; ls "$(sed -n 's/.*is kept in //p' said)""#;
    on(DB, script).stdout("2\n1\n2\nk~\n");
}

#[test]
fn the_file_is_private_and_a_key_is_never_a_path_or_code() {
    let script = r#"
        umask 0
        EDITOR='f() { ls -ld "${1%/*}" "$1" | cut -c-10; echo "${1##*/}"; }; f' kv edit '../$(touch x) a.yaml'
        EDITOR=false status kv edit ..
        status kv edit k
        ls . tmp"#;
    on(DB, script)
        .stdout("drwx------\n-rw-------\ntouch-x--a.yaml\n1\n2\n.:\ntmp\n\ntmp:\n")
        .stderr(contains("EDITOR is not set"));
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn an_editor_has_the_terminal_and_may_outlive_ctrl_c() {
    let sandbox = Sandbox::new();
    let editor = r#"trap 'echo caught' INT; echo ready; until read -r line; do :; done; echo "$line" > "$1""#;
    std::fs::write(sandbox.path("editor"), editor).unwrap();
    let terminal = Terminal::open(&sandbox, 80, "trap : INT; VISUAL='sh editor' rkv edit db.redb k");
    terminal.wait_for("ready");
    terminal.press("\x03");
    terminal.wait_for("caught");
    terminal.press("typed\r");
    terminal.wait_for("ended with 0");
    assert_eq!(sandbox.reply("get k"), "typed");
}
