//! Script quoting: how any bytes are written on one line, and read back.

use std::fmt::Write;

/// Characters that move the cursor, start an escape sequence or reorder the text around them.
pub fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Whether a shell variable or an editor would keep these bytes as they are.
pub fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0) && str::from_utf8(bytes).is_ok()
}

fn push_escaped(text: &mut String, bytes: &[u8], in_quotes: bool) {
    let push_hex = |text: &mut String, bytes: &[u8]| {
        for byte in bytes {
            let _ = write!(text, "\\x{byte:02x}");
        }
    };
    for chunk in bytes.utf8_chunks() {
        let is_literal = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
        // Most text needs no escape, and without a branch this looks at many bytes at once.
        if chunk.invalid().is_empty() && chunk.valid().bytes().fold(true, |all, byte| all & is_literal(byte))
        {
            text.push_str(chunk.valid());
            continue;
        }
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' if in_quotes => text.extend(['\\', character]),
                '\n' => text.push_str("\\n"),
                '\r' => text.push_str("\\r"),
                '\t' => text.push_str("\\t"),
                '\x07' => text.push_str("\\a"),
                '\x08' => text.push_str("\\b"),
                _ if is_control(character) => {
                    push_hex(text, character.encode_utf8(&mut [0; 4]).as_bytes());
                }
                _ => text.push(character),
            }
        }
        push_hex(text, chunk.invalid());
    }
}

/// `bytes` in double quotes, as a script would give them. Printable UTF-8 stays readable.
pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() + 2);
    text.push('"');
    push_escaped(&mut text, bytes, true);
    text.push('"');
    text
}

/// `bytes` made safe for one line of a terminal, without quotes.
pub fn printable(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    push_escaped(&mut text, bytes, false);
    text
}

/// Whether every shell takes the character as itself, without quotes.
pub fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "-_.:/@+,".contains(character)
}

/// `text` as one word of a POSIX shell.
pub fn shell_word(text: &str) -> String {
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuoteError {
    #[error("a quote is not closed")]
    Unclosed,
    #[error("a closing quote must be followed by a space")]
    NoSpaceAfter,
}

/// As C's `isspace`, which unlike Rust's counts the vertical tab.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The words of one line, split as redis-cli splits them.
pub struct Words<'a> {
    rest: &'a [u8],
    unquoted: &'a mut Vec<u8>,
}

impl<'a> Words<'a> {
    /// `scratch` holds a quoted word while it is lent out; plain words are not copied.
    pub fn new(line: &'a [u8], scratch: &'a mut Vec<u8>) -> Self {
        Self { rest: line, unquoted: scratch }
    }

    #[inline(always)]
    pub fn next_word(&mut self) -> Result<Option<&[u8]>, QuoteError> {
        let Some(start) = self.rest.iter().position(|&byte| !is_space(byte)) else {
            return Ok(None);
        };
        let line = &self.rest[start..];
        let (plain, rest) = line.split_at(plain_len(line));
        let [quote @ (b'"' | b'\''), inside @ ..] = rest else {
            self.rest = rest;
            return Ok(Some(plain));
        };
        self.finish_quoted(plain, *quote, inside).map(Some)
    }

    fn finish_quoted(&mut self, plain: &[u8], quote: u8, inside: &'a [u8]) -> Result<&[u8], QuoteError> {
        self.unquoted.clear();
        self.unquoted.extend_from_slice(plain);
        self.rest = unquote(quote, inside, self.unquoted)?;
        if self.rest.first().is_some_and(|&byte| !is_space(byte)) {
            return Err(QuoteError::NoSpaceAfter);
        }
        Ok(self.unquoted)
    }
}

/// How many bytes come before the first space or quote.
#[inline]
fn plain_len(line: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 255;
    let mut at = 0;
    loop {
        // Every byte that ends a word is below `(`, and eight bytes are tested for that at once.
        while let Some(bytes) = line[at..].first_chunk() {
            let bytes = u64::from_le_bytes(*bytes);
            let low = bytes.wrapping_sub(EACH * u64::from(b'(')) & !bytes & (EACH * 0x80);
            if low != 0 {
                at += low.trailing_zeros() as usize / 8;
                break;
            }
            at += 8;
        }
        match line.get(at) {
            None | Some(b' ' | b'\t' | b'\r' | b'\n' | b'"' | b'\'') => return at,
            Some(_) => at += 1,
        }
    }
}

/// Reads up to the closing quote, and returns what follows it.
fn unquote<'a>(quote: u8, mut rest: &'a [u8], word: &mut Vec<u8>) -> Result<&'a [u8], QuoteError> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16);
    loop {
        let special = memchr::memchr2(quote, b'\\', rest).ok_or(QuoteError::Unclosed)?;
        word.extend_from_slice(&rest[..special]);
        let after = &rest[special + 1..];
        if rest[special] == quote {
            return Ok(after);
        }
        let (byte, used) = match (quote, after) {
            (b'\'', [b'\'', ..]) => (b'\'', 1),
            (b'\'', _) | (_, []) => (b'\\', 0),
            (_, [b'x', high, low, ..]) if let (Some(high), Some(low)) = (hex(high), hex(low)) => {
                ((high * 16 + low) as u8, 3)
            }
            (_, [b'n', ..]) => (b'\n', 1),
            (_, [b'r', ..]) => (b'\r', 1),
            (_, [b't', ..]) => (b'\t', 1),
            (_, [b'a', ..]) => (7, 1),
            (_, [b'b', ..]) => (8, 1),
            (_, [other, ..]) => (*other, 1),
        };
        word.push(byte);
        rest = &after[used..];
    }
}

/// Every word of `line`, for callers that are in no hurry.
pub fn split(line: &[u8]) -> Result<Vec<Vec<u8>>, QuoteError> {
    let mut scratch = Vec::new();
    let mut words = Words::new(line, &mut scratch);
    std::iter::from_fn(|| words.next_word().map(|word| word.map(<[u8]>::to_vec)).transpose()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_like_redis_cli() {
        let words = split(br#" set "two words" 'it\'s' "\xF0\n" a"b c" '\n' "" "#).unwrap();
        let expected: [&[u8]; 7] = [b"set", b"two words", b"it's", b"\xf0\n", b"ab c", b"\\n", b""];
        assert_eq!(words, expected);
        assert_eq!(split(b"get \"k"), Err(QuoteError::Unclosed));
        assert_eq!(split(b"get 'k'x"), Err(QuoteError::NoSpaceAfter));
    }

    #[test]
    fn any_bytes_survive_quoting() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..rng.usize(..12)).map(|_| rng.u8(..)).collect();
            let text = quoted(&bytes);
            assert!(!text.chars().any(is_control));
            assert_eq!(split(text.as_bytes()).unwrap(), [bytes]);
        }
    }
}
