//! From one file to another.

use predicates::str::contains;

use crate::sample::{self, LATER, assert_same_data, assert_same_lines, export, fill, holding, rdb_file};
use crate::support::{DB, Sandbox, scale, stdout};

#[test]
fn every_type_survives_json_lines() {
    let sandbox = holding(&sample::everything());
    sandbox.shell("rkv export db.redb | rkv import copy").success().stdout("").stderr("");
    assert_same_lines(&export(&sandbox, "copy"), &export(&sandbox, DB));
    assert_same_data(&sandbox, "copy", DB);
    sandbox.rkv(&["check", "copy"]).assert().success();
    sandbox.shell("rkv -n 3 get copy text; rkv pexpiretime copy timed").stdout(format!("three\n{LATER}\n"));
    sandbox.shell("rkv bf.mexists copy bloom i0 i399 absent").stdout("1\n1\n0\n");
}

#[test]
fn every_type_but_filters_survives_rdb() {
    let sandbox = holding(&sample::for_redis());
    sandbox.shell("rkv export db.redb --rdb > dump.rdb; rkv import copy dump.rdb").success().stderr("");
    assert_same_lines(&export(&sandbox, "copy"), &export(&sandbox, DB));
    sandbox.rkv(&["check", "copy"]).assert().success();
}

/// Escaped as text, the longest entries would make a line that import refuses.
#[test]
fn a_huge_stream_entry_does_not_swell_in_an_export() {
    let (sandbox, value) = (Sandbox::new(), "\u{1}".repeat(33 << 20));
    let words = ["xadd", "s", "1-1", "a", &value, "b", &value];
    let request = words.map(|word| format!("${}\r\n{word}\r\n", word.len())).concat();
    sandbox.script(&[], format!("*7\r\n{request}")).success();
    sandbox.shell("rkv export db.redb > saved && rkv import copy saved").success();
    assert!(sandbox.path("saved").metadata().unwrap().len() < 100 << 20);
    sandbox.shell("cmp <(rkv xrange db.redb s - +) <(rkv xrange copy s - +)").success();
}

#[test]
fn small_collections_keep_their_order() {
    let sandbox = holding(&(sample::field_deadlines() + "hset h b 1 a 2\nsadd s b a"));
    let look = |file| {
        stdout(
            &sandbox.shell(&format!("rkv script {file} -c 'hkeys timed:small' -c 'hkeys h' -c 'smembers s'")),
        )
    };
    sandbox.shell("rkv export db.redb | rkv import a; rkv export db.redb --rdb | rkv import b").success();
    assert_eq!([look("a"), look("b")], [look(DB), look(DB)]);
}

#[test]
fn the_format_is_as_documented() {
    let manual = include_str!("../../docs/import-export.md");
    let example = manual.split("```json\n").nth(1).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::new();
    sandbox.rkv(&["import", DB]).write_stdin(example).assert().success();
    assert_same_lines(&export(&sandbox, DB), example);
    assert_eq!(sandbox.reply("hget user:1 name"), "Li");
}

#[test]
fn one_insertion_changes_few_lines_of_a_large_collection() {
    let members: String = (0..5000).map(|at| format!(" m{at}")).collect();
    let sandbox = holding(&format!("sadd s{members}"));
    let before = export(&sandbox, DB);
    sandbox.run("sadd s m1000x").success();
    let changed = export(&sandbox, DB).lines().filter(|line| !before.contains(line)).count();
    assert!(before.lines().count() > 30 && (1..=4).contains(&changed), "{changed} lines changed");
}

#[test]
fn a_sparse_bitmap_stays_small() {
    let last_bit = scale(100_000_000, u32::MAX);
    let sandbox = holding(&format!("setbit b {last_bit} 1"));
    assert!(export(&sandbox, DB).len() < 100_000);
    sandbox
        .shell(&format!(
            "rkv export db.redb | rkv import copy; rkv bitcount copy b; rkv getbit copy b {last_bit}"
        ))
        .stdout("1\n1\n");
}

