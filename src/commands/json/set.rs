//! Storing, merging and removing values.

use foldhash::HashSet;

use super::{NO_KEY, key_and_path, open, value};
use crate::commands::prelude::*;
use crate::types::json::{
    Change, Document, Edit, FixedSteps, Json, MAX_BYTES, Match, Number, Path, Step, TOO_MUCH_WORK, Type,
};

const NOT_AT_ROOT: Error = Error::fixed("ERR new objects must be created at the root");

pub const COMMANDS: &[Command] = &[
    Command::write("json.set", -4, set)
        .keys(KeyArgs::First)
        .syntax("key path json [NX|XX]")
        .about(
            "Store a document with the path $, or replace or add a part of one. The reply is nil if the part's \
             parent is missing. NX only adds, and XX only replaces. The key keeps its deadline.",
            "O(log N + M)",
        )
        .example("json.set config $ '{\"db\":{\"port\":5432}}'\njson.set config .db.host '\"localhost\"'\njson.get config"),
    Command::write("json.mset", -4, mset)
        .keys(KeyArgs::Triples)
        .syntax("key path json [key path json ...]")
        .about("As JSON.SET, for several paths or documents at once.", "O(log N + M) a path")
        .example("json.mset ann $ '{\"age\":31}' bob $ '{\"age\":27}'"),
    Command::write("json.merge", 4, merge)
        .keys(KeyArgs::First)
        .syntax("key path json")
        .about(
            "Merge an object into a document, member by member at every level. A member whose value is null is \
             removed, and anything but an object replaces what was there.",
            "O(log N) a member",
        )
        .example(
            "json.set user $ '{\"name\":\"Ann\",\"trial\":true}'\njson.merge user $ '{\"age\":31,\"trial\":null}'\n\
             json.get user",
        ),
    Command::write("json.del", -2, del)
        .keys(KeyArgs::First)
        .zero_is_no()
        .syntax("key [path]")
        .about("Remove what a path matches, or the whole key, and count the values removed.", "O(log N + M)")
        .example("json.set user $ '{\"name\":\"Ann\",\"trial\":true}'\njson.del user .trial"),
    Command::write("json.forget", -2, del)
        .keys(KeyArgs::First)
        .zero_is_no()
        .syntax("key [path]")
        .about("Another name for JSON.DEL.", "O(log N + M)")
        .example("json.set user $ '{\"name\":\"Ann\",\"trial\":true}'\njson.forget user .trial"),
    Command::write("json.clear", -2, clear)
        .keys(KeyArgs::First)
        .syntax("key [path]")
        .about("Empty arrays and objects, set numbers to 0, and count the values that changed.", "O(log N + M)")
        .example("json.set stats $ '{\"hits\":7,\"recent\":[1,2]}'\njson.clear stats $.*\njson.get stats"),
];

#[derive(Clone, Copy, PartialEq)]
enum Only {
    Either,
    New,
    Existing,
}

fn set(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, path, text) = (args.word()?, args.word()?, args.word()?);
    let only = match args.keyword().as_deref() {
        None => Only::Either,
        Some("nx") => Only::New,
        Some("xx") => Only::Existing,
        Some(_) => return Err(Error::SYNTAX),
    };
    args.end()?;
    let document = open_to_store(db, key, text)?;
    let is_stored = store(db, key, document, path, &value(text)?, only)?;
    if is_stored { out.ok() } else { out.nil() }
}

/// On a snapshot, a long value would be parsed only to be parsed again under the writer's lock.
fn open_to_store(db: &mut Writer, key: &[u8], text: &[u8]) -> Result<Option<Document>> {
    if text.len() > 1 << 20 {
        db.need_writer()?;
    }
    open(db, key)
}

/// Says whether anything was stored.
fn store(
    db: &mut Writer,
    key: &[u8],
    document: Option<Document>,
    path: &[u8],
    json: &Json,
    only: Only,
) -> Result<bool> {
    match (document, Path::is_root(path), only) {
        (None, _, Only::Existing) | (Some(_), true, Only::New) => Ok(false),
        (old, true, _) => Document::set(db, key, json, old.and_then(|old| old.deadline)).map(|()| true),
        (None, false, _) => Err(NOT_AT_ROOT),
        (Some(mut document), false, _) => {
            let mut path = Path::parse(path)?;
            let changes = plan_set(db, &document, &mut path, json, only)?;
            commit(db, key, &mut document, changes).map(|count| count > 0)
        }
    }
}

fn plan_set<'a>(
    db: &mut Reader,
    document: &Document,
    path: &'a mut Path,
    json: &'a str,
    only: Only,
) -> Result<Vec<Change<'a>>> {
    let (found, steps) = path.locate_with_steps(db, document)?;
    match only {
        Only::New if !found.is_empty() && steps.is_some() => Ok(Vec::new()),
        Only::Either if !found.is_empty() => Ok(to_each(outermost(found), Edit::Replace(json.into()))),
        Only::Existing => Ok(to_each(outermost(found), Edit::Replace(json.into()))),
        Only::New | Only::Either => plan_addition(db, document, steps, json),
    }
}

