//! Listpacks: strings and integers in one block, each followed by its own size.

use std::ops::Deref;

use arrayvec::ArrayString;

use super::{malformed, signed};
use crate::error::Result;
use crate::text::number::parse_int;

const HEADER_BYTES: usize = 6;
pub const END: u8 = 0xff;
/// The header's count, when there are too many items to count there.
const UNCOUNTED: u16 = u16::MAX;
/// First bytes of the wider integers, and how many bytes follow each.
const WIDE_INTS: [(u8, usize); 4] = [(0xf1, 2), (0xf2, 3), (0xf3, 4), (0xf4, 8)];
const LONG_STRING: u8 = 0xf0;

#[derive(Debug, Clone, Copy)]
pub enum Item<'a> {
    Int(i64),
    Bytes(&'a [u8]),
}

/// An item as the string that it stands for.
#[derive(Debug, Clone, Copy)]
pub enum Text<'a> {
    Digits(ArrayString<20>),
    Bytes(&'a [u8]),
}

impl Deref for Text<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Digits(digits) => digits.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// Takes one item from the front.
pub type Decode = for<'a> fn(&mut &'a [u8]) -> Option<Item<'a>>;

/// The items of a listpack, or of one of the packings before it.
pub struct Items<'a> {
    rest: &'a [u8],
    /// How many are left, if the header says.
    left: Option<u16>,
    decode: Decode,
    what: &'static str,
}

impl<'a> Items<'a> {
    pub fn listpack(block: &'a [u8]) -> Result<Self> {
        Self::framed(block, HEADER_BYTES, decode, "a listpack")
    }

    /// A block whose header starts with its size and ends with its count.
    pub fn framed(block: &'a [u8], header_len: usize, decode: Decode, what: &'static str) -> Result<Self> {
        let parse = || {
            let (header, rest) = block.split_at_checked(header_len)?;
            let count = u16::from_le_bytes(*header.last_chunk()?);
            let (rest, left) = (rest.strip_suffix(&[END])?, (count != UNCOUNTED).then_some(count));
            (u32::from_le_bytes(*header.first_chunk()?) as usize == block.len()).then_some(Self {
                rest,
                left,
                decode,
                what,
            })
        };
        parse().ok_or_else(|| malformed(what))
    }

    /// False once both the bytes and the count have run out. If only one has, the next item fails.
    pub fn has_more(&self) -> bool {
        !self.rest.is_empty() || self.left.is_some_and(|left| left > 0)
    }

    fn item(&mut self) -> Result<Item<'a>> {
        let item = (self.decode)(&mut self.rest).filter(|_| self.left != Some(0));
        self.left = self.left.map(|left| left.saturating_sub(1));
        item.ok_or_else(|| malformed(self.what))
    }

    pub fn text(&mut self) -> Result<Text<'a>> {
        Ok(match self.item()? {
            Item::Bytes(bytes) => Text::Bytes(bytes),
            Item::Int(number) => {
                Text::Digits(ArrayString::from(itoa::Buffer::new().format(number)).unwrap_or_default())
            }
        })
    }

    pub fn int(&mut self) -> Result<i64> {
        match self.item()? {
            Item::Int(number) => Ok(number),
            Item::Bytes(bytes) => parse_int(bytes).ok_or_else(|| malformed(self.what)),
        }
    }
}

/// How many bytes an item's size takes, at seven bits to a byte.
fn size_width(size: usize) -> usize {
    size.ilog2() as usize / 7 + 1
}

/// Whether servers disagree on how to write this string. Before Redis 8.8, a size that just fills
/// two or more bytes took one more, and neither side can read the other's.
pub fn is_disputed(text: &[u8]) -> bool {
    let size = 1 + size_of::<u32>() + text.len();
    size >= 0x1000 && size_width(size) != size_width(size + 1)
}

fn decode<'a>(rest: &mut &'a [u8]) -> Option<Item<'a>> {
    let before = rest.len();
    let first = *rest.split_off_first()?;
    let item = match first {
        0..0x80 => Item::Int(first.into()),
        0x80..0xc0 => Item::Bytes(rest.split_off(..usize::from(first & 0x3f))?),
        0xc0..0xe0 => Item::Int((i16::from_be_bytes([first, *rest.split_off_first()?]) << 3 >> 3).into()),
        0xe0..0xf0 => {
            let len = u16::from_be_bytes([first & 0x0f, *rest.split_off_first()?]);
            Item::Bytes(rest.split_off(..usize::from(len))?)
        }
        LONG_STRING => {
            let len = signed(rest.split_off(..4)?).try_into().ok()?;
            Item::Bytes(rest.split_off(..len)?)
        }
        _ => Item::Int(signed(rest.split_off(..WIDE_INTS.iter().find(|(tag, _)| *tag == first)?.1)?)),
    };
    // The size follows, with a leading zero where `is_disputed` says so.
    let size = before - rest.len();
    let width = size_width(size) + usize::from(rest.first() == Some(&0));
    let stated = rest.split_off(..width)?.iter().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f));
    (stated == size).then_some(item)
}

/// A listpack being written.
#[derive(Debug, Default)]
pub struct Listpack {
    body: Vec<u8>,
    count: usize,
}

impl Listpack {
    pub fn bytes(&self) -> usize {
        self.body.len()
    }

    pub fn int(&mut self, number: i64) {
        match number {
            0..0x80 => self.push(&[number as u8], &[]),
            -0x1000..0x1000 => self.push(&(number as u16 & 0x1fff | 0xc000).to_be_bytes(), &[]),
            _ => {
                let bytes = number.to_le_bytes();
                let narrowest = WIDE_INTS.into_iter().find(|&(_, width)| signed(&bytes[..width]) == number);
                let (tag, width) = narrowest.unwrap_or(WIDE_INTS[3]);
                self.push(&[tag], &bytes[..width]);
            }
        }
    }

    pub fn text(&mut self, text: &[u8]) {
        match (parse_int(text), text.len()) {
            (Some(number), _) => self.int(number),
            (None, len @ ..0x40) => self.push(&[len as u8 | 0x80], text),
            (None, len @ ..0x1000) => self.push(&(len as u16 | 0xe000).to_be_bytes(), text),
            (None, len) => {
                let [a, b, c, d] = (len as u32).to_le_bytes();
                self.push(&[LONG_STRING, a, b, c, d], text);
            }
        }
    }

    fn push(&mut self, header: &[u8], data: &[u8]) {
        let size = header.len() + data.len();
        self.body.extend_from_slice(header);
        self.body.extend_from_slice(data);
        let width = size_width(size);
        for place in (0..width).rev() {
            let continues = if place + 1 == width { 0 } else { 0x80 };
            self.body.push((size >> (7 * place)) as u8 & 0x7f | continues);
        }
        self.count += 1;
    }

    /// One listpack of the items of all `parts`.
    pub fn join(parts: &[&Self]) -> Vec<u8> {
        let size = HEADER_BYTES + parts.iter().map(|part| part.bytes()).sum::<usize>() + 1;
        let count = parts.iter().map(|part| part.count).sum::<usize>();
        let mut block = Vec::with_capacity(size);
        block.extend((size as u32).to_le_bytes());
        block.extend(u16::try_from(count).unwrap_or(UNCOUNTED).to_le_bytes());
        parts.iter().for_each(|part| block.extend_from_slice(&part.body));
        block.push(END);
        block
    }
}
