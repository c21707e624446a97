//! Documents in exports, RDB files and DUMP payloads.

use predicates::str::contains;
use rkv::codec::{Omissions, jsonl, rdb};

use crate::support::server::Server;
use crate::support::{DB, Sandbox, stdout};
use crate::{holding, nested};

/// An RDB file without a checksum, in which the module saved `doc` in this encoding. The string `next` follows.
fn snapshot(encoding: u8, saved: &[u8]) -> Vec<u8> {
    let head = b"REDIS0014\x07\x03doc\x81\x45\xe2\x52\x38\xdf\x91\x2c";
    let length = (saved.len() as u32).to_be_bytes();
    [head, &[encoding, 5, 0x80][..], &length, saved, b"\x00\x00\x04next\x01v\xff", &[0; 8]].concat()
}

#[test]
fn a_document_survives_each_way_out_and_in() {
    for repeats in [1, 20_000] {
        let text = format!(r#"{{"z":18446744073709551615,"a":[1.0,"{}"]}}"#, r"名\u0000".repeat(repeats));
        let sandbox = holding(&text);
        sandbox.reply("expireat doc 99999999999");
        for way in [
            "rkv export db.redb | rkv import copy",
            "rkv export db.redb --salvage | rkv import copy",
            "rkv export db.redb --rdb | rkv import copy",
            "rkv --exact dump db.redb doc | rkv -qx restore copy doc 0; rkv -q expireat copy doc 99999999999",
            "rkv backup db.redb copy >&2; rkv compact copy >&2",
        ] {
            let reads = "rkv json.get copy doc; rkv expiretime copy doc; rkv check copy >&2; rm copy";
            sandbox.shell(&format!("{way}; {reads}")).success().stdout(format!("{text}\n99999999999\n"));
        }
    }
}

#[test]
fn only_an_export_with_a_document_has_version_2() {
    let sandbox = holding("[1]");
    sandbox.reply("set plain v");
    let export = |pattern| stdout(&sandbox.rkv(&["export", DB, "--match", pattern]).assert().success());
    assert!(export("plain").starts_with("{\"format\":\"rkv\",\"version\":1}\n"));
    let lines = [r#"{"format":"rkv","version":2}"#, r#"{"db":0,"key":"doc","type":"json","value":"[1]"}"#];
    assert_eq!(export("*").lines().take(2).collect::<Vec<_>>(), lines);
    let spoiled = export("*").replace("[1]", "[1,]");
    sandbox.rkv(&["import", "copy"]).write_stdin(spoiled).assert().code(2).stderr(contains("key \"doc\""));
}

#[test]
fn the_modules_text_and_cbor_are_read() {
    let cases: [(u8, &[u8], &str); 5] = [
        (3, br#"{"b": 1, "a": [null]}"#, r#"{"b":1,"a":[null]}"#),
        (4, b"\xa2\x61b\xf5\x61a\x83\xf6\x38\x63\x62\"\n", r#"{"b":true,"a":[null,-100,"\"\n"]}"#),
        (4, b"\x82\x1b\xff\xff\xff\xff\xff\xff\xff\xff\xf9\x3c\x00", "[18446744073709551615,1.0]"),
        (4, b"\xd8\x4d\x44\xff\xff\x02\x00", "[-1,2]"),
        (4, b"\xd8\x55\x44\x00\x00\xc0\x3f", "[1.5]"),
    ];
    for (encoding, saved, expected) in cases {
        let sandbox = Sandbox::new();
        sandbox.rkv(&["import", DB]).write_stdin(snapshot(encoding, saved)).assert().success();
        assert_eq!([sandbox.reply("json.get doc"), sandbox.reply("get next")], [expected, "v"]);
    }
}

#[test]
fn a_malformed_document_fails_the_import() {
    let endless = b"\x9b\xff\xff\xff\xff\xff\xff\xff\xff\x01";
    for (encoding, saved) in [(3, &b"[1"[..]), (4, b"\x01\x01"), (4, b"\xa1\x01\x01"), (4, endless)] {
        let sandbox = Sandbox::new();
        let mut import = sandbox.rkv(&["import", DB, "--skip-unsupported"]);
        let imported = import.write_stdin(snapshot(encoding, saved)).assert();
        imported.code(2).stderr(contains("key \"doc\": a JSON document is malformed"));
        assert!(sandbox.files().is_empty());
    }
}

#[test]
fn a_document_past_the_limits_can_be_skipped() {
    for file in [snapshot(3, nested(129, "").as_bytes()), snapshot(4, &[0x81; 100_000])] {
        let sandbox = Sandbox::new();
        sandbox.rkv(&["import", DB]).write_stdin(&*file).assert().code(2).stderr(contains("128 levels"));
        let mut skipping = sandbox.rkv(&["import", DB, "--skip-unsupported"]);
        skipping.write_stdin(file).assert().success().stderr(contains("skipped key \"doc\""));
        assert_eq!(sandbox.reply("keys *"), "next");
    }
}

#[test]
fn a_skipped_document_counts_as_a_key_left_out() {
    let (file, mut omissions) = (snapshot(3, nested(129, "").as_bytes()), Omissions::new(true));
    rdb::read(&file[..], &mut jsonl::Writer::new().unwrap(), &mut omissions).unwrap();
    assert_eq!(omissions.skipped_keys(), 1);
}

#[test]
#[ignore = "needs Redis 8.8: run .ci/run"]
fn a_server_without_the_module_is_sent_nothing() {
    let (sandbox, server) = (holding("[1]"), Server::redis());
    sandbox.reply("set a 1");
    let sent = sandbox.shell(&format!("rkv export db.redb | rkv import '{}'", server.url()));
    sent.code(2).stderr(contains("key \"doc\": the server lacks the JSON module"));
    assert_eq!(server.ask(&["dbsize"]).trim(), "0");
}
