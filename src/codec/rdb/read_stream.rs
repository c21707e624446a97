//! Decodes a stream: its listpacks of entries, its counters, then its groups.

use smallvec::SmallVec;

use super::input::Input;
use super::listpack::{Items, Text};
use super::read_value::Remark;
use super::{entry_flag, malformed, tag};
use crate::codec::model::{Part, Take};
use crate::error::{Error, Result};
use crate::store::Millis;
use crate::types::stream::{Counters, Id};

fn bad_stream() -> Error {
    malformed("a stream")
}

fn ensure(holds: bool) -> Result {
    if holds { Ok(()) } else { Err(bad_stream()) }
}

fn id(input: &mut Input) -> Result<Id> {
    Ok(Id { ms: input.length()?, seq: input.length()? })
}

/// The entries read so far.
#[derive(Default)]
struct Seen {
    len: u64,
    first: Option<Id>,
}

pub fn parts(input: &mut Input, tag: u8, take: Take) -> Result<Remark> {
    let (mut buffer, mut seen) = (Vec::new(), Seen::default());
    for _ in 0..input.length()? {
        let base = Id::from_bytes(input.string(&mut buffer)?.try_into().map_err(|_| bad_stream())?);
        entries(Items::listpack(input.string(&mut buffer)?)?, base, &mut seen, take)?;
    }
    ensure(input.length()? == seen.len)?;
    let mut counters = Counters { last_id: id(input)?, max_deleted_id: Id::MIN, entries_added: seen.len };
    if tag >= tag::STREAM_WITH_COUNTERS {
        let _first = id(input)?;
        (counters.max_deleted_id, counters.entries_added) = (id(input)?, input.length()?);
    }
    take(Part::Counters(counters))?;
    for _ in 0..input.length()? {
        let (name, last_id) = (input.string(&mut buffer)?, id(input)?);
        let entries_read = match seen.first {
            _ if tag >= tag::STREAM_WITH_COUNTERS => Some(input.length()?).filter(|&read| read as i64 >= 0),
            // The oldest form does not say, but at either end of the stream it follows.
            None => Some(0),
            Some(_) if last_id == counters.last_id => Some(seen.len),
            Some(first) => (last_id <= first).then_some((last_id == first).into()),
        };
        take(Part::Group { name, last_id, entries_read })?;
        group(input, tag, take)?;
    }
    let has_producers = tag >= tag::STREAM_WITH_PRODUCERS && skip_producers(input)?;
    Ok(has_producers.then_some("its record of IDMP producers is not kept"))
}

fn entries(mut items: Items, base: Id, seen: &mut Seen, take: Take) -> Result {
    // Live and deleted entries still to come.
    let mut left = [items.int()?, items.int()?];
    let shared_fields = (0..items.int()?).map(|_| items.text()).collect::<Result<Vec<_>>>()?;
    ensure(items.int()? == 0)?;
    let mut texts: Vec<Text> = Vec::new();
    while items.has_more() {
        let (flags, ms, seq) = (items.int()?, items.int()?, items.int()?);
        let id = Id { ms: base.ms.wrapping_add_signed(ms), seq: base.seq.wrapping_add_signed(seq) };
        texts.clear();
        if flags & entry_flag::SAME_FIELDS != 0 {
            for field in &shared_fields {
                texts.extend([*field, items.text()?]);
            }
        } else {
            for _ in 0..items.int()? {
                texts.extend([items.text()?, items.text()?]);
            }
        }
        let _items_in_entry = items.int()?;
        let is_deleted = flags & entry_flag::DELETED != 0;
        ensure(left[usize::from(is_deleted)] > 0)?;
        left[usize::from(is_deleted)] -= 1;
        if !is_deleted {
            seen.len += 1;
            seen.first.get_or_insert(id);
            take(Part::Entry(id, &texts.iter().map(|text| &**text).collect::<SmallVec<_, 16>>()))?;
        }
    }
    ensure(left == [0, 0])
}

struct Pending {
    id: Id,
    delivered: Millis,
    count: u64,
    /// Its consumer's place in the group, once that has claimed it.
    owner: Option<u32>,
    is_released: bool,
}

/// Pending entries come before the consumers that own them, so a group's are held in memory.
fn group(input: &mut Input, tag: u8, take: Take) -> Result {
    let mut pending = Vec::new();
    for _ in 0..input.length()? {
        let (id, delivered, count) = (Id::from_bytes(input.array()?), input.millis()?, input.length()?);
        pending.push(Pending { id, delivered, count, owner: None, is_released: false });
    }
    pending.sort_unstable_by_key(|entry| entry.id);
    let mut names = Vec::new();
    for place in 0..u32::try_from(input.length()?).map_err(|_| bad_stream())? {
        let mut name = Vec::new();
        input.string(&mut name)?;
        let seen = input.millis()?;
        let active = if tag >= tag::STREAM_WITH_ACTIVITY { input.millis()? } else { seen };
        take(Part::Consumer { name: &name, seen, active: (active != -1).then_some(active) })?;
        for _ in 0..input.length()? {
            unclaimed(input, &mut pending)?.owner = Some(place);
        }
        names.push(name);
    }
    let mut emit = |entry: &Pending, consumer: Option<&[u8]>| {
        take(Part::Pending { id: entry.id, consumer, delivered: entry.delivered, count: entry.count })
    };
    for _ in 0..if tag >= tag::STREAM_WITH_RELEASES { input.length()? } else { 0 } {
        let entry = unclaimed(input, &mut pending)?;
        entry.is_released = true;
        emit(entry, None)?;
    }
    let mut owned = pending.iter().filter(|entry| !entry.is_released);
    owned.try_for_each(|entry| emit(entry, Some(&names[entry.owner.ok_or_else(bad_stream)? as usize])))
}

/// Reads an id, which must be that of a pending entry that nobody has named yet.
fn unclaimed<'p>(input: &mut Input, pending: &'p mut [Pending]) -> Result<&'p mut Pending> {
    let id = Id::from_bytes(input.array()?);
    let at = pending.binary_search_by_key(&id, |entry| entry.id).map_err(|_| bad_stream())?;
    Some(&mut pending[at]).filter(|entry| entry.owner.is_none() && !entry.is_released).ok_or_else(bad_stream)
}

/// Passes over what XADD's IDMP options remember, and says whether there was anything.
fn skip_producers(input: &mut Input) -> Result<bool> {
    // How long and how many it keeps.
    input.skip_lengths(2)?;
    let producers = input.length()?;
    for _ in 0..producers {
        input.skip_string()?;
        (0..input.length()?).try_for_each(|_| input.skip_string().and_then(|()| input.skip_lengths(2)))?;
    }
    // How many it has added and refused.
    input.skip_lengths(2)?;
    Ok(producers > 0)
}
