//! Any path is refused or followed, and each match is what lies at its place.

#![no_main]

use std::sync::LazyLock;

use rkv::error::Error;
use rkv::store::{Database, Intent};
use rkv::types::Value;
use rkv::types::json::{Document, Json, Path};
use tempfile::NamedTempFile;

/// One document, long enough for its outer levels to be rows.
static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| {
    let small = r#"{"a":[1,-2.5,"a",null,true,[],{"a":{"b":18446744073709551615}}],"b":"é\"","a b":{}}"#;
    let text = format!(r#"{{"a":{small},"b":[{small},"{}",0]}}"#, "ab".repeat(1100));
    let (file, json) = (NamedTempFile::new().unwrap(), Json::parse(text.as_bytes()).unwrap());
    Database::new(file.path()).transact(Intent::Write, |db| Document::set(db, b"doc", &json, None)).unwrap();
    file
});

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok(mut path) = Path::parse(text) else { return };
    let outcome = Database::new(FILE.path()).peek(|db| {
        let document = Document::open(db, b"doc")?.unwrap();
        for found in path.locate(db, &document)?.iter().take(100) {
            let there = document.at(db, &found.place)?.unwrap();
            assert_eq!(document.text_of(db, &there)?, document.text_of(db, &found.item)?);
        }
        Ok(())
    });
    assert!(matches!(outcome, Ok(()) | Err(Error::Command(_))), "{outcome:?}");
});
