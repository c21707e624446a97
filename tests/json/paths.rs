//! What paths match, and completing them.

use crate::holding;
use crate::support::{DB, Sandbox, stdout};

const SHOP: &str = r#"{"limit":5,"a-b":1,"two words":2,"名":3,"it's":4,"items":[
    {"name":"tea","price":3,"id":9007199254740993},
    {"name":"Rum","price":7.5,"id":9007199254740992,"sale":true},
    {"name":"jam","price":5.0,"tags":[["x"]]}]}"#;

#[test]
fn a_path_matches_the_same_in_a_short_and_a_long_document() {
    let cases = [
        ("items[0].name", r#""tea""#),
        (".items[-1]['name']", r#""jam""#),
        (".items[*].price", "3"),
        ("$.a-b", "[1]"),
        ("$.名", "[3]"),
        (r#"$.["two words"]"#, "[2]"),
        (r"$['it\'s']", "[4]"),
        (r#"$["\u540d","limit"]"#, "[3,5]"),
        ("$.items[-4]", "[]"),
        ("$.items[1:].price", "[7.5,5.0]"),
        ("$.items[2:9223372036854775807].price", "[5.0]"),
        (r"$.items[?(4 > @.price && @.name =~ '^\\w{1,40}$')].price", "[3]"),
        ("$.items[::2].price", "[3,5.0]"),
        ("$.items[0,1]['price','name']", r#"[3,"tea",7.5,"Rum"]"#),
        ("$..tags..*", r#"[["x"],"x"]"#),
        ("$.items[?(@.sale)].name", r#"["Rum"]"#),
        ("$.items[?(@.price == $.limit)].name", r#"["jam"]"#),
        ("$.items[?(@.id == 9007199254740993)].name", r#"["tea"]"#),
        ("$.items[?(@.price < 4 || @.price > 5 && @.name != 'tea')].name", r#"["tea","Rum"]"#),
        ("$.items[?(@.name =~ '(?i)^r')].price", "[7.5]"),
        ("$.items[?(@.name > 1)]", "[]"),
    ];
    for padding in [0, 3000] {
        let sandbox = holding(&SHOP.replace(r#""price":3"#, &format!(r#""price":3,"p":"{:padding$}""#, "")));
        for (path, expected) in cases {
            sandbox.rkv(&["json.get", DB, "doc", path]).assert().success().stdout(format!("{expected}\n"));
        }
    }
}

/// What is offered after `rkv LINE`, with `…` after a word that takes no space.
fn offered(sandbox: &Sandbox, line: &str) -> String {
    let asked = sandbox.rkv(&["__complete", "--", "zsh", &format!("rkv {line}")]).assert().success();
    let entry = |entry: &str| match entry.split('\t').collect::<Vec<_>>()[..] {
        [class, text, _] => Some(format!("{text}{}", if class == "stem" { "…" } else { "" })),
        _ => None,
    };
    stdout(&asked).lines().filter_map(entry).collect::<Vec<_>>().join(" ")
}

#[test]
fn keys_and_member_names_are_completed() {
    let sandbox = holding(SHOP);
    sandbox.script(&[], "set dog 1\njson.set other $ '{\"only\":1}'").success();
    for (line, expected) in [
        ("json.get db.redb d", "doc"),
        ("json.get db.redb doc .l", ".limit"),
        ("json.del db.redb doc it", "items…"),
        ("json.del db.redb other ", ".only"),
        ("json.del db.redb other '$", "$.only"),
        ("json.set db.redb doc '$.items[1].s", "$.items[1].sale"),
        ("json.get db.redb doc '$.items[*].n", "$.items[*].name"),
        ("json.get db.redb doc '$[\"tw", "$[\"two words\"]"),
        ("json.mset db.redb doc .limit 1 other .", ".only"),
        ("json.mget db.redb other doc .", ".only"),
        ("json.get db.redb dog .", ""),
    ] {
        assert_eq!(offered(&sandbox, line), expected, "rkv {line}");
    }
}

#[test]
fn too_many_member_names_become_stems() {
    let members: Vec<_> = (0..500).map(|n| format!(r#""user{n}":{{}}"#)).collect();
    let sandbox = holding(&format!(r#"{{{},"zone":1}}"#, members.join(",")));
    assert_eq!(offered(&sandbox, "json.del db.redb doc ."), ".u… .zone");
    assert_eq!(offered(&sandbox, "json.del db.redb doc .user499"), ".user499…");
}
