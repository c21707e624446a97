//! A run of key and value pairs packed into one buffer: the body of a tree node, and the whole
//! of a small collection. The bytes in memory are the bytes on disk.

use std::cmp::Ordering;
use std::ops::Range;

use integer_encoding::VarInt;

use crate::error::{Error, Result};
use crate::text::order::compare;

/// A key and its value.
pub type Entry<'a> = (&'a [u8], &'a [u8]);

/// Buffers double up to about one node, then grow by an eighth.
const NODE_CAPACITY: usize = 4096 + 128;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Entries {
    /// For each entry: the key's length and the value's as varints, then the key and the value.
    bytes: Vec<u8>,
    starts: Vec<u32>,
}

/// The entry that `bytes` starts with, and its encoded size.
#[inline(always)]
pub(super) fn parse_entry(bytes: &[u8]) -> Option<(Entry<'_>, usize)> {
    let (key_len, value_len, header) = match *bytes {
        [key_len @ ..0x80, value_len @ ..0x80, ..] => (key_len.into(), value_len.into(), 2),
        [key_len @ ..0x80, low, high @ ..0x80, ..] => {
            (key_len.into(), usize::from(low & 0x7f) | usize::from(high) << 7, 3)
        }
        _ => long_lengths(bytes)?,
    };
    let size = header + key_len + value_len;
    Some((bytes.get(header..size)?.split_at(key_len), size))
}

#[inline(never)]
fn long_lengths(bytes: &[u8]) -> Option<(usize, usize, usize)> {
    let (key_len, first) = u32::decode_var(bytes)?;
    let (value_len, second) = u32::decode_var(&bytes[first..])?;
    Some((key_len as usize, value_len as usize, first + second))
}

