//! The glob matcher ends, and agrees with the prefix that searches skip to and with escaping.

#![no_main]

use rkv::text::glob::{literal_prefix, matches};

/// A pattern that matches `text` alone.
fn escape(text: &[u8]) -> Vec<u8> {
    text.iter().flat_map(|&byte| [b'\\', byte]).collect()
}

libfuzzer_sys::fuzz_target!(|input: (&[u8], &[u8])| {
    let (pattern, text) = input;
    assert!(!matches(pattern, text) || text.starts_with(&literal_prefix(pattern)));
    assert!(matches(&escape(text), text));
    assert_eq!(matches(&escape(pattern), text), pattern == text);
});
