//! Keys of the JSON type.

use predicates::str::contains;

use crate::on;
use crate::support::DB;

#[test]
fn update_keeps_the_type_and_the_deadline_and_loses_nothing() {
    let script = r#"
        kv -q json.set k '$' '{"log":"","n":0,"id":9007199254740993}'; kv -q expireat k 4000000000
        for _ in $(seq 10); do
            kv update k -- sed 's/"log":"/"log": "x/' &
            kv -q json.numincrby k '$.n' 1 &
        done
        wait
        status kv update k -- echo '{"a":}'
        status kv update k -- echo '1 2'
        status kv update k --allow-empty -- true
        kv json.get k; kv expiretime k"#;
    on(DB, script)
        .stdout("2\n2\n2\n{\"log\":\"xxxxxxxxxx\",\"n\":10,\"id\":9007199254740993}\n4000000000\n")
        .stderr(contains("line 1 column 6"));
}

#[test]
fn edit_shows_it_indented_and_keeps_text_that_is_not_json() {
    let script = r#"
        kv -q json.set k '$' '{"a":[1]}'
        EDITOR='f() { echo "${1##*/}"; cat "$1"; echo "[ true ]" > "$1"; }; f' kv edit k
        EDITOR='echo , >>' status kv edit k; cat tmp/*/k.json; kv json.get k"#;
    on(DB, script).stdout("k.json\n{\n  \"a\": [\n    1\n  ]\n}\n2\n[\n  true\n]\n,\n[true]\n");
}

#[test]
fn grep_gives_paths_and_sees_through_escapes() {
    let script = r#"
        kv -q json.set a '$' '{"hit":"no","list":[7,{"a b":"hit"}]}'
        kv -q json.set b '$' '{"text":"say \"so\"\nsecond"}'
        kv -q json.set big '$' "[$(seq -s, 10000 20000),\"hit\"]"
        kv grep hit; kv grep '^7$'; kv grep 'y "so'; kv grep '\Asecond'; status kv grep list
        kv json.get a '$.list[1]["a b"]'"#;
    let rows = "a|$.list[1][\"a b\"]|hit\nbig|$[10001]|hit\na|$.list[0]|7\nb|$.text|say \"so\"\n\
        b|$.text|second\n1\n[\"hit\"]\n";
    on(DB, script).stdout(rows.replace('|', "\t"));
}

#[test]
fn follow_prints_the_document_after_a_change_deep_inside_it() {
    let script = r#"
        kv -q json.set k '$' "{\"pad\":[$(seq -s, 10000)],\"n\":0}"
        touch seen; rkv --json follow "$db" k > seen &
        for n in 0 1 2; do await grep -q "\"n\":$n}$" seen; kv -q json.numincrby k '$.n' 1; done
        await grep -q '"n":3}$' seen; wc -l < seen"#;
    on(DB, script).stdout("4\n");
}
