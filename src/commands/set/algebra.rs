//! Intersections, unions and differences of sets.

use std::ops::{ControlFlow, DerefMut};

use foldhash::HashSet;

use crate::commands::common::cardinality_limit;
use crate::commands::prelude::*;
use crate::text::number::parse_int;
use crate::types::set::{PACKED_MEMBERS, Probe, Set};

pub const COMMANDS: &[Command] = &[
    Command::read("sinter", -2, |db, args, out| reply(db, args, out, Operation::Intersection))
        .keys(KeyArgs::All)
        .columns(|_| "member")
        .syntax("key [key ...]")
        .about("Return the members that are in all the sets.", "O(M log N) a set, for the M in the smallest")
        .example("sadd ana chess rust\nsadd li chess\nsinter ana li"),
    Command::read("sunion", -2, |db, args, out| reply(db, args, out, Operation::Union))
        .keys(KeyArgs::All)
        .columns(|_| "member")
        .syntax("key [key ...]")
        .about("Return the members that are in any of the sets.", "O(N log N), for all their members")
        .example("sadd ana rust\nsadd li chess\nsunion ana li"),
    Command::read("sdiff", -2, |db, args, out| reply(db, args, out, Operation::Difference))
        .keys(KeyArgs::All)
        .columns(|_| "member")
        .syntax("key [key ...]")
        .about(
            "Return the members of the first set that are in none of the others.",
            "O(M log N) a set, for the M in the first",
        )
        .example("sadd ana chess rust\nsadd li chess\nsdiff ana li"),
    Command::write("sinterstore", -3, |db, args, out| store(db, args, out, Operation::Intersection))
        .keys(KeyArgs::All)
        .syntax("destination key [key ...]")
        .about("Store what SINTER would return, and count it.", "as SINTER")
        .example("sadd ana chess rust\nsadd li chess\nsinterstore both ana li"),
    Command::write("sunionstore", -3, |db, args, out| store(db, args, out, Operation::Union))
        .keys(KeyArgs::All)
        .syntax("destination key [key ...]")
        .about("Store what SUNION would return, and count it.", "as SUNION")
        .example("sadd ana rust\nsadd li chess\nsunionstore either ana li"),
    Command::write("sdiffstore", -3, |db, args, out| store(db, args, out, Operation::Difference))
        .keys(KeyArgs::All)
        .syntax("destination key [key ...]")
        .about("Store what SDIFF would return, and count it.", "as SDIFF")
        .example("sadd ana chess rust\nsadd li chess\nsdiffstore only ana li"),
    Command::read("sintercard", -3, sintercard)
        .keys(KeyArgs::Counted(0))
        .syntax("numkeys key [key ...] [LIMIT limit]")
        .about("Count the members that are in all the sets, stopping at the limit.", "as SINTER")
        .example("sadd ana chess rust\nsadd li chess\nsintercard 2 ana li"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Intersection,
    Union,
    Difference,
}

fn open_all(db: &mut Reader, keys: &[&[u8]]) -> Result<Vec<Set>> {
    keys.iter().map(|key| Set::open_or_empty(db, key)).collect()
}

/// Shows `take` each member of the result once, until it breaks off. `db` is a reader or a writer.
fn combine<'t, D: DerefMut<Target = Reader<'t>>>(
    db: &mut D,
    operation: Operation,
    sets: &mut [Set],
    mut take: impl FnMut(&mut D, &[u8]) -> Result<ControlFlow<()>>,
) -> Result {
    if operation == Operation::Intersection {
        sets.sort_by_key(Set::len);
    }
    // A union looks its largest set up instead of remembering it, so memory follows the others.
    let largest = (0..sets.len()).max_by_key(|&at| sets[at].len()).unwrap_or(0);
    let mut seen: HashSet<Vec<u8>> = HashSet::default();
    let sources = if operation == Operation::Union { sets.len() } else { 1 };
    for (at, source) in sets.iter().enumerate().take(sources) {
        let mut members = source.rows().all();
        let others = if operation == Operation::Union { &[] } else { &sets[1..] };
        let mut others: Vec<_> = others.iter().map(|other| other.probe_for(source)).collect();
        while let Some((member, _)) = members.next(db)? {
            let belongs = match operation {
                Operation::Intersection => all_agree(db, &mut others, member, true)?,
                Operation::Difference => all_agree(db, &mut others, member, false)?,
                Operation::Union if at == largest => !seen.contains(member),
                Operation::Union => {
                    (at < largest || !sets[largest].contains(db, member)?) && seen.insert(member.to_vec())
                }
            };
            if belongs && take(db, member)?.is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn all_agree(db: &mut Reader, sets: &mut [Probe], member: &[u8], is_member: bool) -> Result<bool> {
    for set in sets {
        if set.contains(db, member)? != is_member {
            return Ok(false);
        }
    }
    Ok(true)
}

fn reply(mut db: &mut Reader, args: &mut Args, out: &mut Replies, operation: Operation) -> Result {
    let mut sets = open_all(db, args.rest())?;
    // Redis gives a union of small sets of integers in numeric order.
    let is_numeric = operation == Operation::Union && sets.iter().all(Set::is_numeric);
    let (list, mut len, mut numbers) = (out.open(Shape::Array)?, 0, Vec::new());
    combine(&mut db, operation, &mut sets, |_, member| {
        match is_numeric {
            true => numbers.extend(parse_int(member)),
            false => out.bulk(member)?,
        }
        len += 1;
        Ok(ControlFlow::Continue(()))
    })?;
    numbers.sort_unstable();
    numbers.into_iter().try_for_each(|number| out.bulk(itoa::Buffer::new().format(number)))?;
    out.close(list, len)
}

fn store(db: &mut Writer, args: &mut Args, out: &mut Replies, operation: Operation) -> Result {
    let destination = args.word()?;
    let (mut sets, mut result) = (open_all(db, args.rest())?, Set::default());
    // In Redis a small intersection keeps its source's order, unless it is all integers.
    if operation == Operation::Intersection && sets.iter().any(|set| set.len() <= PACKED_MEMBERS as u64) {
        combine(db, operation, &mut sets, |_, member| {
            if parse_int(member).is_some() {
                return Ok(ControlFlow::Continue(()));
            }
            result = Set::of_text();
            Ok(ControlFlow::Break(()))
        })?;
    }
    combine(db, operation, &mut sets, |db, member| {
        result.add(db, member).map(|_| ControlFlow::Continue(()))
    })?;
    result.save(db, destination)?;
    out.count(result.len())
}

fn sintercard(mut db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let key_count = args.int_in(1.., "numkeys should be greater than 0")?;
    let too_many = Error::argument("ERR Number of keys can't be greater than number of args");
    let (keys, limit) = (args.words(key_count as usize).or(Err(too_many))?, cardinality_limit(args)?);
    let (mut sets, mut count) = (open_all(db, keys)?, 0);
    combine(&mut db, Operation::Intersection, &mut sets, |_, _| {
        count += 1;
        Ok(if count == limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    out.count(count)
}
