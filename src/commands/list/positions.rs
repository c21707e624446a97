//! Lists by index and by value.

use super::reply_with_elements;
use crate::commands::common::index_range;
use crate::commands::prelude::*;
use crate::store::Direction;
use crate::types::list::{End, List, Search};

pub const COMMANDS: &[Command] = &[
    Command::read("llen", 2, |db, args, out| out.count(List::open_or_empty(db, args.word()?)?.len()))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Count a list's elements.", "O(log N)")
        .example("rpush jobs a b\nllen jobs"),
    Command::read("lindex", 3, lindex)
        .keys(KeyArgs::First)
        .syntax("key index")
        .about("Return the element at an index: 0 is the first, -1 the last.", "O(log N)")
        .example("rpush jobs a b\nlindex jobs -1"),
    Command::read("lrange", 4, lrange)
        .keys(KeyArgs::First)
        .columns(|_| "element")
        .syntax("key start stop")
        .about("Return the elements from start to stop, both included; 0 -1 is all of them.", "O(log N + M)")
        .example("rpush jobs a b c\nlrange jobs 0 -1"),
    Command::read("lpos", -3, lpos)
        .keys(KeyArgs::First)
        .syntax("key element [RANK rank] [COUNT count] [MAXLEN length]")
        .about("Find an element's index. RANK picks a later match, from the tail if negative; COUNT returns several, or all for 0; MAXLEN limits the search.", "O(N)")
        .example("rpush jobs a b a\nlpos jobs a rank -1"),
    Command::write("lset", 4, lset)
        .keys(KeyArgs::First)
        .syntax("key index element")
        .about("Replace the element at an index.", "O(log N)")
        .example("rpush jobs a b\nlset jobs 0 first"),
    Command::write("linsert", 5, linsert)
        .keys(KeyArgs::First)
        .syntax("key BEFORE|AFTER pivot element")
        .about("Insert beside the first element equal to pivot. Returns the length, or -1 if there is no such element.", "O(the pivot's index)")
        .example("rpush jobs a c\nlinsert jobs before c b"),
    Command::write("lrem", 4, lrem)
        .keys(KeyArgs::First)
        .syntax("key count element")
        .about("Remove up to count copies of an element: from the tail if count is negative, all of them for 0.", "O(N)")
        .example("rpush jobs a b a\nlrem jobs 0 a"),
    Command::write("ltrim", 4, ltrim)
        .keys(KeyArgs::First)
        .syntax("key start stop")
        .about("Keep only the elements from start to stop.", "O(log N + M), for the M that go")
        .example("lpush recent a b c\nltrim recent 0 1"),
];

fn position(list: &List, index: i64) -> Option<u64> {
    index_range(index, index, list.len()).next()
}

fn lindex(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    match List::open(db, args.word()?)? {
        Some(list) if let Some(at) = position(&list, args.int()?) => out.bulk(list.get(db, at)?),
        _ => out.nil(),
    }
}

fn lrange(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, start, stop) = (args.word()?, args.int()?, args.int()?);
    let list = List::open_or_empty(db, key)?;
    reply_with_elements(db, out, list.elements(index_range(start, stop, list.len()), Direction::Forward))
}

fn lpos(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, element) = (args.word()?, args.word()?);
    let unlimited_if_zero = |number: i64| if number == 0 { u64::MAX } else { number as u64 };
    let (mut search, mut wants_list) = (Search::first(1, End::Left), false);
    while let Some(option) = args.keyword() {
        match option.as_str() {
            "rank" => {
                let rank = args.int_between(-i64::MAX, i64::MAX)?;
                search.from = if rank < 0 { End::Right } else { End::Left };
                search.skip = rank.unsigned_abs().checked_sub(1).ok_or(Error::argument(
                    "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
                     or use negative to start from the end of the list",
                ))?;
            }
            "count" => {
                search.wanted = unlimited_if_zero(args.int_in(0.., "COUNT can't be negative")?);
                wants_list = true;
            }
            "maxlen" => search.reach = unlimited_if_zero(args.int_in(0.., "MAXLEN can't be negative")?),
            _ => return Err(Error::SYNTAX),
        }
    }
    let found = List::open_or_empty(db, key)?.find(db, element, search)?;
    if wants_list {
        out.array(found.len() as u64)?;
    } else if found.is_empty() {
        out.nil()?;
    }
    found.into_iter().try_for_each(|position| out.count(position))
}

fn lset(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let mut list = List::open(db, key)?.ok_or(Error::NO_SUCH_KEY)?;
    let at = position(&list, args.int()?).ok_or(Error::fixed("ERR index out of range"))?;
    list.replace(db, at, args.word()?)?;
    list.save(db, key)?;
    out.ok()
}

fn linsert(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let offset = match args.keyword().as_deref() {
        Some("before") => 0,
        Some("after") => 1,
        _ => return Err(Error::SYNTAX),
    };
    let Some(mut list) = List::open(db, key)? else {
        return out.int(0);
    };
    let Some(pivot) = list.find(db, args.word()?, Search::first(1, End::Left))?.pop() else {
        return out.int(-1);
    };
    list.insert(db, pivot + offset, args.word()?)?;
    list.save(db, key)?;
    out.count(list.len())
}

fn lrem(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, count) = (args.word()?, args.int_between(-i64::MAX, i64::MAX)?);
    let wanted = if count == 0 { u64::MAX } else { count.unsigned_abs() };
    let mut list = List::open_or_empty(db, key)?;
    let mut found =
        list.find(db, args.word()?, Search::first(wanted, if count < 0 { End::Right } else { End::Left }))?;
    // From the tail, so that each removal leaves the other positions as they are.
    found.sort_unstable();
    for run in found.chunk_by(|a, b| a + 1 == *b).rev() {
        list.remove_range(db, run[0]..run[0] + run.len() as u64)?;
    }
    if !found.is_empty() {
        list.save(db, key)?;
    }
    out.count(found.len() as u64)
}

fn ltrim(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, start, stop) = (args.word()?, args.int()?, args.int()?);
    if let Some(mut list) = List::open(db, key)? {
        let kept = index_range(start, stop, list.len());
        list.remove_range(db, kept.end..list.len())?;
        list.remove_range(db, 0..kept.start)?;
        list.save(db, key)?;
    }
    out.ok()
}
