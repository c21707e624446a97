use predicates::str::contains;

use crate::support::{DB, Sandbox, stdout};
use crate::{everywhere, on};

everywhere!(it_searches_every_type, options_and_statuses_are_as_in_grep);

fn it_searches_every_type(db: &str) {
    let script = r#"
        kv -q script <<'END'
        set string "no\r\na hit\r\nhit\tagain"
        rpush list no hit
        sadd set no hit
        zadd zset 5 hit 1 no
        hset hash hit no field "no\nhit"
        xadd stream 1-1 hit no field hit
        set hit no
        select 1
        set elsewhere hit
END
        kv grep hit; kv grep 'hit$' 'str*g'; kv -n 1 grep hit"#;
    let rows = "hash|field|hit\nlist|1|hit\nset||hit\nstream|1-1 field|hit\nstring|2|a hit\n\
        string|3|\"hit\\tagain\"\nzset|1|hit\nstring|2|a hit\nelsewhere|1|hit\n";
    on(db, script).stdout(rows.replace('|', "\t")).stderr("");
}

fn options_and_statuses_are_as_in_grep(db: &str) {
    let script = r#"
        kv -q mset a Élan b 'x.y(' c -z empty '' binary $'\xff\xfeok'; kv -q rpush list élan ÉLAN
        kv grep -il élan; kv grep -lF '.y('; kv grep -l -- -z; kv grep -l '^$'; kv grep -l $'ok\nz'
        kv grep -l '(?-u:\xff)'
        status kv -q grep lan; status kv grep absent; status kv grep lan 'z*'; status kv grep '('"#;
    on(db, script)
        .stdout("a\nlist\nb\nc\nempty\nbinary\nc\nbinary\n0\n1\n1\n2\n")
        .stderr(contains("unclosed group"));
}

#[test]
fn every_format_gives_the_same_rows() {
    let sandbox = Sandbox::new();
    sandbox.script(&[], "rpush list =hit\nsadd set hit\nbf.add filter hit\n").success();
    for (format, expected) in [
        ("--json", r#"[{"key":"list","place":0,"text":"=hit"},{"key":"set","place":null,"text":"hit"}]"#),
        ("--csv", "key,place,text\r\nlist,0,'=hit\r\nset,,hit"),
        ("--tsv", "list\t0\t=hit\nset\t\thit"),
        ("--raw", "list\n0\n=hit\nset\n\nhit"),
        ("-0", "list\x000\0=hit\0set\0\0hit\0"),
    ] {
        assert_eq!(stdout(&sandbox.run_with(&[format], "grep hit").success()).trim_end(), expected);
    }
    sandbox.run_with(&["--table"], "grep hit").stdout(contains("│ list ┆ 0     ┆ =hit │"));
    sandbox.run_with(&["--json"], "grep -l hit").stdout("[\"list\",\"set\"]\n");
    sandbox.run_with(&["--json"], "grep absent").code(1).stdout("[]\n");
}

#[test]
fn a_small_hash_is_searched_by_its_values_whatever_is_stored_beside_them() {
    // The 48 bytes of the second name are stored as the digit 0, right after the first value.
    let script = r#"
        kv -q hset h first 12345 "$(printf '%048d' 0)" word; kv -q hexpire h 600 fields 1 first
        for regex in 12345 '\b12345\b' '^12345$' '(?-u:5\b)'; do kv grep "$regex"; done
        status kv grep first; status kv grep 123450"#;
    on(DB, script).stdout("h\tfirst\t12345\n".repeat(4) + "1\n1\n");
}

#[test]
fn a_missing_file_is_not_taken_for_no_match() {
    Sandbox::new().rkv(&["grep", "word", DB]).assert().code(3).stderr(contains("word"));
}

#[test]
fn a_long_string_gives_the_lines_that_grep_finds_in_a_file() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(16));
    for ending in ["", "\n"] {
        let line = |_| {
            let len = if rng.u8(..50) == 0 { rng.usize(..40_000) } else { rng.usize(..20) };
            (0..len).map(|_| rng.char('a'..='c')).collect::<String>()
        };
        let text = (0..3000).map(line).collect::<Vec<_>>().join("\n") + "\nab" + ending;
        std::fs::write(sandbox.path("text"), text).unwrap();
        let script = r#"
            rkv -q -x set db.redb k < text
            for regex in '' '^$' '^a.*b$' 'abcabc' '^[ab]+$' 'aaaaaaaaaaa' '\bcab\b' 'a[^abc]b|cccccccccc'; do
                cmp <(rkv grep db.redb "$regex" | cut -f2- | tr '\t' :) <(grep -En "$regex" text)
            done"#;
        sandbox.shell(script).success();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_a_value_or_with_the_matches() {
    let script = r#"
        { yes "$(printf '%0999d' 7)" || true; } | head -n 100000 | kv -q -x set k
        (ulimit -d 60000; kv grep 7 | wc -l)"#;
    on(DB, script).stdout("100000\n");
}
