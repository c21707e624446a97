//! RDB files and DUMP payloads. Decoding may refuse, and must not panic or take undue memory.

#![no_main]

use rkv::codec::rdb::{self, Content, Payload};
use rkv::codec::{Omissions, jsonl};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for (header, version) in [(b"REDIS0014", 14), (b"VALKEY080", 80)] {
        let file = [header, data].concat();
        let _ = rdb::read(&file[..], &mut jsonl::Writer::new().unwrap(), &mut Omissions::new(true));

        // A checksum of 0 is not checked.
        let bytes = [data, &[version], &[0; 9]].concat();
        let payload = Payload::verify(&bytes).unwrap();
        if let Ok(Content::Value(_)) = payload.content() {
            let _ = payload.parts(&mut |_| Ok(()));
        }
    }
});
