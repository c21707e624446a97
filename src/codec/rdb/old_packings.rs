//! The packed forms that rkv reads and never writes: ziplists, intsets and zipmaps.

use super::listpack::{END, Item, Items};
use super::{malformed, signed};
use crate::error::Result;

const ZIPLIST_HEADER_BYTES: usize = 10;
/// In place of a one-byte length, this says that four bytes follow.
const WIDE: u8 = 254;

pub fn ziplist(block: &[u8]) -> Result<Items<'_>> {
    Items::framed(block, ZIPLIST_HEADER_BYTES, ziplist_item, "a ziplist")
}

fn short_or_wide(rest: &mut &[u8]) -> Option<usize> {
    match *rest.split_off_first()? {
        END => None,
        WIDE => signed(rest.split_off(..4)?).try_into().ok(),
        len => Some(len.into()),
    }
}

fn ziplist_item<'a>(rest: &mut &'a [u8]) -> Option<Item<'a>> {
    let _previous_size = short_or_wide(rest)?;
    let first = *rest.split_off_first()?;
    let mut int = |width| Some(Item::Int(signed(rest.split_off(..width)?)));
    let len = match first {
        0xfe => return int(1),
        0xc0 => return int(2),
        0xf0 => return int(3),
        0xd0 => return int(4),
        0xe0 => return int(8),
        0xf1..=0xfd => return Some(Item::Int((first - 0xf1).into())),
        0..0x40 => first.into(),
        0x40..0x80 => u16::from_be_bytes([first & 0x3f, *rest.split_off_first()?]).into(),
        0x80 => u32::from_be_bytes(*rest.split_off(..4)?.first_chunk()?) as usize,
        _ => return None,
    };
    rest.split_off(..len).map(Item::Bytes)
}

pub fn intset(mut block: &[u8]) -> Result<impl Iterator<Item = i64>> {
    let mut word = || block.split_off(..4).map(signed);
    match (word(), word()) {
        (Some(width @ (2 | 4 | 8)), Some(count)) if width * count == block.len() as i64 => {
            Ok(block.chunks_exact(width as usize).map(signed))
        }
        _ => Err(malformed("an intset")),
    }
}

pub fn zipmap(block: &[u8], mut take: impl FnMut(&[u8], &[u8]) -> Result) -> Result {
    let [_count, pairs @ .., END] = block else {
        return Err(malformed("a zipmap"));
    };
    let mut rest = pairs;
    while !rest.is_empty() {
        let (name, value) = zipmap_pair(&mut rest).ok_or_else(|| malformed("a zipmap"))?;
        take(name, value)?;
    }
    Ok(())
}

fn zipmap_pair<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let name_len = short_or_wide(rest)?;
    let name = rest.split_off(..name_len)?;
    let (value_len, unused) = (short_or_wide(rest)?, usize::from(*rest.split_off_first()?));
    Some((name, &rest.split_off(..value_len + unused)?[..value_len]))
}
