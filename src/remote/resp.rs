//! RESP3, the protocol on the wire.
//!
//! The client libraries for it refuse an error that is not UTF-8, which a server sends whenever it
//! quotes such an argument, and they round INCREX's long decimals to doubles.

use std::io::{self, BufRead, Read};

/// Deeper than JSON.RESP of any document, and shallow enough for the stack.
const DEEPEST: u8 = 140;
/// A length is believed only up to this, until the data has arrived.
const TRUSTED_LENGTH: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value {
    Nil,
    Bool(bool),
    Int(i64),
    /// As the server wrote it.
    Double(String),
    Status(String),
    Bulk(Vec<u8>),
    /// Lines meant for a person.
    Text(String),
    Error(String),
    Array(Vec<Value>),
    /// Names and values in turn.
    Map(Vec<Value>),
}

impl Value {
    /// An array's values; none for anything else.
    pub fn items(&self) -> &[Self] {
        if let Self::Array(values) = self { values } else { &[] }
    }

    /// A string's bytes; none for anything else.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bulk(bytes) => bytes,
            Self::Text(text) => text.as_bytes(),
            _ => &[],
        }
    }

    /// The string that a map holds under `name`; empty if there is none.
    pub fn field(&self, name: &str) -> &[u8] {
        let Self::Map(values) = self else { return &[] };
        let found = values.as_chunks().0.iter().find(|[field, _]| field.bytes() == name.as_bytes());
        found.map_or(&[], |[_, value]| value.bytes())
    }

    pub fn error(&self) -> Option<&str> {
        if let Self::Error(text) = self { Some(text) } else { None }
    }

    pub fn is_error(&self) -> bool {
        self.error().is_some()
    }

    /// The error's first word, such as `MOVED`; empty for anything but an error.
    pub fn error_code(&self) -> &str {
        self.error().and_then(|text| text.split(' ').next()).unwrap_or_default()
    }
}

/// A command as it is sent.
pub(super) fn pack(name: &str, args: &[&[u8]]) -> Vec<u8> {
    let mut packed = Vec::with_capacity(32 + args.iter().map(|arg| arg.len() + 16).sum::<usize>());
    let header = |packed: &mut Vec<u8>, kind, len: usize| {
        packed.push(kind);
        packed.extend_from_slice(itoa::Buffer::new().format(len).as_bytes());
        packed.extend_from_slice(b"\r\n");
    };
    header(&mut packed, b'*', 1 + args.len());
    for word in [name.as_bytes()].iter().chain(args) {
        header(&mut packed, b'$', word.len());
        packed.extend_from_slice(word);
        packed.extend_from_slice(b"\r\n");
    }
    packed
}

/// Reads one reply.
pub(super) fn read(input: &mut impl BufRead) -> io::Result<Value> {
    read_nested(input, &mut Vec::new(), 0)
}

fn read_nested(input: &mut impl BufRead, line: &mut Vec<u8>, depth: u8) -> io::Result<Value> {
    let mut kind = [0];
    input.read_exact(&mut kind)?;
    if depth > DEEPEST || !b"_#:,+-($=!*~%".contains(&kind[0]) {
        return Err(foreign());
    }
    line.clear();
    input.read_until(b'\n', line)?;
    let line_end = line.strip_suffix(b"\n").ok_or(io::ErrorKind::UnexpectedEof)?;
    let head = line_end.strip_suffix(b"\r").ok_or_else(foreign)?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(match (kind[0], head) {
        (b'_', _) | (b'$' | b'*', b"-1") => Value::Nil,
        (b'#', _) => Value::Bool(head == b"t"),
        (b':', _) => Value::Int(number(head)?),
        (b',', _) => Value::Double(text(head)),
        (b'+', _) => Value::Status(text(head)),
        (b'-', _) => Value::Error(text(head)),
        (b'(', _) => Value::Bulk(head.to_vec()),
        (b'$', _) => Value::Bulk(string(input, number(head)?)?),
        (b'!', _) => Value::Error(text(&string(input, number(head)?)?)),
        // It starts with its format, such as `txt:`.
        (b'=', _) => Value::Text(text(string(input, number(head)?)?.get(4..).ok_or_else(foreign)?)),
        (kind, _) => {
            let len = number::<usize>(head)?.saturating_mul(if kind == b'%' { 2 } else { 1 });
            let mut values = Vec::with_capacity(len.min(TRUSTED_LENGTH));
            for _ in 0..len {
                values.push(read_nested(input, line, depth + 1)?);
            }
            if kind == b'%' { Value::Map(values) } else { Value::Array(values) }
        }
    })
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> io::Result<T> {
    str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()).ok_or_else(foreign)
}

fn string(input: &mut impl BufRead, len: usize) -> io::Result<Vec<u8>> {
    let (mut bytes, mut end) = (Vec::with_capacity(len.min(TRUSTED_LENGTH)), [0; 2]);
    input.take(len as u64).read_to_end(&mut bytes)?;
    input.read_exact(&mut end)?;
    if end == *b"\r\n" { Ok(bytes) } else { Err(foreign()) }
}

pub(super) fn foreign() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it does not answer as Redis does")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_read_whole_or_not_at_all() {
        let reply = b"*4\r\n%1\r\n$2\r\n\r\n\r\n,0.12345678901234567\r\n-ERR \xe9\r\n=5\r\ntxt:a\r\n_\r\n";
        let pair = vec![Value::Bulk(b"\r\n".into()), Value::Double("0.12345678901234567".into())];
        let values =
            [Value::Map(pair), Value::Error("ERR \u{fffd}".into()), Value::Text("a".into()), Value::Nil];
        assert_eq!(read(&mut &reply[..]).unwrap(), Value::Array(values.into()));
        for cut in 0..reply.len() {
            assert_eq!(read(&mut &reply[..cut]).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
        }
    }

    #[test]
    fn wild_lengths_and_depths_are_errors() {
        let deep = "*1\r\n".repeat(100_000);
        for reply in
            ["$18446744073709551615\r\nx", "%18446744073709551615\r\n", "*-2\r\n", "=1\r\nx\r\n", &deep]
        {
            assert!(read(&mut reply.as_bytes()).is_err());
        }
    }
}
