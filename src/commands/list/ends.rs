//! Pushing to and popping from the ends of lists.

use std::borrow::Cow;

use super::reply_with_elements;
use crate::commands::Wait;
use crate::commands::common::multi_pop::{MultiPop, from_first, wait};
use crate::commands::prelude::*;
use crate::types::list::End::{self, Left, Right};
use crate::types::list::List;

pub const COMMANDS: &[Command] = &[
    Command::write("lpush", -3, |db, args, out| push(db, args, out, Left, true))
        .keys(KeyArgs::First)
        .syntax("key element [element ...]")
        .about("Add elements at the head, one after another, and return the length.", "O(log N) an element")
        .example("lpush stack a b"),
    Command::write("rpush", -3, |db, args, out| push(db, args, out, Right, true))
        .keys(KeyArgs::First)
        .syntax("key element [element ...]")
        .about("Add elements at the tail, and return the length.", "O(log N) an element")
        .example("rpush jobs a b"),
    Command::write("lpushx", -3, |db, args, out| push(db, args, out, Left, false))
        .keys(KeyArgs::First)
        .syntax("key element [element ...]")
        .about("As LPUSH, only if the list exists.", "O(log N) an element")
        .example("lpush stack a\nlpushx stack b"),
    Command::write("rpushx", -3, |db, args, out| push(db, args, out, Right, false))
        .keys(KeyArgs::First)
        .syntax("key element [element ...]")
        .about("As RPUSH, only if the list exists.", "O(log N) an element")
        .example("rpush jobs a\nrpushx jobs b"),
    Command::write("lpop", -2, |db, args, out| pop(db, args, out, Left))
        .keys(KeyArgs::First)
        .reply(ReplyForm::ListOrNilWith(2))
        .takes(Taken::Strings)
        .syntax("key [count]")
        .about("Remove and return the first element, or the first count.", "O(log N + M)")
        .example("rpush jobs a b\nlpop jobs"),
    Command::write("rpop", -2, |db, args, out| pop(db, args, out, Right))
        .keys(KeyArgs::First)
        .reply(ReplyForm::ListOrNilWith(2))
        .takes(Taken::Strings)
        .syntax("key [count]")
        .about("Remove and return the last element, or the last count.", "O(log N + M)")
        .example("rpush jobs a b\nrpop jobs"),
    Command::blocking("blpop", -3, TimeoutArg::LastInSeconds, |db, args, out| blocking_pop(db, args, out, Left))
        .keys(KeyArgs::AllButLast)
        .reply(ReplyForm::ListOrNil)
        .takes(Taken::Strings)
        .columns(|_| "key element")
        .syntax("key [key ...] timeout")
        .about("Pop from the head of the first list that has an element, waiting up to timeout seconds, or without limit for 0. Returns the key and the element.", "O(log N) a key")
        .example("rpush jobs a\nblpop jobs 5"),
    Command::blocking("brpop", -3, TimeoutArg::LastInSeconds, |db, args, out| blocking_pop(db, args, out, Right))
        .keys(KeyArgs::AllButLast)
        .reply(ReplyForm::ListOrNil)
        .takes(Taken::Strings)
        .columns(|_| "key element")
        .syntax("key [key ...] timeout")
        .about("As BLPOP, from the tail.", "O(log N) a key")
        .example("lpush jobs a\nbrpop jobs 5"),
    Command::write("lmpop", -4, |db, args, out| multi_pop(db, out, MultiPop::parse(args, end)?).map(drop))
        .keys(KeyArgs::Counted(0))
        .reply(ReplyForm::ListOrNil)
        .takes(Taken::Strings)
        .columns(|_| "key element")
        .syntax("numkeys key [key ...] LEFT|RIGHT [COUNT count]")
        .about("Pop from the first list that has elements. Returns its key and the elements.", "O(log N + M)")
        .example("rpush jobs a b c\nlmpop 2 urgent jobs left count 2"),
    Command::blocking("blmpop", -5, TimeoutArg::FirstInSeconds, blmpop)
        .keys(KeyArgs::Counted(1))
        .reply(ReplyForm::ListOrNil)
        .takes(Taken::Strings)
        .columns(|_| "key element")
        .syntax("timeout numkeys key [key ...] LEFT|RIGHT [COUNT count]")
        .about("As LMPOP, waiting up to timeout seconds, or without limit for 0.", "O(log N + M)")
        .example("rpush jobs a b c\nblmpop 5 1 jobs left count 2"),
    Command::write("lmove", 5, |db, args, out| transfer(db, out, args.words(2)?, [end(args)?, end(args)?]).map(drop))
        .keys(KeyArgs::FirstTwo)
        .takes(Taken::Strings)
        .syntax("source destination LEFT|RIGHT LEFT|RIGHT")
        .about("Move an element from an end of one list to an end of another, and return it.", "O(log N)")
        .example("rpush jobs a b\nlmove jobs working left right"),
    Command::write("rpoplpush", 3, |db, args, out| transfer(db, out, args.words(2)?, [Right, Left]).map(drop))
        .keys(KeyArgs::FirstTwo)
        .takes(Taken::Strings)
        .syntax("source destination")
        .about("The same as LMOVE with RIGHT LEFT.", "O(log N)")
        .example("lpush jobs a b\nrpoplpush jobs working"),
    Command::blocking("blmove", 6, TimeoutArg::LastInSeconds, |db, args, out| blocking_transfer(db, out, args.words(2)?, [end(args)?, end(args)?], args.word()?))
        .keys(KeyArgs::FirstTwo)
        .takes(Taken::Strings)
        .syntax("source destination LEFT|RIGHT LEFT|RIGHT timeout")
        .about("As LMOVE, waiting up to timeout seconds, or without limit for 0.", "O(log N)")
        .example("rpush jobs a\nblmove jobs working left right 5"),
    Command::blocking("brpoplpush", 4, TimeoutArg::LastInSeconds, |db, args, out| blocking_transfer(db, out, args.words(2)?, [Right, Left], args.word()?))
        .keys(KeyArgs::FirstTwo)
        .takes(Taken::Strings)
        .syntax("source destination timeout")
        .about("The same as BLMOVE with RIGHT LEFT.", "O(log N)")
        .example("lpush jobs a\nbrpoplpush jobs working 5"),
];

