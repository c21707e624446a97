//! JSON Lines. Decoding may refuse, and must not panic. What it takes must be readable once written.

#![no_main]

use std::io::BufReader;

use rkv::codec::jsonl::{Writer, read};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let export = [b"{\"format\":\"rkv\",\"version\":1}\n", data, b"\n{\"end\":true}"].concat();
    let mut writer = Writer::new().unwrap();
    if read(&export[..], &mut writer).is_ok() {
        let written = writer.finish().unwrap();
        read(BufReader::new(written.reader()), &mut Writer::new().unwrap()).unwrap();
    }
});
