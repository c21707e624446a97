//! Finding, moving and deleting keys.

use crate::commands::common::scan::Scan;
use crate::commands::prelude::*;
use crate::store::{DbIndex, Keys, Kind};
use crate::text::glob;
use crate::types;

const SAME_OBJECT: Error = Error::argument("ERR source and destination objects are the same");

pub const COMMANDS: &[Command] = &[
    Command::write("copy", -3, copy)
        .keys(KeyArgs::FirstTwo)
        .zero_is_no()
        .syntax("source destination [DB index] [REPLACE]")
        .about(
            "Copy a key with its deadline. Returns 0 if the destination exists, unless REPLACE is given.",
            "O(N)",
        )
        .example("set draft hello\ncopy draft final"),
    Command::write("del", -2, del)
        .keys(KeyArgs::All)
        .spread(Spread::EachKey(Join::Sum))
        .syntax("key [key ...]")
        .about("Delete keys, and count those that existed.", "O(log N) a key, plus the size of its value")
        .example("mset a 1 b 2\ndel a b c"),
    Command::write("unlink", -2, del)
        .keys(KeyArgs::All)
        .spread(Spread::EachKey(Join::Sum))
        .syntax("key [key ...]")
        .about("The same as DEL.", "O(log N) a key, plus the size of its value")
        .example("set a 1\nunlink a"),
    Command::read("exists", -2, exists)
        .keys(KeyArgs::All)
        .spread(Spread::EachKey(Join::Sum))
        .zero_is_no()
        .syntax("key [key ...]")
        .about("Count how many of these keys exist.", "O(log N) a key")
        .example("set a 1\nexists a b"),
    Command::read("touch", -2, exists)
        .keys(KeyArgs::All)
        .spread(Spread::EachKey(Join::Sum))
        .syntax("key [key ...]")
        .about("Count how many of these keys exist. A file keeps no access times.", "O(log N) a key")
        .example("set a 1\ntouch a b"),
    Command::read("keys", 2, keys)
        .keys(KeyArgs::None)
        .spread(Spread::WholeWalk)
        .reply(ReplyForm::KeyNames)
        .columns(|_| "key")
        .syntax("pattern")
        .about(
            "List the keys that match a glob pattern, in byte order.",
            "O(log N + M), for the M keys that share the pattern's literal start",
        )
        .example("mset user:1 Li user:2 Ana order:1 tea\nkeys 'user:*'"),
    Command::read("scan", -2, scan)
        .keys(KeyArgs::None)
        .spread(Spread::WalkPage)
        .reply(ReplyForm::KeyNames)
        .columns(|_| "cursor key")
        .syntax("cursor [MATCH pattern] [COUNT count] [TYPE type]")
        .about(
            "List keys a few at a time. Start with cursor 0, and pass on each returned cursor until it is 0.",
            "O(log N + count)",
        )
        .example("mset a 1 b 2 c 3\nscan 0 count 2"),
    Command::write("move", 3, move_key)
        .keys(KeyArgs::First)
        .zero_is_no()
        .syntax("key index")
        .about("Move a key to another database, unless it exists there.", "O(log N)")
        .example("set a 1\nmove a 1"),
    Command::read("object", -2, object)
        .keys(KeyArgs::Second)
        .subcommands(&[("encoding", 3), ("help", 2)])
        .syntax("ENCODING key")
        .about("Name the form that Redis would keep the value in.", "O(log N)")
        .example("sadd ids 1 2 3\nobject encoding ids"),
    Command::read("randomkey", 1, |db, _, out| out.bulk_or_nil(db.random_key()?))
        .keys(KeyArgs::None)
        .spread(Spread::EachMaster(Join::Any))
        .about("Return some key, or nil if there is none.", "O(log N)")
        .example("set only 1\nrandomkey"),
    Command::write("rename", 3, |db, args, out| rename(db, args, true).and_then(|_| out.ok()))
        .keys(KeyArgs::FirstTwo)
        .syntax("key newkey")
        .about("Give a key a new name, replacing whatever had that name.", "O(log N)")
        .example("set draft hello\nrename draft final"),
    Command::write("renamenx", 3, |db, args, out| out.int(rename(db, args, false)?))
        .keys(KeyArgs::FirstTwo)
        .zero_is_no()
        .syntax("key newkey")
        .about("Give a key a new name, unless that name is taken.", "O(log N)")
        .example("set draft hello\nrenamenx draft final"),
    Command::read("type", 2, |db, args, out| {
        out.status(db.get(args.word()?)?.map_or("none", |record| record.kind.name()))
    })
    .keys(KeyArgs::First)
    .syntax("key")
    .about("Name the type of a key's value, or say none.", "O(log N)")
    .example("rpush jobs a\ntype jobs"),
];

