//! The glob matcher ends, and agrees with the prefix that searches skip to and with escaping.

#![no_main]

use rkv::glob::{escape, literal_prefix, matches};

libfuzzer_sys::fuzz_target!(|input: (&[u8], &[u8])| {
    let (pattern, text) = input;
    assert!(!matches(pattern, text) || text.starts_with(&literal_prefix(pattern)));
    assert!(matches(&escape(text), text));
    assert_eq!(matches(&escape(pattern), text), pattern == text);
});
