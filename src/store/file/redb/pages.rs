//! Checks redb's pages on their way in from the file.
//!
//! redb stores each page's checksum beside the pointer to it, but compares them only in a full
//! check. Left to trust a damaged page, a writer would hand out space that is in use, and a
//! reader could follow a wrong pointer to an older copy of the database. redb reads from the
//! roots down, so each page that passes here tells what to expect of the next ones.

use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::header::{Pointer, RedbHeader, field, field_u32};
use crate::error::{Error, Result};
use crate::store::file::device::{Device, failure};
use crate::store::file::header::PAGE_BYTES;

const LEAF: u8 = 1;
const BRANCH: u8 = 2;
/// The first byte of the definition of a table with one value for each key.
const PLAIN_TABLE: u8 = 3;
/// Reading a page of up to this order, a mebibyte, does no harm even if it is not there.
const HARMLESS_ORDER: u64 = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Refuses every damaged page, so that damage does not spread.
    Writer,
    /// Only reads, and refuses every damaged page.
    Checker,
    /// Checks only the way to the first row, the manifest, which vouches for every other row.
    /// What is sound on a damaged page can then still be read.
    Reader,
}

/// What a tree's pages hold.
#[derive(Debug, Clone, Copy)]
enum Contents {
    TableDefinitions,
    /// The widths are `None` where they vary.
    Rows {
        key: Option<u32>,
        value: Option<u32>,
    },
}

#[derive(Debug, Clone, Copy)]
struct Expected {
    checksum: [u8; 16],
    contents: Contents,
    /// Whether the pointer came from a page that passed its own check.
    is_right_place: bool,
    /// Whether it is part of redb's own bookkeeping.
    is_own: bool,
}

#[derive(Debug)]
pub struct Pages {
    role: Role,
    header: Option<RedbHeader>,
    /// By offset, the pages that are pointed to and have not been read yet.
    expected: HashMap<u64, Expected>,
    /// The offsets and sizes of those that are redb's own, and perhaps of some since read.
    own: Vec<(u64, usize)>,
}

impl Pages {
    pub fn new(role: Role) -> Self {
        Self { role, header: None, expected: HashMap::default(), own: Vec::new() }
    }

    /// Starts afresh if another process has committed.
    pub fn header_read(&mut self, header: RedbHeader) {
        let commit = if self.role == Role::Writer { RedbHeader::primary } else { RedbHeader::published };
        if self.header.replace(header).is_none_or(|last| commit(&last) != commit(&header)) {
            self.expected.clear();
            self.own.clear();
            for (root, is_own) in commit(&header).roots() {
                self.expect(root, Contents::TableDefinitions, true, is_own);
            }
        }
    }

    /// Says whether this header makes another commit the latest.
    pub fn header_written(&mut self, header: RedbHeader) -> bool {
        self.header.replace(header).is_none_or(|last| last.primary() != header.primary())
    }

    pub fn written(&mut self, offset: u64, len: usize) {
        for page in (offset..offset + len as u64).step_by(PAGE_BYTES as usize) {
            self.expected.remove(&page);
        }
    }

    /// The offset and size of one of redb's own pages that has not been checked yet.
    pub fn take_unchecked_own(&mut self) -> Option<(u64, usize)> {
        std::iter::from_fn(|| self.own.pop()).find(|(offset, _)| self.expected.contains_key(offset))
    }

    /// Whether nothing can be done without the page at `offset`.
    pub fn is_vital(&self, offset: u64) -> bool {
        self.role != Role::Reader || self.expected.contains_key(&offset)
    }

    pub fn check(&mut self, offset: u64, page: &[u8]) -> Result {
        let Some(Expected { checksum, contents, is_right_place, is_own }) = self.expected.remove(&offset)
        else {
            return Ok(());
        };
        let is_sound = sound_part(page, contents, u128::from_le_bytes(checksum)).is_some();
        let has_rows = matches!(contents, Contents::Rows { .. });
        if !(is_sound || self.role == Role::Reader && has_rows && is_right_place) {
            return Err(unsound(offset));
        }
        let wanted = if self.role == Role::Reader && has_rows { 1 } else { usize::MAX };
        children(page).take(wanted).for_each(|(_, child)| self.expect(child, contents, is_sound, is_own));
        if !has_rows && page.first() == Some(&LEAF) {
            tables(page).for_each(|(root, contents)| self.expect(root, contents, true, is_own));
        }
        Ok(())
    }

    fn expect(&mut self, page: Pointer, contents: Contents, is_right_place: bool, is_own: bool) {
        if let Some(offset) = self.header.as_ref().and_then(|header| header.offset(page)) {
            let checksum = page.checksum.to_le_bytes();
            self.expected.insert(offset, Expected { checksum, contents, is_right_place, is_own });
            self.own.extend(is_own.then_some((offset, (PAGE_BYTES << page.order()) as usize)));
        }
    }
}

