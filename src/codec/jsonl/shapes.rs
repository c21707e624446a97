//! The JSON forms of the things inside a line, for reading and writing alike.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use serde::de::{Error, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::store::Millis;
use crate::text::number::{format_double, parse_double};
use crate::types::stream;

/// Escapes can make text six times as long, so text longer than this goes as base64.
const TEXT_BYTES: usize = 64 << 20;

/// A string if it is text (UTF-8 without NUL), and otherwise `{"base64":"..."}`.
pub struct Bytes<'a>(pub Cow<'a, [u8]>);

impl<'a> Bytes<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        Self(Cow::Borrowed(bytes))
    }
}

impl Serialize for Bytes<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) if text.len() <= TEXT_BYTES && !self.0.contains(&0) => serializer.serialize_str(text),
            _ => Base64(&self.0).serialize(serializer),
        }
    }
}

struct Base64<'a>(&'a [u8]);

impl Serialize for Base64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(Some(1))?;
        let encoded = Base64Display::new(self.0, &BASE64_STANDARD);
        object.serialize_entry("base64", &format_args!("{encoded}"))?;
        object.end()
    }
}

/// The fields and values of a stream's entry. They share a line, so their lengths count together.
pub struct EntryWords<'a>(pub &'a [&'a [u8]]);

impl Serialize for EntryWords<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let words = self.0.iter().copied();
        match words.clone().map(<[u8]>::len).sum::<usize>() <= TEXT_BYTES {
            true => serializer.collect_seq(words.map(Bytes::of)),
            false => serializer.collect_seq(words.map(Base64)),
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Bytes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BytesVisitor).map(Self)
    }
}

struct BytesVisitor;

impl<'de> Visitor<'de> for BytesVisitor {
    type Value = Cow<'de, [u8]>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"a string or {"base64":"..."}"#)
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(text.as_bytes().into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.as_bytes().to_vec().into())
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Self::Value, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Encoded<'a> {
            #[serde(borrow)]
            base64: Cow<'a, str>,
        }
        let encoded = Encoded::deserialize(serde::de::value::MapAccessDeserializer::new(object))?;
        let decoded = BASE64_STANDARD.decode(&*encoded.base64);
        decoded.map(Cow::Owned).map_err(|error| Error::custom(format_args!("bad base64: {error}")))
    }
}

/// Written as a string in Redis's spelling, which has the infinities and which no tool rounds.
/// A JSON number is read too.
#[derive(Clone, Copy)]
pub struct Double(pub f64);

impl Serialize for Double {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format_double(self.0))
    }
}

impl<'de> Deserialize<'de> for Double {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DoubleVisitor).map(Self)
    }
}

struct DoubleVisitor;

impl Visitor<'_> for DoubleVisitor {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<f64, E> {
        parse_double(text.as_bytes()).ok_or_else(|| E::invalid_value(serde::de::Unexpected::Str(text), &self))
    }

    fn visit_f64<E>(self, number: f64) -> Result<f64, E> {
        Ok(number)
    }

    fn visit_i64<E>(self, number: i64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_u64<E>(self, number: u64) -> Result<f64, E> {
        Ok(number as f64)
    }
}

/// A stream id, as `"MS-SEQ"`.
#[derive(Clone, Copy)]
pub struct Id(pub stream::Id);

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.text())
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = stream::Id::parse(&Bytes::deserialize(deserializer)?.0, 0);
        id.map(Self).ok_or_else(|| Error::custom("a stream id must be like \"1700000000000-0\""))
    }
}

/// A hash's field, its value and, if it has one, its deadline.
#[derive(Serialize, Deserialize)]
pub struct Field<'a>(
    #[serde(borrow)] pub Bytes<'a>,
    #[serde(borrow)] pub Bytes<'a>,
    #[serde(default, skip_serializing_if = "Option::is_none")] pub Option<Millis>,
);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Counters {
    pub last_id: Id,
    pub max_deleted_id: Id,
    pub entries_added: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group<'a> {
    #[serde(borrow)]
    pub name: Bytes<'a>,
    pub last_id: Id,
    pub entries_read: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Consumer<'a> {
    #[serde(borrow)]
    pub name: Bytes<'a>,
    pub seen: Millis,
    pub active: Option<Millis>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pending<'a> {
    pub id: Id,
    #[serde(borrow)]
    pub consumer: Option<Bytes<'a>>,
    pub delivered: Millis,
    pub count: u64,
}
