use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::support::{DB, Sandbox, stdout};
use crate::tmux::Terminal;

pub const SAMPLE: &str = r#"
set greeting "你好\nworld\x1b[2J"
hset user:1 name Li city 北京
rpush queue a b c d e f g h i j k l
sadd tags 1 2
zadd board 1.5 ana 2 li
set "tab\tbed" "\xff"
"#;

pub const SAMPLE_LISTED: &str = "\
board\tzset\t2\t\tana=1.5, li=2
greeting\tstring\t16\t\t你好\\nworld\\x1b[2J
queue\tlist\t12\t\ta, b, c, d, e, f, g, h, i, j, …
\"tab\\tbed\"\tstring\t1\t\t\\xff
tags\tset\t2\t\t1, 2
user:1\thash\t2\t\tname=Li, city=北京
";

pub fn sample() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.script(&[], SAMPLE).success();
    sandbox
}

fn records(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&stdout(&sandbox.rkv(&["ls", DB, "--json"]).assert().success())).unwrap()
}

#[test]
fn a_pipe_gets_one_line_a_key() {
    sample().rkv(&["ls", DB]).assert().success().stdout(SAMPLE_LISTED);
}

#[test]
fn every_format_is_served() {
    let sandbox = sample();
    let ls = |format| sandbox.rkv(&["ls", DB, "user:*", format]).assert().success();
    ls("--json").stdout(
        "[{\"key\":\"user:1\",\"type\":\"hash\",\"length\":2,\"ttl\":null,\"preview\":\"name=Li, city=北京\"}]\n",
    );
    ls("--csv").stdout("key,type,length,ttl,preview\r\nuser:1,hash,2,,\"name=Li, city=北京\"\r\n");
    ls("-q").stdout("");
    for format in ["--raw", "--exact", "-0", "--no-raw", "--table", "--resp"] {
        let printed = stdout(&ls(format));
        assert!(printed.contains("user:1") && printed.contains("name=Li, city=北京"), "{format}: {printed}");
    }
}

#[test]
fn time_left_is_seconds_for_programs_and_units_for_people() {
    let sandbox = Sandbox::new();
    sandbox.script(&[], "set later 1 ex 9000\nset gone 1 px 1").success();
    std::thread::sleep(std::time::Duration::from_millis(5));
    let listed = records(&sandbox);
    assert_eq!(listed.as_array().unwrap().len(), 1);
    assert!((8400..=9000).contains(&listed[0]["ttl"].as_i64().unwrap()));
    assert!(stdout(&sandbox.rkv(&["ls", DB, "--table"]).assert()).contains(" 2h"));
}

#[test]
fn large_values_get_short_previews() {
    let sandbox = Sandbox::new();
    let fields: String = (0..600).map(|n| format!(" f{n:03} v")).collect();
    sandbox.script(&[], format!("hset big{fields}\nset long {}", "字".repeat(50_000))).success();
    let listed = records(&sandbox);
    assert_eq!((&listed[0]["length"], &listed[1]["length"]), (&json!(600), &json!(150_000)));
    assert!(listed[0]["preview"].as_str().unwrap().starts_with("f000=v, f001=v"));
    assert_eq!(listed[1]["preview"], "字".repeat(29) + "…");
}

#[test]
fn other_databases_and_missing_files_are_empty() {
    sample().rkv(&["ls", DB, "-n", "1"]).assert().success().stdout("");
    let sandbox = Sandbox::new();
    assert_eq!(records(&sandbox), json!([]));
    assert!(sandbox.files().is_empty());
}

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn tables_and_trees_fit_the_terminal() {
    let sandbox = sample();
    let long = "很长的文字 ".repeat(20);
    sandbox.script(&[], format!("hset 'user:{long}' 简介 \"第一行\\n{long}\"")).success();
    for (columns, colour) in [(40, "NO_COLOR=1"), (72, "NO_COLOR=")] {
        let line =
            format!("export {colour}; rkv ls db.redb; rkv hgetall db.redb 'user:{long}'; rkv tree db.redb");
        let own_folder = Sandbox::new();
        std::fs::copy(sandbox.path(DB), own_folder.path(DB)).unwrap();
        let terminal = Terminal::open(&own_folder, columns, &line);
        let screen = terminal.wait_for("ended with 0");
        let (tables, tree) = screen.split_once("7 keys\n").unwrap();
        // A line that was too long would have wrapped, and lost its right border.
        assert!(tables.lines().all(|line| line.ends_with(['│', '┐', '╡', '┘'])), "{screen}");
        assert!(tables.lines().all(|line| line.width() <= columns.into()), "{screen}");
        assert_eq!(tables.contains("preview"), columns == 72, "{screen}");
        assert_eq!(tree.lines().count(), 9, "{screen}");
        assert_eq!(terminal.has_styles(), columns == 72);
    }
}

#[test]
fn a_table_keeps_all_of_a_very_long_word() {
    let sandbox = Sandbox::new();
    sandbox.script(&[], format!("hset blob data {}", "字".repeat(100_000))).success();
    let table = stdout(&sandbox.run_with(&["--table"], "hgetall blob").success());
    assert_eq!(table.matches('字').count(), 100_000);
    assert!(table.lines().all(|line| line.width() < 5000));
}