/// Only a member can be added, by a path that leads to one place, to an object that is there.
fn plan_addition<'a>(
    db: &mut Reader,
    document: &Document,
    steps: FixedSteps<'a>,
    json: &'a str,
) -> Result<Vec<Change<'a>>> {
    let Some((Step::Name(name), parent)) = steps.ok_or(Error::fixed("Err wrong static path"))?.split_last()
    else {
        return Err(Error::fixed("ERR array index out of range"));
    };
    let parent = document.follow(db, parent)?.filter(|parent| parent.item.kind() == Type::Object);
    Ok(Vec::from_iter(
        parent.map(|parent| Change { place: parent.place, edit: Edit::Add(name, json.into()) }),
    ))
}

/// Leaves out repeats, and matches that are inside another.
fn outermost(mut found: Vec<Match>) -> Vec<Match> {
    found.sort_by(|a, b| a.place.cmp(&b.place));
    found.dedup_by(|later, kept| later.place.starts_with(&kept.place));
    found
}

fn to_each<'a>(found: Vec<Match<'a>>, edit: Edit<'a>) -> Vec<Change<'a>> {
    found.into_iter().map(|Match { place, .. }| Change { place, edit: edit.clone() }).collect()
}

/// Makes the changes and saves the document, if there are any, and counts them.
fn commit(db: &mut Writer, key: &[u8], document: &mut Document, changes: Vec<Change>) -> Result<u64> {
    let count = changes.len() as u64;
    if count > 0 {
        document.change(db, changes)?;
        document.save(db, key)?;
    }
    Ok(count)
}

/// Steps that each passed their checks can still clash. Half of the command must not be committed
/// then, so the error ends the whole transaction.
fn ending_transaction(error: Error) -> Error {
    if let Error::Command(text) = error { Error::usage(text) } else { error }
}

fn mset(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (triples, []) = args.rest().as_chunks() else {
        return Err(Error::arity(args.name));
    };
    let mut values = Vec::new();
    for &[key, path, text] in triples {
        let (document, json) = (open_to_store(db, key, text)?, value(text));
        if !Path::is_root(path) {
            let (document, mut path) = (document.ok_or(NOT_AT_ROOT)?, Path::parse(path)?);
            let changes = plan_set(db, &document, &mut path, json.as_deref().unwrap_or("0"), Only::Either)?;
            document.check(db, &changes)?;
        }
        values.push(json?);
    }
    for (&[key, path, _], json) in triples.iter().zip(&values) {
        let document = open(db, key)?;
        store(db, key, document, path, json, Only::Either).map_err(ending_transaction)?;
    }
    out.ok()
}

fn merge(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, path, text) = (args.word()?, args.word()?, args.word()?);
    let (document, patch) = (open_to_store(db, key, text)?, value(text)?);
    let Some(mut document) = document else {
        return store(db, key, None, path, &patch, Only::Either).and_then(|_| out.ok());
    };
    let mut path = Path::parse(path)?;
    let (mut found, steps) = path.locate_with_steps(db, &document)?;
    if found.is_empty() {
        // With nothing to merge into, the patch is stored as it is, nulls and all.
        let changes = plan_addition(db, &document, steps, &patch)?;
        return if commit(db, key, &mut document, changes)? > 0 { out.ok() } else { out.nil() };
    }
    if found.len() > 1 && found.len() * patch.len() > MAX_BYTES {
        return Err(TOO_MUCH_WORK);
    }
    // A match inside another is merged after it, into whatever that has left there.
    let mut is_first_round = true;
    while !found.is_empty() {
        let (mut changes, outer) = (Vec::new(), outermost(found.clone()));
        let places: HashSet<_> = outer.iter().map(|outer| &outer.place).collect();
        found.retain(|inner| !places.contains(&inner.place));
        for Match { place, .. } in &outer {
            if let Some(item) = document.at(db, place)? {
                document.plan_merge(db, place.clone(), &item, &patch, &mut changes)?;
            }
        }
        let merged = commit(db, key, &mut document, changes);
        if std::mem::take(&mut is_first_round) { merged } else { merged.map_err(ending_transaction) }?;
    }
    out.ok()
}

fn del(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, path) = key_and_path(args)?;
    let Some(mut document) = open(db, key)? else {
        return out.int(0);
    };
    let mut path = Path::parse(path)?;
    let found = outermost(path.locate(db, &document)?);
    if found.first().is_some_and(|first| first.place.is_empty()) {
        return out.int(db.remove(key)?);
    }
    let count = commit(db, key, &mut document, to_each(found, Edit::Remove))?;
    // Like any collection, a document goes with its last member or element.
    if count > 0 && document.size() == "{}".len() as u64 {
        db.remove(key)?;
    }
    out.count(count)
}

fn clear(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, path) = key_and_path(args)?;
    let (mut document, mut path) = (open(db, key)?.ok_or(NO_KEY)?, Path::parse(path)?);
    let cleared = |Match { place, item }| {
        let empty = match item.kind() {
            Type::Array if item.length() > 0 => "[]",
            Type::Object if item.length() > 0 => "{}",
            _ => item.packed().and_then(Number::of).filter(|number| number.to_f64() != 0.0).and(Some("0"))?,
        };
        Some(Change { place, edit: Edit::Replace(empty.into()) })
    };
    let changes = outermost(path.locate(db, &document)?).into_iter().filter_map(cleared).collect();
    out.count(commit(db, key, &mut document, changes)?)
}
