//! Changing a document's arrays.

use super::matches::Each;
use super::{NO_ARRAY, integer, nearest, no_more, value};
use crate::commands::prelude::*;
use crate::types::json::{Edit, Json, MAX_BYTES, Match, Step, TOO_MUCH_WORK, Type};

pub const COMMANDS: &[Command] = &[
    Command::write("json.arrappend", -4, |db, args, out| insert(db, arrays(args)?, None, args, out))
        .keys(KeyArgs::First)
        .syntax("key path json [json ...]")
        .about("Add values to the end of an array, and count its elements.", "O(log N) a value")
        .example("json.set user $ '{\"tags\":[\"new\"]}'\njson.arrappend user .tags '\"vip\"'"),
    Command::write("json.arrinsert", -5, |db, args, out| {
        insert(db, arrays(args)?, Some(integer(args.word()?)?), args, out)
    })
    .keys(KeyArgs::First)
    .syntax("key path index json [json ...]")
    .about("Put values into an array before a position, and count its elements.", "O(log N) a value")
    .example("json.set steps $ '[1,3]'\njson.arrinsert steps . 1 2"),
    Command::write("json.arrpop", -2, pop)
        .keys(KeyArgs::First)
        .takes(Taken::Strings)
        .reply(ReplyForm::Json)
        .syntax("key [path [index]]")
        .about(
            "Take an array's last element, or the one nearest to a position, and get it as JSON.",
            "O(log N + M)",
        )
        .example("json.set steps $ '[1,2,3]'\njson.arrpop steps . 0"),
    Command::write("json.arrtrim", 5, trim)
        .keys(KeyArgs::First)
        .syntax("key path start stop")
        .about(
            "Keep only an array's elements from start to stop, both included, and count them.",
            "O(log N + M)",
        )
        .example("json.set steps $ '[1,2,3,4]'\njson.arrtrim steps . -2 -1"),
];

/// Takes `key [path]`.
fn arrays<'a>(args: &mut Args<'a>) -> Result<Each<'a>> {
    let (key, path) = (args.word()?, args.optional().unwrap_or(b"."));
    Ok(Each { key, path, wanted: |kind| kind == Type::Array, missing: NO_ARRAY })
}

fn insert(db: &mut Writer, each: Each, index: Option<i64>, args: &mut Args, out: &mut Replies) -> Result {
    let values: Vec<Json> = args.rest().iter().map(|text| value(text)).collect::<Result<_>>()?;
    let answers = each.change(db, |_, _, Match { item: array, .. }| {
        let len = array.length();
        let position = match index {
            None => Some(len),
            Some(index @ ..0) => len.checked_add_signed(index),
            Some(index) => Some(index as u64).filter(|&position| position <= len),
        };
        let position = position.ok_or(Error::fixed("ERR index out of bounds"))?;
        Ok((Some(Edit::Insert(position, &values)), len + values.len() as u64))
    })?;
    answers.reply(out, Replies::count)
}

fn pop(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (each, index) = (arrays(args)?, args.optional().map_or(Ok(-1), integer)?);
    no_more(args)?;
    let mut taken_bytes = 0;
    let answers = each.change(db, |db, document, Match { place, item: array }| {
        let step = Step::Index(nearest(index, array.length()) as i64);
        let Some(element) = document.child(db, array, step)? else {
            return Ok((None, None));
        };
        let text = document.text_of(db, &element)?.into_owned();
        place.push(step);
        // Only a path that matches arrays over and over takes more than there is.
        taken_bytes += text.len();
        if taken_bytes > 2 * MAX_BYTES { Err(TOO_MUCH_WORK) } else { Ok((Some(Edit::Remove), Some(text))) }
    })?;
    answers.reply(out, |out, element| match element {
        Some(element) => out.json(element),
        None => out.nil(),
    })
}

fn trim(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (each, start, stop) = (arrays(args)?, integer(args.word()?)?, integer(args.word()?)?);
    let answers = each.change(db, |_, _, Match { item: array, .. }| {
        let len = array.length();
        let (first, last) = (nearest(start, len), nearest(stop, len));
        let kept = if len == 0 || start >= len as i64 || first > last { 0..0 } else { first..last + 1 };
        Ok((Some(Edit::Keep(kept.clone())), kept.end - kept.start))
    })?;
    answers.reply(out, Replies::count)
}