fn end(args: &mut Args) -> Result<End> {
    match args.keyword().as_deref() {
        Some("left") => Ok(Left),
        Some("right") => Ok(Right),
        _ => Err(Error::SYNTAX),
    }
}

fn push(db: &mut Writer, args: &mut Args, out: &mut Replies, end: End, may_create: bool) -> Result {
    let key = args.word()?;
    let mut list = List::open_or_empty(db, key)?;
    if may_create || !list.is_empty() {
        args.rest().iter().try_for_each(|element| list.push(db, end, element))?;
        list.save(db, key)?;
    }
    out.count(list.len())
}

/// Removes the element at `end` of a list that has one, after showing it to `take`.
fn pop_one<T>(
    db: &mut Writer,
    list: &mut List,
    end: End,
    take: impl FnOnce(Cow<[u8]>) -> Result<T>,
) -> Result<T> {
    let position = list.nearest(end, 1);
    let taken = take(list.get(db, position.start)?)?;
    list.remove_range(db, position)?;
    Ok(taken)
}

fn pop_many(db: &mut Writer, out: &mut Replies, list: &mut List, end: End, count: u64) -> Result {
    let positions = list.nearest(end, count);
    reply_with_elements(db, out, list.elements(positions.clone(), end.inward()))?;
    list.remove_range(db, positions)
}

fn pop(db: &mut Writer, args: &mut Args, out: &mut Replies, end: End) -> Result {
    let key = args.word()?;
    let count = match args.len() {
        0 => None,
        1 => Some(args.count()?),
        _ => return Err(Error::arity(args.name)),
    };
    let Some(mut list) = List::open(db, key)? else {
        return if count.is_some() { out.nil_array() } else { out.nil() };
    };
    match count {
        Some(0) => return out.array(0),
        Some(count) => pop_many(db, out, &mut list, end, count)?,
        None => pop_one(db, &mut list, end, |element| out.bulk(element))?,
    }
    list.save(db, key)
}

fn blocking_pop(db: &mut Writer, args: &mut Args, out: &mut Replies, end: End) -> Result<Option<Wait>> {
    let wait = wait(db, args.last()?)?;
    let popped = from_first(db, args.rest(), out, |list, db, out, key| {
        out.array(2)?;
        out.bulk(key)?;
        pop_one(db, list, end, |element| out.bulk(element))
    })?;
    Ok((!popped).then_some(wait))
}

fn multi_pop(db: &mut Writer, out: &mut Replies, request: MultiPop<End>) -> Result<bool> {
    from_first(db, request.keys, out, |list, db, out, key| {
        out.array(2)?;
        out.bulk(key)?;
        pop_many(db, out, list, request.end, request.count)
    })
}

fn blmpop(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result<Option<Wait>> {
    let (timeout, request) = (args.word()?, MultiPop::parse(args, end)?);
    let wait = wait(db, timeout)?;
    Ok((!multi_pop(db, out, request)?).then_some(wait))
}

/// Says whether there was an element to move.
fn transfer(db: &mut Writer, out: &mut Replies, keys: &[&[u8]], [from, to]: [End; 2]) -> Result<bool> {
    let Some(mut source) = List::open(db, keys[0])? else {
        return out.nil().map(|()| false);
    };
    let other = (keys[0] != keys[1]).then(|| List::open_or_empty(db, keys[1])).transpose()?;
    let element = pop_one(db, &mut source, from, |element| Ok(element.into_owned()))?;
    if other.is_some() {
        source.save(db, keys[0])?;
    }
    let mut destination = other.unwrap_or(source);
    destination.push(db, to, &element)?;
    destination.save(db, keys[1])?;
    out.bulk(element).map(|()| true)
}

fn blocking_transfer(
    db: &mut Writer,
    out: &mut Replies,
    keys: &[&[u8]],
    ends: [End; 2],
    timeout: &[u8],
) -> Result<Option<Wait>> {
    let wait = wait(db, timeout)?;
    Ok((!transfer(db, out, keys, ends)?).then_some(wait))
}
