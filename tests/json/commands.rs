//! Each command's rules.

use predicates::str::contains;

use crate::holding;
use crate::support::{DB, Sandbox, stdout};

/// Each line is a command, ` => ` and its reply as `--json` shows it. `!` starts an error.
fn assert_replies(sandbox: &Sandbox, cases: &str) {
    let cases: Vec<_> = cases.trim().lines().map(|line| line.trim().split_once(" => ").unwrap()).collect();
    let script: String = cases.iter().map(|(command, _)| format!("{command}\n")).collect();
    let printed = stdout(&sandbox.script(&["--json", "--keep-going"], script));
    assert_eq!(printed.lines().count(), cases.len(), "{printed}");
    for ((command, expected), reply) in cases.iter().zip(printed.lines()) {
        let error = expected.strip_prefix('!').map(|error| format!(r#"{{"error":"{error}"}}"#));
        assert_eq!(reply, error.as_deref().unwrap_or(expected), "{command}");
    }
}

#[test]
fn setting_adds_only_members_of_objects_that_exist() {
    assert_replies(
        &Sandbox::new(),
        r#"
        json.set doc $.a 1 => !ERR new objects must be created at the root
        json.set doc $ {} xx => null
        json.set doc . '{"z":1,"list":[0]}' nx => "OK"
        json.set doc $ 1 nx => null
        json.set doc $.a 2 xx => null
        json.set doc $.a 2 nx => "OK"
        json.set doc a 3 nx => null
        json.set doc z 4 => "OK"
        json.set doc $.no.parent 1 => null
        json.set doc $.list[1] 1 => !ERR array index out of range
        json.set doc $..absent 1 => !Err wrong static path
        json.set doc $.a 1 sometimes => !ERR syntax error
        json.get doc => {"z":4,"list":[0],"a":2}
        json.mset doc .a 5 other $ nope => !expected ident at line 1 column 2
        json.mset doc .z 6 other $ [] => "OK"
        json.mget doc other absent $.z => [[6],[],null]
        json.mget doc other .a => [2,null]
        json.get doc .z .a => {".z":6,".a":2}
        json.get doc .z $.a => {".z":[6],"$.a":[2]}
        json.get doc .absent => !ERR Path does not exist
        "#,
    );
}

#[test]
fn merging_follows_rfc_7396() {
    assert_replies(
        &holding(r#"{"a":{"x":1,"y":2},"b":[1],"c":3}"#),
        r#"
        json.merge doc $ '{"a":{"x":null,"z":{"gone":null}},"b":{"k":1,"j":null},"c":null,"d":4}' => "OK"
        json.get doc => {"a":{"y":2,"z":{}},"b":{"k":1},"d":4}
        json.merge doc $.d null => "OK"
        json.merge doc $.new '{"kept":null}' => "OK"
        json.merge doc $.no.parent 1 => null
        json.get doc .d .new => {".d":null,".new":{"kept":null}}
        "#,
    );
}

#[test]
fn removing_keeps_the_order_of_what_is_left() {
    assert_replies(
        &holding(r#"{"a":1,"b":{"a":{"a":2}},"c":[1,2,3,4],"d":"text","e":0}"#),
        r#"
        json.del doc $..a => 2
        json.forget doc $.c[0,2,0] => 2
        json.get doc => {"b":{},"c":[2,4],"d":"text","e":0}
        json.clear doc $.* => 1
        json.get doc => {"b":{},"c":[],"d":"text","e":0}
        json.del doc $.* => 4
        exists doc => 0
        json.del doc => 0
        "#,
    );
}

#[test]
fn integers_keep_their_digits() {
    assert_replies(
        &holding(r#"{"big":9223372036854775806,"huge":18446744073709551615,"half":0.50,"s":"1"}"#),
        r#"
        json.numincrby doc .big 1 => 9223372036854775807
        json.numincrby doc .big 1 => !ERR numeric overflow
        json.numincrby doc $.* 1 => !ERR numeric overflow
        json.numincrby doc $.* -1 => [9223372036854775806,18446744073709551614,-0.5,null]
        json.nummultby doc .half -4 => 2.0
        json.numpowby doc .half 1e9 => !ERR result is not a number
        json.numpowby doc .half 3 => 8.0
        json.numincrby doc .s 1 => !ERR Path does not exist or does not contains a number
        json.type doc $.* => ["integer","integer","number","string"]
        json.resp doc $.* => [9223372036854775806,18446744073709551614,8,"1"]
        "#,
    );
}

#[test]
fn strings_booleans_and_objects() {
    assert_replies(
        &holding(r#"{"s":"é\n","on":true,"o":{"b":null,"a\"":[false]}}"#),
        r#"
        json.strappend doc .s '"\u0021"' => 4
        json.strappend doc .s 1 => !WRONGTYPE wrong type of path value - expected string
        json.strlen doc $.* => [4,null,null]
        json.get doc .s => "é\n!"
        json.toggle doc .on => false
        json.toggle doc $.* => [null,1,null]
        json.objkeys doc .o => ["b","a\""]
        json.objlen doc $.* => [null,null,2]
        json.resp doc .o => ["{","b",null,"a\"",["[","false"]]
        json.type doc .absent => null
        "#,
    );
}

#[test]
fn arrays() {
    assert_replies(
        &holding(r#"{"a":[1],"n":0}"#),
        r#"
        json.arrappend doc $.* 1.0 '{"x":1,"y":2}' => [3,null]
        json.arrinsert doc .a -1 '"s"' => 4
        json.arrinsert doc .a 5 0 => !ERR index out of bounds
        json.arrindex doc .a 1.0 => 1
        json.arrindex doc .a '{"y":2,"x":1}' => 3
        json.arrindex doc .a '"s"' 0 2 => -1
        json.arrpop doc .a 99 => {"x":1,"y":2}
        json.arrtrim doc .a 1 -1 => 2
        json.arrpop doc $.* 0 => [1.0,null]
        json.arrtrim doc .a 1 1 => 0
        json.arrpop doc .a => null
        json.arrlen doc .n => !ERR Path does not exist or not an array
        json.set doc $ '{"a":[{"a":[1]}]}' => "OK"
        json.arrinsert doc $..a 0 0 => [2,2]
        json.get doc => {"a":[0,{"a":[0,1]}]}
        "#,
    );
}

#[test]
fn it_is_a_key_like_any_other() {
    for padding in [0, 5000] {
        assert_replies(
            &holding(&format!(r#"{{"n":1,"padding":"{}"}}"#, "x".repeat(padding))),
            r#"
            type doc => "ReJSON-RL"
            scan 0 type ReJSON-RL => ["0",["doc"]]
            get doc => !WRONGTYPE Operation against a key holding the wrong kind of value
            expireat doc 99999999999 => 1
            copy doc copy => 1
            json.numincrby copy .n 1 => 2
            rename doc moved => "OK"
            json.mget moved copy .n => [1,2]
            json.set moved $ [] => "OK"
            expiretime moved => 99999999999
            expiretime copy => 99999999999
            set copy text => "OK"
            json.get copy => !Existing key has wrong Redis type
            "#,
        );
    }
}

#[test]
fn text_is_stored_in_one_spelling() {
    let sandbox = holding("\u{feff}{ \"a\": 1,\r\n \"\\u0062\": [1E2, \"\\/\"], \"a\": 2 }\r\n");
    assert_eq!(sandbox.reply("json.get doc"), r#"{"a":2,"b":[100.0,"/"]}"#);
}

#[test]
fn bad_input_is_refused_with_its_position_and_changes_nothing() {
    let sandbox = holding(r#"{"a":[1]}"#);
    let before = std::fs::read(sandbox.path(DB)).unwrap();
    for (line, complaint) in [
        (r#"json.set doc $ "{\n\"a\" 1}""#, "line 2 column 5"),
        (r#"json.set doc $ "\"\xff\"""#, "line 1 column"),
        ("json.arrappend doc .a 2 [", "line 1 column 1"),
        ("json.set doc .a example.org", "a string needs its own quotes"),
        (r#"json.del doc '$[?("x" =~ "a(")]'"#, "position 1: unclosed group"),
        ("json.del doc $.a[0", "position 5"),
        ("json.mget doc doc $.a[", "position 4"),
        ("json.get doc '$.a[?(@ > )]'", "position 10"),
    ] {
        sandbox.run(line).code(2).stdout("").stderr(contains(complaint));
    }
    assert!(std::fs::read(sandbox.path(DB)).unwrap() == before);
}