impl Entries {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        Self::default().recycled(bytes)
    }

    /// As [`Self::decode`], in these buffers. That is no work if they hold the same bytes already.
    pub(in crate::store) fn recycled(mut self, bytes: &[u8]) -> Result<Self> {
        if self.bytes == bytes {
            return Ok(self);
        }
        self.starts.clear();
        self.starts.reserve_exact((bytes.len() / 32).min(128) + 4);
        let mut at = 0;
        while at < bytes.len() {
            self.starts.push(at as u32);
            at += parse_entry(&bytes[at..]).ok_or_else(|| Error::damaged("an entry is cut short"))?.1;
        }
        bytes.clone_into(&mut self.bytes);
        Ok(self)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// The entry at `index`, which must exist.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Entry<'_> {
        // Every entry was checked by `decode` or written by this type.
        parse_entry(&self.bytes[self.starts[index] as usize..]).unwrap_or_default().0
    }

    #[inline(always)]
    pub fn key(&self, index: usize) -> &[u8] {
        self.get(index).0
    }

    #[inline]
    pub fn value_mut(&mut self, index: usize) -> &mut [u8] {
        let (len, end) = (self.get(index).1.len(), self.offset(index + 1));
        &mut self.bytes[end - len..end]
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Where `key` is among entries in any order.
    pub fn position(&self, key: &[u8]) -> Option<usize> {
        self.position_after(0, key)
    }

    /// Where the key is that ends with `name`, after `skipped` bytes of anything.
    pub fn position_after(&self, skipped: usize, name: &[u8]) -> Option<usize> {
        let len = skipped + name.len();
        // The length and the last byte tell most names apart, with no need to parse the entry.
        let is_unlike = |start: usize| match self.bytes.get(start..start + 2 + len) {
            Some(&[key_len @ ..0x80, ..0x80, .., last]) => {
                (usize::from(key_len) != len) | name.last().is_some_and(|&wanted| wanted != last)
            }
            _ => false,
        };
        let mut alike = self.starts.iter().enumerate().filter(|(_, start)| !is_unlike(**start as usize));
        alike.find_map(|(index, _)| (self.key(index).get(skipped..) == Some(name)).then_some(index))
    }

    /// Where `key` is, or would go, among entries sorted by key.
    pub fn search(&self, key: &[u8]) -> Result<usize, usize> {
        self.search_within(0..self.len(), key)
    }

    #[inline(never)]
    pub(super) fn search_within(&self, mut within: Range<usize>, key: &[u8]) -> Result<usize, usize> {
        while !within.is_empty() {
            let middle = within.start + within.len() / 2;
            match compare(self.key(middle), key) {
                Ordering::Less => within.start = middle + 1,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => within.end = middle,
            }
        }
        Err(within.start)
    }

    /// How many entries pass `is_before`, where those that do all come first.
    pub fn partition_point(&self, is_before: impl Fn(Entry) -> bool) -> usize {
        let entry_at = |start: u32| parse_entry(&self.bytes[start as usize..]).unwrap_or_default().0;
        self.starts.partition_point(|&start| is_before(entry_at(start)))
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        self.insert(self.len(), key, value);
    }

    #[inline]
    pub fn insert(&mut self, index: usize, key: &[u8], value: &[u8]) {
        let start = self.offset(index);
        self.starts.insert(index, start as u32);
        let fits = 2 + key.len() + value.len() <= self.bytes.capacity() - start;
        if index + 1 == self.len() && key.len().max(value.len()) < 0x80 && fits {
            self.bytes.extend_from_slice(&[key.len() as u8, value.len() as u8]);
            self.bytes.extend_from_slice(key);
            self.bytes.extend_from_slice(value);
        } else {
            self.write(index, start..start, key, value);
        }
    }

    pub fn replace(&mut self, index: usize, key: &[u8], value: &[u8]) {
        self.write(index, self.offset(index)..self.offset(index + 1), key, value);
    }

    /// As [`Self::replace`], where `key` is the one that the entry has.
    #[inline]
    pub(super) fn replace_value(&mut self, index: usize, key: &[u8], value: &[u8]) {
        match self.value_mut(index) {
            old if old.len() == value.len() => old.copy_from_slice(value),
            _ => self.replace(index, key, value),
        }
    }

    pub fn remove(&mut self, range: Range<usize>) {
        let gap = self.offset(range.start)..self.offset(range.end);
        self.starts.drain(range.clone());
        self.resize_gap(gap, 0, range.start);
    }

    /// Replaces the contents with a part of `other`, reusing the buffers.
    pub fn copy_from(&mut self, other: &Self, range: Range<usize>) {
        self.bytes.clear();
        self.starts.clear();
        self.extend_from(other, range);
    }

    pub(super) fn extend_from(&mut self, other: &Self, range: Range<usize>) {
        let (from, to) = (other.offset(range.start), other.offset(range.end));
        let shift = (self.bytes.len() as u32).wrapping_sub(from as u32);
        self.starts.extend(other.starts[range].iter().map(|start| start.wrapping_add(shift)));
        self.bytes.extend_from_slice(&other.bytes[from..to]);
    }

    pub(super) fn split_off(&mut self, index: usize) -> Self {
        let mut right = Self::default();
        right.bytes.reserve_exact(NODE_CAPACITY.max(self.bytes.len() - self.offset(index)));
        right.starts.reserve_exact(self.len().min(128));
        right.extend_from(self, index..self.len());
        self.remove(index..self.len());
        self.bytes.shrink_to(NODE_CAPACITY);
        right
    }

    /// The index of the first entry that starts in the second half of the bytes.
    pub(super) fn middle(&self) -> usize {
        self.starts.partition_point(|&start| (start as usize) < self.bytes.len() / 2)
    }

    /// The entry at `index` as it is stored, lengths included.
    pub(super) fn encoded(&self, index: usize) -> &[u8] {
        &self.bytes[self.offset(index)..self.offset(index + 1)]
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + self.starts.capacity() * size_of::<u32>()
    }

    #[inline]
    fn offset(&self, index: usize) -> usize {
        self.starts.get(index).map_or(self.bytes.len(), |&start| start as usize)
    }

    /// Makes `gap` hold the entry at `index`.
    fn write(&mut self, index: usize, gap: Range<usize>, key: &[u8], value: &[u8]) {
        let lengths = [key.len() as u32, value.len() as u32];
        let header: usize = lengths.iter().map(|len| len.required_space()).sum();
        let mut at = gap.start;
        self.resize_gap(gap, header + key.len() + value.len(), index + 1);
        for len in lengths {
            at += len.encode_var(&mut self.bytes[at..]);
        }
        self.bytes[at..][..key.len()].copy_from_slice(key);
        self.bytes[at + key.len()..][..value.len()].copy_from_slice(value);
    }

    /// Makes `gap` `size` bytes wide, moving the entries from `first_moved` on.
    #[inline]
    fn resize_gap(&mut self, gap: Range<usize>, size: usize, first_moved: usize) {
        if size == gap.len() {
            return;
        }
        let old_len = self.bytes.len();
        let new_len = old_len + size - gap.len();
        if new_len > self.bytes.capacity() {
            let roomy = (old_len * 2).clamp(64, NODE_CAPACITY).max(old_len + old_len / 8);
            self.bytes.reserve_exact(roomy.max(new_len) - old_len);
        }
        self.bytes.resize(new_len.max(old_len), 0);
        self.bytes.copy_within(gap.end..old_len, gap.start + size);
        self.bytes.truncate(new_len);
        let shift = (size as u32).wrapping_sub(gap.len() as u32);
        self.starts[first_moved..].iter_mut().for_each(|start| *start = start.wrapping_add(shift));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_names_as_a_plain_search_does_in_recycled_buffers() {
        let (mut rng, mut recycled) = (fastrand::Rng::with_seed(3), Entries::default());
        let mut word = || vec![rng.u8(..3); [0, 1, 2, 3, 127, 128, 20_000][rng.usize(..7)]];
        for round in 0..300 {
            let mut entries = Entries::default();
            (0..round % 12).for_each(|_| entries.push(&word(), &word()));
            recycled = recycled.recycled(entries.as_bytes()).unwrap();
            assert_eq!(recycled, entries);
            for (skipped, name) in [0, 0, 1, 2].map(|skipped| (skipped, word())) {
                let expected = entries.iter().position(|(key, _)| key.get(skipped..) == Some(&name));
                assert_eq!(recycled.position_after(skipped, &name), expected);
            }
        }
    }
}
