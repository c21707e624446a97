//! Reading values, as JSON or as replies.

use std::ops::ControlFlow;

use foldhash::HashSet;

use super::{NO_PATH, WRONG_TYPE, key_and_path, open};
use crate::commands::args::keyword;
use crate::commands::prelude::*;
use crate::types::json::{Document, Indentation, Item, MAX_BYTES, Number, Path, Syntax, Type, quote, scan};

/// Paths can match a value many times over.
const REPLY_BYTES: usize = 4 * MAX_BYTES;
const TOO_LONG: Error = Error::fixed("ERR the JSON in one reply may be 256 MiB at most");

pub const COMMANDS: &[Command] = &[
    Command::read("json.get", -2, get)
        .keys(KeyArgs::First)
        .reply(ReplyForm::Json)
        .syntax("key [INDENT indent] [NEWLINE newline] [SPACE space] [path ...]")
        .about(
            "Get a document, or the part that a path leads to, as JSON. A dotted path such as .db.port gives \
             the value, and one that starts with $ an array of all its matches. Several paths give an object \
             with a member for each.",
            "O(log N + M)",
        )
        .example("json.set config $ '{\"db\":{\"port\":5432}}'\njson.get config .db.port"),
    Command::read("json.mget", -3, mget)
        .keys(KeyArgs::AllButLast)
        .reply(ReplyForm::Json)
        .columns(|_| "value")
        .syntax("key [key ...] path")
        .about(
            "Get the same path from several documents. Nil stands for each that has no answer.",
            "O(log N + M) a key",
        )
        .example("json.mset ann $ '{\"age\":31}' bob $ '{\"age\":27}'\njson.mget ann bob .age"),
    Command::read("json.resp", -2, resp)
        .keys(KeyArgs::First)
        .syntax("key [path]")
        .about(
            "Get a value as nested lists instead of JSON. An array's list starts with [ and an object's with {.",
            "O(log N + M)",
        )
        .example("json.set user $ '{\"tags\":[\"new\"]}'\njson.resp user"),
];

fn get(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, mut indentation, mut paths) = (args.word()?, Indentation::default(), Vec::new());
    while let Some(word) = args.optional() {
        let mut value = || args.optional().ok_or_else(|| Error::arity("json.get"));
        match keyword(word).as_str() {
            "indent" => indentation.indent = value()?,
            "newline" => indentation.newline = value()?,
            "space" => indentation.space = value()?,
            // Clients for the module's first version send this. Nothing is escaped needlessly anyway.
            "noescape" => {}
            _ => paths.push(word),
        }
    }
    let Some(document) = open(db, key)? else {
        return out.nil();
    };
    let mut text = Text::default();
    match paths[..] {
        [] => text.value(db, &document, document.root())?,
        [path] => text.matches(db, &document, &mut Path::parse(path)?, Syntax::of(path))?,
        _ => text.object(db, &document, &paths)?,
    }
    if indentation == Indentation::default() {
        return out.json(text.0);
    }
    // Measuring first lets the reply go out in pieces.
    let mut len = 0;
    indentation.apply(&text.0, |piece| {
        len += piece.len();
        if len > REPLY_BYTES { Err(TOO_LONG) } else { Ok(()) }
    })?;
    out.json_in_pieces(len as u64)?;
    indentation.apply(&text.0, |piece| out.piece(piece))
}

fn mget(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let path = args.last()?;
    let (syntax, mut path) = (Syntax::of(path), Path::parse(path)?);
    out.array(args.len() as u64)?;
    args.rest().iter().try_for_each(|key| {
        let mut text = Text::default();
        let written =
            open(db, key).and_then(|document| text.matches(db, &document.ok_or(NO_PATH)?, &mut path, syntax));
        match written {
            Ok(()) => out.json(text.0),
            Err(error) if error == NO_PATH || error == WRONG_TYPE => out.nil(),
            Err(error) => Err(error),
        }
    })
}

/// The JSON of one reply.
#[derive(Default)]
struct Text(String);

impl Text {
    fn put(&mut self, part: &str) -> Result {
        if self.0.len() + part.len() > REPLY_BYTES {
            return Err(TOO_LONG);
        }
        self.0 += part;
        Ok(())
    }

    fn value(&mut self, db: &mut Reader, document: &Document, item: &Item) -> Result {
        document.stream(db, item, |part| self.put(part))
    }

    fn matches(&mut self, db: &mut Reader, document: &Document, path: &mut Path, syntax: Syntax) -> Result {
        let items = path.select(db, document)?;
        if syntax == Syntax::Dotted {
            return self.value(db, document, items.first().ok_or(NO_PATH)?);
        }
        check_length(&items)?;
        self.put("[")?;
        for (index, item) in items.iter().enumerate() {
            self.put(if index == 0 { "" } else { "," })?;
            self.value(db, document, item)?;
        }
        self.put("]")
    }

    /// One `$` among the paths makes each of them give an array.
    fn object(&mut self, db: &mut Reader, document: &Document, paths: &[&[u8]]) -> Result {
        let has_dollar = paths.iter().any(|path| Syntax::of(path) == Syntax::Dollar);
        let (syntax, mut seen) =
            (if has_dollar { Syntax::Dollar } else { Syntax::Dotted }, HashSet::default());
        for (index, path) in paths.iter().filter(|path| seen.insert(*path)).enumerate() {
            for part in [if index == 0 { "{" } else { "," }, &quote(&String::from_utf8_lossy(path)), ":"] {
                self.put(part)?;
            }
            self.matches(db, document, &mut Path::parse(path)?, syntax)?;
        }
        self.put("}")
    }
}

/// Refuses matches that are too long together, before any is copied.
fn check_length(items: &[Item]) -> Result {
    let len: usize = items.iter().filter_map(Item::packed).map(str::len).sum();
    if len > REPLY_BYTES { Err(TOO_LONG) } else { Ok(()) }
}

fn resp(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, path) = key_and_path(args)?;
    let Some(document) = open(db, key)? else {
        return out.nil();
    };
    let (syntax, mut path) = (Syntax::of(path), Path::parse(path)?);
    let items = path.select(db, &document)?;
    let shown = match syntax {
        Syntax::Dotted => items.get(..1).ok_or(NO_PATH)?,
        Syntax::Dollar => out.array(items.len() as u64).map(|()| &items[..])?,
    };
    check_length(shown)?;
    shown.iter().try_for_each(|item| as_lists(db, &document, item, out))
}

fn as_lists(db: &mut Reader, document: &Document, item: &Item, out: &mut Replies) -> Result {
    let kind = item.kind();
    if !kind.is_container() {
        return as_value(&document.text_of(db, item)?, out);
    }
    out.array(1 + item.length() * if kind == Type::Object { 2 } else { 1 })?;
    out.status(kind.brackets()[0])?;
    document.each_child(db, item, 0..u64::MAX, |db, name, child| {
        if kind == Type::Object {
            out.bulk(&*scan::unquote(name))?;
        }
        as_lists(db, document, child, out).map(ControlFlow::Continue)
    })
}

fn as_value(text: &str, out: &mut Replies) -> Result {
    match (Type::of(text), Number::of(text)) {
        (_, Some(Number::Integer(number))) => match i64::try_from(number) {
            Ok(number) => out.int(number),
            Err(_) => out.decimal(text),
        },
        (_, Some(Number::Float(number))) => out.double(number),
        (Type::Boolean, _) => out.status(text),
        (Type::String, _) => out.bulk(&*scan::unquote(text)),
        _ => out.nil(),
    }
}