fn unsound(offset: u64) -> Error {
    Error::damaged(format_args!("redb's page at byte {offset} fails its checksum"))
}

/// The bytes that a page's checksum covers, if they match it.
fn sound_part(page: &[u8], contents: Contents, checksum: u128) -> Option<&[u8]> {
    used_part(page, contents).filter(|used| xxh3_128(used) == checksum)
}

/// Every byte that the latest commit needs, apart from the header. It fails rather than miss any.
pub fn bytes_in_use(part: &dyn Device, header: &RedbHeader) -> Result<Vec<Range<u64>>> {
    let mut pending =
        Vec::from_iter(header.primary().roots().map(|(root, _)| (root, Contents::TableDefinitions)));
    let (mut in_use, mut page, len) = (Vec::new(), Vec::new(), part.size().map_err(failure)?);
    while let Some((pointer, contents)) = pending.pop() {
        let offset = header.offset(pointer).ok_or_else(|| unsound(len))?;
        page.resize(len.min(PAGE_BYTES << pointer.order()) as usize, 0);
        part.fill(offset, &mut page).map_err(failure)?;
        let used = sound_part(&page, contents, pointer.checksum).ok_or_else(|| unsound(offset))?;
        in_use.push(offset..offset + used.len() as u64);
        pending.extend(children(&page).map(|(_, child)| (child, contents)));
        if matches!(contents, Contents::TableDefinitions) && page.first() == Some(&LEAF) {
            if definitions(&page).any(|definition| definition.first() != Some(&PLAIN_TABLE)) {
                return Err(Error::unusable("it holds a table of another program's"));
            }
            pending.extend(tables(&page));
        }
    }
    Ok(in_use)
}

/// redb takes the memory for a page before it reads it, and a damaged pointer can claim 4 GiB.
/// This cuts down any pointer to a page that is larger than the file.
pub fn disarm<E>(page: &mut [u8], file_len: impl FnOnce() -> Result<u64, E>) -> Result<(), E> {
    let large: Vec<_> = children(page).filter(|(_, child)| child.order() > HARMLESS_ORDER).collect();
    if !large.is_empty() {
        let file_len = file_len()?;
        for (at, _) in large.into_iter().filter(|(_, child)| PAGE_BYTES << child.order() > file_len) {
            page[at + 7] = 0;
        }
    }
    Ok(())
}

/// How many rows a leaf has, or keys a branch.
fn count(page: &[u8]) -> usize {
    field(page, 2).map_or(0, u16::from_le_bytes).into()
}

/// The `index`th of the 32-bit offsets that start at `table`.
fn end(page: &[u8], table: usize, index: usize) -> Option<usize> {
    field_u32(page, table + 4 * index).map(|end| end as usize)
}

/// The pointers of a branch, and where the number of each is.
fn children(page: &[u8]) -> impl Iterator<Item = (usize, Pointer)> {
    let children = if page.first() == Some(&BRANCH) { count(page) + 1 } else { 0 };
    (0..children).map_while(move |child| {
        let at = 8 + 16 * children + 8 * child;
        Some((at, Pointer::at(page, at, 8 + 16 * child)?))
    })
}

/// A leaf of definitions, from the start of each.
fn definitions(page: &[u8]) -> impl Iterator<Item = &[u8]> {
    // The ends of the values follow those of the keys, so each value starts at the end before its own.
    (0..count(page)).filter_map(move |index| page.get(end(page, 4, count(page) + index - 1)?..))
}

/// The roots of the tables that a leaf of definitions names.
fn tables(page: &[u8]) -> impl Iterator<Item = (Pointer, Contents)> {
    definitions(page).filter_map(|definition| {
        let width = |at: usize| field_u32(definition, at + 1).filter(|_| definition[at] != 0);
        let root = Pointer::at(definition, 10, 18)?;
        let has_root = definition[0] == PLAIN_TABLE && definition[9] != 0;
        has_root.then(|| (root, Contents::Rows { key: width(42), value: width(47) }))
    })
}

/// The bytes that a page's checksum covers.
fn used_part(page: &[u8], contents: Contents) -> Option<&[u8]> {
    let count = count(page);
    let last = count.checked_sub(1)?;
    let (key, value) = match contents {
        Contents::TableDefinitions => (None, None),
        Contents::Rows { key, value } => (key, value),
    };
    let all = |width: u32| width as usize * count;
    let end_of_keys = |start| key.map_or_else(|| end(page, start, last), |width| Some(start + all(width)));
    let len = match (*page.first()?, value) {
        (BRANCH, _) => end_of_keys(8 + 24 * (count + 1))?,
        (LEAF, Some(width)) => end_of_keys(4)? + all(width),
        (LEAF, None) => end(page, 4, if key.is_some() { last } else { count + last })?,
        _ => return None,
    };
    page.get(..len)
}