fn copy(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (source, destination) = (args.word()?, args.word()?);
    let (mut target, mut replace) = (db.selected(), false);
    while let Some(option) = args.keyword() {
        match option.as_str() {
            "db" => target = args.db_index()?,
            "replace" => replace = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if source == destination && target == db.selected() {
        return Err(SAME_OBJECT);
    }
    let Some(mut record) = db.get(source)?.map(|record| record.owned()) else {
        return out.int(0);
    };
    if !replace && exists_in(db, target, destination)? {
        return out.int(0);
    }
    for tree in &mut record.trees {
        *tree = tree.duplicate(db)?;
    }
    db.within(target, |db| db.put(destination, &record.borrowed()))?;
    out.int(1)
}

fn exists_in(db: &mut Writer, index: DbIndex, key: &[u8]) -> Result<bool> {
    db.within(index, |db| db.exists(key))
}

fn del(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    out.count(args.rest().iter().map(|key| db.remove(key).map(u64::from)).sum::<Result<_>>()?)
}

fn exists(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    out.count(args.rest().iter().map(|key| db.exists(key).map(u64::from)).sum::<Result<_>>()?)
}

fn keys(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let pattern = args.word()?;
    let candidates = db.keys(&glob::literal_prefix(pattern))?;
    list_keys(db, out, candidates, |name, _| glob::matches(pattern, name))
}

fn scan(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let mut scan = Scan::start(args)?;
    scan.read_options(args)?;
    let wanted = scan.kind.map(Kind::from_name);
    let positions = scan.step(db, out, db.key_order())?;
    list_keys(db, out, db.keys_at(positions), |name, kind| {
        wanted.is_none_or(|wanted| wanted == Some(kind)) && scan.matches(name)
    })
}

fn list_keys(
    db: &mut Reader,
    out: &mut Replies,
    mut keys: Keys,
    wanted: impl Fn(&[u8], Kind) -> bool,
) -> Result {
    let (list, mut len) = (out.open(Shape::Array)?, 0);
    while let Some((name, record)) = keys.next(db)? {
        if wanted(name, record.kind) {
            out.bulk(name)?;
            len += 1;
        }
    }
    out.close(list, len)
}

fn move_key(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, target) = (args.word()?, args.db_index()?);
    if target == db.selected() {
        return Err(SAME_OBJECT);
    }
    if !exists_in(db, target, key)?
        && let Some(record) = db.take(key)?
    {
        db.within(target, |db| db.put(key, &record.borrowed()))?;
        return out.int(1);
    }
    out.int(0)
}

fn object(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    match args.flag("encoding") {
        true => out.bulk_or_nil(types::encoding(db, args.word()?)?),
        false => Command::reply_with_help(args.name, out),
    }
}

/// Says whether the key moved.
fn rename(db: &mut Writer, args: &mut Args, replace: bool) -> Result<bool> {
    let (old, new) = (args.word()?, args.word()?);
    if !db.exists(old)? {
        return Err(Error::NO_SUCH_KEY);
    }
    if old == new || !replace && db.exists(new)? {
        return Ok(false);
    }
    let record = db.take(old)?.ok_or(Error::NO_SUCH_KEY)?;
    db.put(new, &record.borrowed())?;
    Ok(true)
}