#[test]
fn a_pattern_or_a_database_selects_keys() {
    let sandbox = holding("mset user:1 a user:2 b other c\nselect 2\nset user:3 d");
    let keys =
        |options: &str| {
            stdout(&sandbox.shell(&format!(
                r#"rkv export db.redb {options} | grep -o 'db":[^}}]*key":"[^"]*' | tr -d '"'"#
            )))
        };
    assert_eq!(keys("--match 'user:[13]'"), "db:0,key:user:1\ndb:2,key:user:3\n");
    assert_eq!(keys("-n 2"), "db:2,key:user:3\n");
    sandbox.shell("rkv export db.redb -n 2 | rkv import -n 5 copy; rkv -n 5 get copy user:3").stdout("d\n");
    sandbox.shell("rkv export db.redb | rkv import -n 5 both").code(2).stderr(contains("databases 0 and 2"));
}

#[test]
fn keys_that_exist_need_replace() {
    let sandbox = holding("set a new\nrpush b new");
    fill(&sandbox, "copy", "sadd b old\nexpire b 1000\nset c kept");
    let before = export(&sandbox, "copy");
    sandbox
        .shell("rkv export db.redb | rkv import copy")
        .code(2)
        .stderr(contains("line 3: key \"b\" already exists; --replace"));
    assert_eq!(export(&sandbox, "copy"), before);
    sandbox.shell("rkv export db.redb | rkv import copy --replace").success();
    sandbox.shell("rkv mget copy a c; rkv lrange copy b 0 -1; rkv ttl copy b").stdout("new\nkept\nnew\n-1\n");
}

#[test]
fn keys_may_come_in_any_order() {
    let sandbox = holding(&sample::everything());
    let sorted = export(&sandbox, DB);
    let mut keys: Vec<String> = vec![String::new()];
    for line in sorted.split_inclusive('\n') {
        *keys.last_mut().unwrap() += line;
        keys.extend((!line.ends_with("\"more\":true}\n")).then(String::new));
    }
    let closing = keys.len() - 2;
    fastrand::Rng::with_seed(3).shuffle(&mut keys[1..closing]);
    let import =
        |options: &[&str]| sandbox.rkv(&["import", "copy"]).args(options).write_stdin(keys.concat()).assert();
    fill(&sandbox, "copy", "rpush text old");
    import(&[]).code(2).stderr(contains("key \"text\" already exists"));
    import(&["--replace"]).success();
    assert_same_lines(&export(&sandbox, "copy"), &sorted);
    sandbox.rkv(&["check", "copy"]).assert().success();
}

#[test]
fn a_file_can_be_piped_into_itself() {
    let sandbox = holding(&sample::basic());
    let before = export(&sandbox, DB);
    sandbox.shell("rkv export db.redb | rkv import db.redb --replace --timeout 5").success();
    assert_same_lines(&export(&sandbox, DB), &before);
    sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn what_has_expired_is_left_out_and_replaces_nothing() {
    let sandbox = holding("mset gone mine faded mine");
    let long = "x".repeat(1000);
    let input = format!(
        r#"{{"format":"rkv","version":1}}
{{"key":"gone","type":"list","expires":1000,"elements":["{long}"]}}
{{"key":"h","type":"hash","fields":[["old","1",1000],["new","2"]]}}
{{"key":"faded","type":"hash","fields":[["old","1",1000]]}}
{{"end":true}}"#
    );
    sandbox.rkv(&["import", DB, "--replace"]).write_stdin(input).assert().success();
    sandbox
        .shell("rkv keys db.redb '*'; rkv get db.redb gone; rkv hkeys db.redb h")
        .stdout("faded\ngone\nh\nmine\nnew\n");
    sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn text_is_read_however_it_was_saved() {
    let sandbox = holding("set k \"é\\r\\n\"\nzadd z 1.5 m");
    let clean = export(&sandbox, DB);
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\n{}", clean.replace('\n', "\n \n")),
        clean.trim_end().into(),
        clean.replace("\"1.5\"", "1.5"),
    ];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let other = Sandbox::new();
        other.rkv(&["import", DB, "-"]).write_stdin(saved).assert().success();
        assert_eq!(export(&other, DB), clean);
    }
}

#[test]
fn a_missing_file_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.rkv(&["export", DB]).assert().code(3).stdout("").stderr(contains(DB));
    sandbox.rkv(&["import", DB, "absent.jsonl"]).assert().code(2).stderr(contains("absent.jsonl"));
    assert!(sandbox.files().is_empty());
}

