//! What RedisJSON saves, as text and as CBOR. Whatever is accepted must be canonical JSON.

#![no_main]

use rkv::codec::Part;
use rkv::codec::rdb::Payload;
use rkv::types::json::Json;

libfuzzer_sys::fuzz_target!(|saved: &[u8]| {
    for encoding in [3, 4] {
        let head = [b"\x07\x81\x45\xe2\x52\x38\xdf\x91\x2c", &[encoding, 5, 0x80][..]].concat();
        // A checksum of 0 is not checked.
        let bytes = [&head, &(saved.len() as u32).to_be_bytes()[..], saved, &[0, 14], &[0; 9]].concat();
        let _ = Payload::verify(&bytes).unwrap().parts(&mut |part| {
            let Part::Bytes(text) = part else { panic!("{part:?} is no text") };
            assert_eq!(Json::parse(text).unwrap().as_bytes(), text);
            Ok(())
        });
    }
});
