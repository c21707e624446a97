//! Replies as trees that lose nothing of RESP, so that equal trees mean equal bytes.

use std::io::BufRead;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rkv::reply::{Shape, Token, Tokens};
use rkv::text::number::format_double;
use rkv::text::quote::quoted;
use serde_json::{Value, json};

/// Each holds its RESP marker. A map's names and values alternate.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resp {
    Nil(u8),
    Scalar(u8, Vec<u8>),
    List(u8, Vec<Resp>),
}

impl Resp {
    /// `None` at the end of the input.
    pub fn read(input: &mut impl BufRead) -> Option<Self> {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).unwrap();
        let (&marker, text) = line.split_first()?;
        let text = text.strip_suffix(b"\r\n").expect("a line of RESP ends with CRLF");
        let len = || str::from_utf8(text).unwrap().parse::<usize>().unwrap();
        Some(match marker {
            b'_' | b'$' | b'*' if marker == b'_' || text == b"-1" => Self::Nil(marker),
            b'$' | b'=' => {
                let mut bytes = vec![0; len() + 2];
                input.read_exact(&mut bytes).unwrap();
                assert_eq!(bytes.split_off(len()), b"\r\n");
                Self::Scalar(marker, bytes)
            }
            b'*' | b'~' | b'%' => {
                let values = if marker == b'%' { 2 * len() } else { len() };
                Self::List(marker, (0..values).map(|_| Self::read(input)).collect::<Option<_>>()?)
            }
            // rkv's errors are text, so a stray byte that one quotes becomes U+FFFD.
            b'-' => Self::Scalar(marker, String::from_utf8_lossy(text).into_owned().into()),
            _ => Self::Scalar(marker, text.to_vec()),
        })
    }

    /// The library's next reply, as RESP2 has it.
    pub fn from_tokens(tokens: &mut Tokens) -> Self {
        fn list(tokens: &mut Tokens, len: u64) -> Resp {
            Resp::List(b'*', (0..len).map(|_| Resp::from_tokens(tokens)).collect())
        }
        match tokens.next_token().unwrap() {
            Token::Nil => Self::Nil(b'$'),
            Token::NilArray => Self::Nil(b'*'),
            Token::Bool(value) => Self::Scalar(b':', u8::from(value).to_string().into()),
            Token::Int(value) => Self::Scalar(b':', value.to_string().into()),
            Token::Double(value) => Self::Scalar(b'$', format_double(value).as_bytes().into()),
            Token::Decimal(bytes) | Token::Bulk(bytes) | Token::Json(bytes) | Token::Text(bytes) => {
                Self::Scalar(b'$', bytes.into())
            }
            Token::Status(text) => Self::Scalar(b'+', text.into()),
            Token::Error(text, _) => Self::Scalar(b'-', text.into()),
            Token::Aggregate(Shape::Keyed, len) => {
                Self::List(b'*', (0..len).map(|_| list(tokens, 2)).collect())
            }
            Token::Aggregate(shape, len) => list(tokens, shape.values(len)),
        }
    }

    /// What `--json` should print for this RESP3 reply.
    pub fn to_json(&self) -> String {
        let joined = |items: Vec<String>| items.join(",");
        match self {
            Self::Nil(_) => "null".to_owned(),
            Self::Scalar(marker, bytes) => match (marker, str::from_utf8(bytes)) {
                (_, Err(_)) => json!({"base64": BASE64_STANDARD.encode(bytes)}).to_string(),
                (b'-', Ok(text)) => json!({"error": text}).to_string(),
                (b'#', Ok(text)) => (text == "t").to_string(),
                (b':' | b',', Ok(text)) if !text.ends_with("inf") => text.to_owned(),
                (_, Ok(text)) => json!(text).to_string(),
            },
            Self::List(b'%', values) => {
                let pairs = || values.chunks(2).map(|pair| (pair[0].to_json(), pair[1].to_json()));
                if pairs().all(|(name, _)| name.starts_with('"')) {
                    format!(
                        "{{{}}}",
                        joined(pairs().map(|(name, value)| format!("{name}:{value}")).collect())
                    )
                } else {
                    format!(
                        "[{}]",
                        joined(pairs().map(|(name, value)| format!("[{name},{value}]")).collect())
                    )
                }
            }
            Self::List(_, values) => format!("[{}]", joined(values.iter().map(Self::to_json).collect())),
        }
    }

    /// A tree of JSON text, for the comparisons that are not exact.
    pub fn from_json(text: &[u8]) -> Self {
        fn tree(value: &Value) -> Resp {
            match value {
                Value::Null => Resp::Nil(b'_'),
                Value::Array(values) => Resp::List(b'*', values.iter().map(tree).collect()),
                Value::Object(map) if map.contains_key("error") => {
                    Resp::Scalar(b'-', value.to_string().into())
                }
                Value::Object(map) if !map.contains_key("base64") => Resp::List(
                    b'%',
                    map.iter().flat_map(|(name, value)| [tree(&json!(name)), tree(value)]).collect(),
                ),
                // A score is a string when it is infinite, so scalars are all of one kind.
                scalar => Resp::Scalar(b'$', scalar.to_string().into()),
            }
        }
        tree(&serde_json::from_slice(text).unwrap())
    }

    pub fn is_error(&self) -> bool {
        matches!(self, Self::Scalar(b'-', _))
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Scalar(_, bytes) = self { bytes } else { &[] }
    }

    pub fn int(&self) -> i64 {
        rkv::text::number::parse_int(self.bytes()).unwrap_or(0)
    }

    pub fn values(&self) -> &[Self] {
        if let Self::List(_, values) = self { values } else { &[] }
    }
}

impl std::fmt::Display for Resp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Nil(marker) => write!(f, "{}nil", char::from(*marker)),
            Self::Scalar(marker, bytes) => {
                write!(f, "{}{}", char::from(*marker), rkv::text::quote::printable(bytes))
            }
            Self::List(_, values) => {
                write!(f, "[{}]", values.iter().map(Self::to_string).collect::<Vec<_>>().join(" "))
            }
        }
    }
}

pub fn write_command(to: &mut Vec<u8>, words: &[Vec<u8>]) {
    to.extend(format!("*{}\r\n", words.len()).bytes());
    for word in words {
        to.extend_from_slice(format!("${}\r\n", word.len()).as_bytes());
        to.extend_from_slice(word);
        to.extend_from_slice(b"\r\n");
    }
}

/// A command as a line of a script.
pub fn script_line(words: &[Vec<u8>]) -> String {
    let is_plain = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_alphanumeric);
    let spell =
        |word: &Vec<u8>| if is_plain(word) { String::from_utf8_lossy(word).into() } else { quoted(word) };
    words.iter().map(spell).collect::<Vec<_>>().join(" ")
}

/// A command in a report, cut short if it is long.
pub fn shown(words: &[Vec<u8>]) -> String {
    let short = |word: &Vec<u8>| match word.len() {
        ..=40 => script_line(std::slice::from_ref(word)),
        len => format!("<{len} bytes>"),
    };
    let more = if words.len() > 24 { format!(" ... ({} words)", words.len()) } else { String::new() };
    words.iter().take(24).map(short).collect::<Vec<_>>().join(" ") + &more
}