#[test]
fn another_output_format_is_refused() {
    holding("set a 1").rkv(&["export", DB, "--csv"]).assert().code(2).stdout("");
}

#[test]
fn rdb_refuses_a_filter_by_name() {
    let sandbox = holding("bf.add seen a\nset k v");
    sandbox.shell("rkv export db.redb --rdb").code(2).stdout("").stderr(contains("key \"seen\""));
    let skipping =
        sandbox.shell("rkv export db.redb --rdb --skip-unsupported | rkv import copy; rkv keys copy '*'");
    skipping.success().stdout("k\n").stderr(contains("skipped key \"seen\""));
}

#[test]
fn rdb_data_that_rkv_cannot_hold_is_refused_by_name() {
    let cases: [(&[u8], _); 5] = [
        (
            b"\x07\x01m\x81\xbd\xe7\x2d\xa2\xbb\x1e\xb4\x00\x02\x07\x05\x01a\x03abcd\x00",
            "key \"m\": rkv cannot hold the module type vectorset",
        ),
        (b"\x1c\x01a\x01\x00\x05\x03\x01x", "key \"a\": rkv cannot hold an array"),
        (b"\xfe\x10\x00\x01k\x01v\xfe\x00", "key \"k\" in database 16"),
        (b"\xf5\x10#!lua name=lib\nx", "function library \"#!lua name=lib\""),
        (b"\xf3\x01abcd\x02\x07\x00", "a module's data about key \"k\""),
    ];
    for (records, complaint) in cases {
        let (sandbox, file) = (Sandbox::new(), rdb_file(&[records, b"\x00\x01k\x01v"].concat()));
        sandbox.rkv(&["import", DB]).write_stdin(&*file).assert().code(2).stderr(contains(complaint));
        assert!(sandbox.files().is_empty());
        sandbox
            .rkv(&["import", DB, "--skip-unsupported"])
            .write_stdin(file)
            .assert()
            .success()
            .stderr(contains(complaint));
        assert_eq!(sandbox.reply("keys *"), "k");
    }
}

#[test]
fn encodings_older_than_any_test_server_are_read() {
    let records: [&[u8]; 4] = [
        b"\xfd\x00\x28\x6b\xee\x00\x01k\x01v",
        b"\x03\x01z\x02\x01a\x031.5\x01b\xfe",
        b"\x09\x01h\x09\x01\x01f\x01\x02vxx\xff",
        b"\x0a\x01l\x10\x10\x00\x00\x00\x0d\x00\x00\x00\x02\x00\x00\x01a\x03\xf8\xff",
    ];
    let sandbox = Sandbox::new();
    sandbox
        .rkv(&["import", DB])
        .write_stdin([b"REDIS0003", &records.concat()[..], b"\xff"].concat())
        .assert()
        .success()
        .stderr(contains("without a checksum"));
    let seen = sandbox.script(&[], "expiretime k\nzrange z 0 -1 withscores\nhgetall h\nlrange l 0 -1");
    seen.stdout("4000000000\na\n1.5\nb\ninf\nf\nv\na\n7\n");
}

#[test]
fn salvage_writes_what_is_sound_and_names_the_rest() {
    let items: String = (0..300).map(|at| format!(" element-{at}")).collect();
    let sandbox = holding(&format!("set a 1\nrpush broken{items} needle-in-the-list\nset z 2"));
    let mut file = std::fs::read(sandbox.path(DB)).unwrap();
    let places: Vec<_> = memchr::memmem::find_iter(&file, "needle-in-the-list").collect();
    places.into_iter().for_each(|at| file[at] ^= 1);
    std::fs::write(sandbox.path(DB), file).unwrap();
    sandbox.rkv(&["export", DB]).assert().code(3).stdout("").stderr(contains("--salvage"));
    for options in ["", "--rdb"] {
        let line =
            format!("rkv export db.redb --salvage {options} | rkv import copy --replace; rkv keys copy '*'");
        sandbox.shell(&line).success().stdout("a\nz\n").stderr(contains("lost: database 0, key \"broken\""));
    }
}
