//! Questions about values: their types, lengths and names, and where an element is.

use std::ops::ControlFlow;

use super::{NO_ARRAY, NO_KEY, NO_PATH, NOT_STRING, integer, key_and_path, nearest, no_more, open, operand};
use crate::commands::Verdict;
use crate::commands::prelude::*;
use crate::reply::Token;
use crate::types::json::{Document, Item, Path, Syntax, Type, scan};

const NO_OBJECT: Error = Error::fixed("ERR Path does not exist or not an object");
const NOT_OBJECT: Error = Error::fixed("WRONGTYPE wrong type of path value - expected object");
const NOT_ARRAY: Error = Error::fixed("WRONGTYPE wrong type of path value - expected array");

pub const COMMANDS: &[Command] = &[
    Command::read("json.type", -2, type_of)
        .keys(KeyArgs::First)
        .reply(ReplyForm::Wrapped)
        .syntax("key [path]")
        .about("Name a value's type: object, array, string, integer, number, boolean or null.", "O(log N)")
        .example("json.set config $ '{\"port\":5432}'\njson.type config .port"),
    Command::read("json.strlen", -2, |db, args, out| {
        Question { wanted: Type::String, no_match: Some(NO_PATH), other_type: NOT_STRING }.length(db, args, out)
    })
    .keys(KeyArgs::First)
    .syntax("key [path]")
    .about("Count the bytes of a string in a document.", "O(log N)")
    .example("json.set user $ '{\"name\":\"Ann\"}'\njson.strlen user .name"),
    Command::read("json.arrlen", -2, |db, args, out| {
        Question { wanted: Type::Array, no_match: Some(NO_PATH), other_type: NO_ARRAY }.length(db, args, out)
    })
    .keys(KeyArgs::First)
    .syntax("key [path]")
    .about("Count an array's elements.", "O(log N)")
    .example("json.set user $ '{\"tags\":[\"new\",\"vip\"]}'\njson.arrlen user .tags"),
    Command::read("json.objlen", -2, objlen)
        .keys(KeyArgs::First)
        .syntax("key [path]")
        .about("Count an object's members.", "O(log N)")
        .example("json.set user $ '{\"name\":\"Ann\",\"age\":31}'\njson.objlen user"),
    Command::read("json.objkeys", -2, objkeys)
        .keys(KeyArgs::First)
        .syntax("key [path]")
        .about("List the names of an object's members, in their order.", "O(log N + M)")
        .example("json.set user $ '{\"name\":\"Ann\",\"age\":31}'\njson.objkeys user"),
    Command::read("json.arrindex", -4, arrindex)
        .keys(KeyArgs::First)
        .verdict(Verdict::Custom(|_, first| first != Token::Int(-1)))
        .syntax("key path json [start [stop]]")
        .about(
            "Find the first position of a value in an array, or -1. The search ends before stop, unless that is 0.",
            "O(log N + M)",
        )
        .example("json.set user $ '{\"tags\":[\"new\",\"vip\"]}'\njson.arrindex user .tags '\"vip\"'"),
];

/// A question about values of one type. A `$` path gets nil for each match of another type. A
/// dotted one asks about its first match alone, and may fail in two ways.
struct Question {
    wanted: Type,
    /// `None` for the reply nil.
    no_match: Option<Error>,
    other_type: Error,
}

impl Question {
    fn length(self, db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
        self.ask(db, args, out, |_, _, item, out| out.count(item.length()))
    }

    /// For a command that takes `key [path]`.
    fn ask(
        self,
        db: &mut Reader,
        args: &mut Args,
        out: &mut Replies,
        mut answer: impl FnMut(&mut Reader, &Document, &Item, &mut Replies) -> Result,
    ) -> Result {
        let (key, path) = key_and_path(args)?;
        match (open(db, key)?, Syntax::of(path)) {
            (Some(document), _) => {
                self.ask_in(db, &document, path, out, |db, item, out| answer(db, &document, item, out))
            }
            (None, Syntax::Dotted) => out.nil(),
            (None, Syntax::Dollar) => Err(NO_KEY),
        }
    }

    fn ask_in(
        self,
        db: &mut Reader,
        document: &Document,
        path: &[u8],
        out: &mut Replies,
        mut answer: impl FnMut(&mut Reader, &Item, &mut Replies) -> Result,
    ) -> Result {
        let (syntax, mut path) = (Syntax::of(path), Path::parse(path)?);
        let items = path.select(db, document)?;
        if syntax == Syntax::Dotted {
            return match items.first() {
                Some(item) if item.kind() == self.wanted => answer(db, item, out),
                Some(_) => Err(self.other_type),
                None => self.no_match.map_or_else(|| out.nil(), Err),
            };
        }
        out.array(items.len() as u64)?;
        items
            .iter()
            .try_for_each(|item| if item.kind() == self.wanted { answer(db, item, out) } else { out.nil() })
    }
}

fn type_of(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, path) = key_and_path(args)?;
    let Some(document) = open(db, key)? else {
        return out.nil();
    };
    let (syntax, mut path) = (Syntax::of(path), Path::parse(path)?);
    let items = path.select(db, &document)?;
    let mut names = items.iter().map(|item| item.kind().name());
    match syntax {
        Syntax::Dotted => out.bulk_or_nil(names.next()),
        Syntax::Dollar => {
            out.array(items.len() as u64).and_then(|()| names.try_for_each(|name| out.bulk(name)))
        }
    }
}

fn objlen(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let question = Question { wanted: Type::Object, no_match: None, other_type: NOT_OBJECT };
    question.length(db, args, out).map_err(|error| if error == NO_KEY { NO_OBJECT } else { error })
}

fn objkeys(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let question = Question { wanted: Type::Object, no_match: None, other_type: NO_OBJECT };
    question.ask(db, args, out, |db, document, object, out| {
        let (list, mut len) = (out.open(Shape::Array)?, 0);
        document.each_child(db, object, 0..u64::MAX, |_, name, _| {
            len += 1;
            out.bulk(&*scan::unquote(name)).map(ControlFlow::Continue)
        })?;
        out.close(list, len)
    })
}

fn arrindex(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, path, sought) = (args.word()?, args.word()?, args.word()?);
    let (start, stop) = (args.optional().map_or(Ok(0), integer)?, args.optional().map_or(Ok(0), integer)?);
    no_more(args)?;
    let sought = operand(sought)?;
    let document = open(db, key)?.ok_or(NO_PATH)?;
    let question = Question { wanted: Type::Array, no_match: Some(NO_PATH), other_type: NOT_ARRAY };
    question.ask_in(db, &document, path, out, |db, array, out| {
        let len = array.length();
        let start = nearest(start, len);
        let stop = if stop <= 0 { len.saturating_add_signed(stop) } else { stop as u64 };
        let (mut index, mut found) = (start, None);
        document.each_child(db, array, start..stop, |db, _, element| {
            if element.kind() == Type::of(&sought)
                && scan::are_equal(&document.text_of(db, element)?, &sought)
            {
                found = Some(index as i64);
                return Ok(ControlFlow::Break(()));
            }
            index += 1;
            Ok(ControlFlow::Continue(()))
        })?;
        out.int(found.unwrap_or(-1))
    })
}
