//! Changing a document's numbers, booleans and strings.

use super::matches::{Answers, Each};
use super::{NOT_STRING, no_more, operand};
use crate::commands::prelude::*;
use crate::types::json::{Edit, Match, Number, Operation, Syntax, Type, scan};

const NO_NUMBER: Error = Error::fixed("ERR Path does not exist or does not contains a number");

pub const COMMANDS: &[Command] = &[
    Command::write("json.numincrby", 4, |db, args, out| calculate(db, args, out, Operation::Add))
        .keys(KeyArgs::First)
        .reply(ReplyForm::JsonNumbers)
        .syntax("key path number")
        .about(
            "Add to a number in a document, and get the result. Two integers give an exact one.",
            "O(log N)",
        )
        .example("json.set config $ '{\"db\":{\"port\":5432}}'\njson.numincrby config .db.port 1"),
    Command::write("json.nummultby", 4, |db, args, out| calculate(db, args, out, Operation::Multiply))
        .keys(KeyArgs::First)
        .reply(ReplyForm::JsonNumbers)
        .syntax("key path number")
        .about("Multiply a number in a document, and get the result.", "O(log N)")
        .example("json.set retry $ '{\"delay\":5}'\njson.nummultby retry .delay 2"),
    Command::write("json.numpowby", 4, |db, args, out| calculate(db, args, out, Operation::Raise))
        .keys(KeyArgs::First)
        .reply(ReplyForm::JsonNumbers)
        .syntax("key path number")
        .about("Raise a number in a document to a power, and get the result.", "O(log N)")
        .example("json.set square $ '{\"side\":4}'\njson.numpowby square .side 2"),
    Command::write("json.toggle", 3, toggle)
        .keys(KeyArgs::First)
        .reply(ReplyForm::Json)
        .syntax("key path")
        .about("Turn true into false or false into true, and get the new value.", "O(log N)")
        .example("json.set config $ '{\"debug\":false}'\njson.toggle config .debug"),
    Command::write("json.strappend", -3, strappend)
        .keys(KeyArgs::First)
        .syntax("key [path] json")
        .about("Add a JSON string to the end of one in a document, and count the bytes.", "O(log N + M)")
        .example("json.set user $ '{\"name\":\"Ann\"}'\njson.strappend user .name '\" Lee\"'"),
];

fn calculate(db: &mut Writer, args: &mut Args, out: &mut Replies, operation: Operation) -> Result {
    const NOT_NUMBER: Error = Error::fixed("bad input number");
    let each = Each { key: args.word()?, path: args.word()?, wanted: Type::is_number, missing: NO_NUMBER };
    // A bad operand matters only once there is a number to use it on.
    let by = operand(args.word()?).and_then(|json| Number::of(&json).ok_or(NOT_NUMBER));
    let answers = each.change(db, |_, _, Match { item, .. }| {
        let result =
            item.packed().and_then(Number::of).ok_or(NO_NUMBER)?.calculate(operation, by.clone()?)?;
        Ok((Some(Edit::Replace(result.clone().into())), result))
    })?;
    out.json(as_json(answers))
}

fn as_json(answers: Answers<String>) -> String {
    match answers {
        Answers::Last(result) => result,
        Answers::All(results) => format!(
            "[{}]",
            Vec::from_iter(results.iter().map(|result| result.as_deref().unwrap_or("null"))).join(",")
        ),
    }
}

/// The reply of JSON.NUMINCRBY and its kin, from the result for each match.
pub fn numbers_as_json(results: Vec<Option<String>>, syntax: Syntax) -> Result<String> {
    Answers::of(results, syntax).map(as_json).ok_or(NO_NUMBER)
}

fn toggle(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let missing = Error::fixed("ERR Path does not exist or not a bool");
    let each = Each { key: args.word()?, path: args.word()?, wanted: |kind| kind == Type::Boolean, missing };
    let answers = each.change(db, |_, _, Match { item, .. }| {
        let new = item.packed() == Some("false");
        Ok((Some(Edit::Replace(scan::boolean(new).into())), new))
    })?;
    match answers {
        Answers::Last(new) => out.json(scan::boolean(new)),
        all => all.reply(out, Replies::int),
    }
}

fn strappend(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, suffix, path) = (args.word()?, args.last()?, args.optional().unwrap_or(b"."));
    no_more(args)?;
    let missing = Error::fixed("ERR Path does not exist or not a string");
    // A bad suffix matters only once there is a string to add it to.
    let suffix = operand(suffix).and_then(|json| match Type::of(&json) {
        Type::String => Ok((scan::len(&json), json)),
        _ => Err(NOT_STRING),
    });
    let answers = Each { key, path, wanted: |kind| kind == Type::String, missing }.change(
        db,
        |_, _, Match { item, .. }| {
            let (len, suffix) = suffix.as_ref().map_err(Error::clone)?;
            Ok((Some(Edit::Append(suffix)), item.length() + len))
        },
    )?;
    answers.reply(out, Replies::count)
}
