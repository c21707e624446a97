//! A key's length and preview. Files and servers are asked with the same commands.

use crate::cli::output::screen;
use crate::reply::Reply;
use crate::store::Kind;
use crate::text::number::format_double;
use crate::text::quote::printable;
use crate::types::json::Item;

const PREVIEW_COLUMNS: usize = 60;
/// More than enough to fill a preview, at four bytes a character.
pub const PREVIEW_BYTES: usize = 256;

/// A command's name, and its arguments after the key.
pub type Question = (&'static str, &'static [&'static str]);

/// The commands that give a value's length, then a sample of it.
pub fn questions(kind: Kind) -> &'static [Question] {
    match kind {
        Kind::String => &[("strlen", &[]), ("getrange", &["0", "255"])],
        Kind::List => &[("llen", &[]), ("lrange", &["0", "9"])],
        Kind::Set => &[("scard", &[]), ("sscan", &["0"])],
        Kind::SortedSet => &[("zcard", &[]), ("zrange", &["0", "9", "withscores"])],
        Kind::Hash => &[("hlen", &[]), ("hscan", &["0"])],
        Kind::Stream => &[("xlen", &[]), ("xrevrange", &["+", "-", "count", "1"])],
        Kind::Bloom => &[("bf.card", &[])],
        Kind::Json => &[("json.get", &[])],
    }
}

#[derive(Debug, Default)]
pub struct Preview {
    pub length: Option<i64>,
    /// One line, safe for a terminal.
    pub text: String,
}

impl Preview {
    pub fn of_string(value: &[u8]) -> Self {
        Self::new(Some(value.len() as i64), start_of(value), false)
    }

    /// From a document's outermost value, and the start of its text.
    pub fn of_document(root: &Item, start: &str) -> Self {
        let length = if root.kind().is_container() { root.length() } else { 1 };
        Self::new(Some(length as i64), start_of(start.as_bytes()), false)
    }

    /// From the replies to [`questions`].
    pub fn from_answers(kind: Kind, answers: &[Reply]) -> Self {
        if let (Kind::Json, [Reply::Bytes(text)]) = (kind, answers) {
            let text = String::from_utf8_lossy(text);
            return Self::of_document(&Item::Packed((*text).into()), &text);
        }
        let length = answers.first().and_then(Reply::as_int);
        let Some(sample) = answers.get(1) else {
            return Self { length, ..Self::default() };
        };
        let (lead, items, values_an_item) = match (kind, sample.values()) {
            (Kind::String, _) => return Self::new(length, text(sample), false),
            (Kind::Set, [_cursor, members]) => (String::new(), members.values(), 1),
            (Kind::Hash, [_cursor, fields]) => (String::new(), fields.values(), 2),
            (Kind::SortedSet, members) => (String::new(), members, 2),
            (Kind::Stream, [newest]) if let [id, fields] = newest.values() => {
                (text(id) + " ", fields.values(), 2)
            }
            (_, elements) => (String::new(), elements, 1),
        };
        let (mut preview, mut shown) = (lead, 0);
        for item in items.chunks(values_an_item) {
            if preview.len() > PREVIEW_BYTES {
                break;
            }
            preview += if shown == 0 { "" } else { ", " };
            preview += &item.iter().map(text).collect::<Vec<_>>().join("=");
            shown += 1;
        }
        Self::new(length, preview, kind != Kind::Stream && length.is_some_and(|length| shown < length))
    }

    fn new(length: Option<i64>, mut preview: String, has_more: bool) -> Self {
        if has_more {
            preview += if preview.is_empty() { "…" } else { ", …" };
        }
        screen::cut(&mut preview, PREVIEW_COLUMNS);
        Self { length, text: preview }
    }
}

fn start_of(bytes: &[u8]) -> String {
    printable(&bytes[..bytes.len().min(PREVIEW_BYTES)])
}

fn text(value: &Reply) -> String {
    match value {
        Reply::Double(score) => format_double(*score).to_string(),
        other => start_of(other.as_bytes().unwrap_or_default()),
    }
}
