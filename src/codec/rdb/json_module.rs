//! Documents as the RedisJSON module saves them.
//!
//! The module's data is one string. It is JSON text up to the module's encoding 3, and CBOR in
//! encoding 4. rkv writes encoding 3, which every release since 2.0 loads.

use half::{bf16, f16};
use minicbor::Decoder;
use minicbor::data::Type;
use serde::Serialize;

use super::malformed;
use crate::error::{Error, Result};
use crate::types::json::{Json, MAX_BYTES, MAX_DEPTH};

pub const PAST_LIMITS: &str = "a JSON document may be 64 MiB long and 128 levels deep at most";

/// The name `ReJSON-RL` in a module's id, whose low ten bits are for the encoding.
const NAME: u64 = 0x45e2_5238_df91_2c00;
pub const TEXT_ID: u64 = NAME | 3;
const CBOR_ID: u64 = NAME | 4;
/// Encoding 2 has notes for another module after the text.
const ANNOTATED_TEXT_ID: u64 = NAME | 2;

pub fn is_readable(id: u64) -> bool {
    matches!(id, ANNOTATED_TEXT_ID | TEXT_ID | CBOR_ID)
}

/// Decodes the string that the module saved under this id.
pub fn decode(id: u64, saved: &[u8]) -> Result<Json> {
    let parsed = if id == CBOR_ID { Json::parse(&cbor_to_text(saved)?) } else { Json::parse(saved) };
    parsed.map_err(|error| if error.is_data() { Error::usage(PAST_LIMITS) } else { bad(error) })
}

fn cbor_to_text(cbor: &[u8]) -> Result<Vec<u8>> {
    let mut translator = Translator { cbor: Decoder::new(cbor), text: Vec::new() };
    translator.value(0)?;
    if translator.cbor.position() == cbor.len() { Ok(translator.text) } else { Err(bad(())) }
}

fn bad<T>(_: T) -> Error {
    malformed("a JSON document")
}

struct Translator<'c> {
    cbor: Decoder<'c>,
    text: Vec<u8>,
}

impl Translator<'_> {
    fn put(&mut self, value: impl Serialize) -> Result {
        serde_json::to_writer(&mut self.text, &value).map_err(bad)?;
        // This spelling of a number may be longer than the canonical one.
        if self.text.len() > 2 * MAX_BYTES { Err(Error::usage(PAST_LIMITS)) } else { Ok(()) }
    }

    fn value(&mut self, depth: usize) -> Result {
        let cbor = &mut self.cbor;
        match cbor.datatype().map_err(bad)? {
            Type::Null => cbor.null().map_err(bad).and_then(|()| self.put(())),
            Type::Bool => cbor.bool().map_err(bad).and_then(|value| self.put(value)),
            Type::F16 | Type::F32 | Type::F64 => cbor.f64().map_err(bad).and_then(|number| self.put(number)),
            Type::String => cbor.str().map_err(bad).and_then(|string| self.put(string)),
            Type::Array | Type::Map if depth == MAX_DEPTH => Err(Error::usage(PAST_LIMITS)),
            Type::Array => {
                let len = cbor.array().ok().flatten().ok_or_else(|| bad(()))?;
                self.joined(*b"[]", len, |this| this.value(depth + 1))
            }
            Type::Map => {
                let len = cbor.map().ok().flatten().ok_or_else(|| bad(()))?;
                self.joined(*b"{}", len, |this| {
                    let name = this.cbor.str().map_err(bad)?;
                    this.put(name)?;
                    this.text.push(b':');
                    this.value(depth + 1)
                })
            }
            Type::Tag => self.typed_array(),
            _ => cbor.int().map_err(bad).and_then(|number| self.put(i128::from(number))),
        }
    }

    fn joined(
        &mut self,
        [open, close]: [u8; 2],
        len: u64,
        mut child: impl FnMut(&mut Self) -> Result,
    ) -> Result {
        self.text.push(open);
        for index in 0..len {
            self.text.extend((index > 0).then_some(b','));
            child(self)?;
        }
        self.text.push(close);
        Ok(())
    }

    /// An array of numbers of one size, with the tags of RFC 8746 and the module's own for bfloat16.
    /// The module shows the narrow floats with the digits of a 32-bit one.
    fn typed_array(&mut self) -> Result {
        let (tag, bytes) = (self.cbor.tag().map_err(bad)?.as_u64(), self.cbor.bytes().map_err(bad)?);
        match tag {
            64 => self.numbers(bytes, u8::from_le_bytes),
            69 => self.numbers(bytes, u16::from_le_bytes),
            70 => self.numbers(bytes, u32::from_le_bytes),
            71 => self.numbers(bytes, u64::from_le_bytes),
            72 => self.numbers(bytes, i8::from_le_bytes),
            77 => self.numbers(bytes, i16::from_le_bytes),
            78 => self.numbers(bytes, i32::from_le_bytes),
            79 => self.numbers(bytes, i64::from_le_bytes),
            84 => self.numbers(bytes, |bytes| f16::from_le_bytes(bytes).to_f32()),
            85 => self.numbers(bytes, f32::from_le_bytes),
            86 => self.numbers(bytes, f64::from_le_bytes),
            0x10000 => self.numbers(bytes, |bytes| bf16::from_le_bytes(bytes).to_f32()),
            _ => Err(bad(())),
        }
    }

    fn numbers<const N: usize, T: Serialize>(&mut self, bytes: &[u8], decode: fn([u8; N]) -> T) -> Result {
        let (numbers, []) = bytes.as_chunks() else {
            return Err(bad(()));
        };
        let mut rest = numbers.iter().copied().map(decode);
        self.joined(*b"[]", numbers.len() as u64, |this| this.put(rest.next()))
    }
}
