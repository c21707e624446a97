//! Lays canonical text out over lines.

use super::scan;
use crate::error::Result;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Indentation<'a> {
    /// Once for each level.
    pub indent: &'a [u8],
    pub newline: &'a [u8],
    /// After a member's name.
    pub space: &'a [u8],
}

impl Indentation<'_> {
    pub const FOR_PEOPLE: Self = Self { indent: b"  ", newline: b"\n", space: b" " };

    /// Hands over `text` with this spacing, a part at a time. An empty container stays on one line.
    pub fn apply(self, text: &str, mut put: impl FnMut(&[u8]) -> Result) -> Result {
        let (bytes, mut done, mut level) = (text.as_bytes(), 0, 0usize);
        let is_empty_at = |at: usize| matches!(bytes.get(at..at + 2), Some(b"[]" | b"{}"));
        for (at, mark) in scan::punctuation(text) {
            let cut;
            (cut, level) = match mark {
                b'[' | b'{' if !is_empty_at(at) => (at + 1, level + 1),
                b']' | b'}' if !is_empty_at(at.saturating_sub(1)) => (at, level.saturating_sub(1)),
                b',' | b':' => (at + 1, level),
                _ => continue,
            };
            put(&bytes[done..cut])?;
            done = cut;
            if mark == b':' {
                put(self.space)?;
            } else {
                put(self.newline)?;
                (0..level).try_for_each(|_| put(self.indent))?;
            }
        }
        put(&bytes[done..])
    }
}
