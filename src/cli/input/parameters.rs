//! The arguments after `--`, which fill `{1}`, `{2}`... in words that have already been split.

use std::ffi::OsString;

use crate::error::{Error, Result};

#[derive(Debug, Clone)]
pub struct Parameters(Vec<Vec<u8>>);

impl Parameters {
    pub fn new(values: &[OsString]) -> Self {
        Self(values.iter().map(|value| value.as_encoded_bytes().to_vec()).collect())
    }

    /// Other braces are plain text, and what is filled in is never looked at again.
    pub fn fill(&self, mut word: &[u8]) -> Result<Vec<u8>> {
        let mut filled = Vec::new();
        while let Some(open) = memchr::memchr(b'{', word) {
            let inside = &word[open + 1..];
            let digits = inside.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if digits == 0 || inside.get(digits) != Some(&b'}') {
                filled.extend_from_slice(&word[..=open]);
                word = inside;
                continue;
            }
            let number = String::from_utf8_lossy(&inside[..digits]);
            let value = number.parse::<usize>().ok().and_then(|number| self.0.get(number.checked_sub(1)?));
            let missing =
                || Error::err(format_args!("nothing fills {{{number}}}: {} given after --", self.0.len()));
            filled.extend_from_slice(&word[..open]);
            filled.extend_from_slice(value.ok_or_else(missing)?);
            word = &inside[digits + 1..];
        }
        filled.extend_from_slice(word);
        Ok(filled)
    }
}
