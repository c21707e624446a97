//! Commands about whole databases and the file.

use std::fmt::Write;

use super::args::mentions;
use super::prelude::*;
use super::{Control, Group};
use crate::store::DbIndex;

pub static GROUP: Group = Group {
    name: "database",
    summary: "The sixteen numbered databases and the file",
    kind: None,
    parts: &[COMMANDS],
};

const COMMANDS: &[Command] = &[
    Command::read("dbsize", 1, |db, _, out| out.count(db.key_count()?))
        .keys(KeyArgs::None)
        .spread(Spread::EachMaster(Join::Sum))
        .about("Count the keys in the database.", "O(log N)")
        .example("mset a 1 b 2\ndbsize"),
    Command::read("echo", 2, |_, args, out| out.bulk(args.word()?))
        .keys(KeyArgs::None)
        .syntax("message")
        .about("Return the message, for instance to mark a place among a script's replies.", "O(1)")
        .example("echo hello"),
    Command::write("flushall", -1, |db, args, out| flush(args, out, || db.clear_all()))
        .keys(KeyArgs::None)
        .spread(Spread::EachMaster(Join::Any))
        .syntax("[ASYNC|SYNC]")
        .about("Delete every key of every database.", "O(N)")
        .example("set a 1\nflushall"),
    Command::write("flushdb", -1, |db, args, out| flush(args, out, || db.clear()))
        .keys(KeyArgs::None)
        .spread(Spread::EachMaster(Join::Any))
        .syntax("[ASYNC|SYNC]")
        .about("Delete every key of this database.", "O(N)")
        .example("set a 1\nflushdb"),
    Command::read("info", -1, info)
        .keys(KeyArgs::None)
        .syntax("[SERVER] [STORAGE] [KEYSPACE]")
        .about(
            "Describe the file: versions, its size and how much is live, and each database's keys.",
            "O(size of the file) for STORAGE",
        )
        .example("set a 1\ninfo keyspace"),
    Command::read("memory", -2, memory)
        .keys(KeyArgs::Second)
        .subcommands(&[("usage", -3), ("help", 2)])
        .syntax("USAGE key [SAMPLES count]")
        .about("Count the bytes of data that a key holds in the file.", "O(N)")
        .example("set greeting hello\nmemory usage greeting"),
    Command::read("ping", -1, ping)
        .keys(KeyArgs::None)
        .syntax("[message]")
        .about("Return PONG, or the message, if the database can be opened.", "O(1)")
        .example("ping"),
    Command::control("quit", -1, Control::Quit)
        .keys(KeyArgs::None)
        .about("End a script or the shell here, keeping what came before.", "O(1)")
        .example("set a 1\nquit"),
    Command::control("select", 2, Control::Select)
        .keys(KeyArgs::None)
        .syntax("index")
        .about("Use database 0 to 15 for the rest of a script. For one command, use -n.", "O(1)")
        .example("select 1\nset a 1"),
    Command::write("swapdb", 3, swapdb)
        .keys(KeyArgs::None)
        .syntax("index1 index2")
        .about("Exchange the contents of two databases.", "O(1)")
        .example("set a 1\nswapdb 0 1"),
    Command::read("time", 1, time)
        .keys(KeyArgs::None)
        .columns(|_| "seconds microseconds")
        .about("Return the time that deadlines are judged by, as Unix seconds and microseconds.", "O(1)")
        .example("time"),
];

fn flush(args: &mut Args, out: &mut Replies, clear: impl FnOnce() -> Result) -> Result {
    let _ = args.flag("sync") || args.flag("async");
    args.end()?;
    clear()?;
    out.ok()
}

fn info(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let wants = |section| {
        args.is_empty()
            || [section, "default", "all", "everything"].iter().any(|word| mentions(args.rest(), word))
    };
    let mut sections = Vec::new();
    if wants("server") {
        let (version, format) = (env!("CARGO_PKG_VERSION"), db.format_version());
        sections.push(format!("# Server\r\nrkv_version:{version}\r\nformat_version:{format}\r\n"));
    }
    if wants("storage") {
        let (file, live) = (db.path().metadata().map_or(0, |file| file.len()), db.live_bytes()?);
        sections.push(format!("# Storage\r\nfile_bytes:{file}\r\nlive_bytes:{live}\r\n"));
    }
    if wants("keyspace") {
        let (mut section, selected) = ("# Keyspace\r\n".to_owned(), db.selected());
        for index in DbIndex::all() {
            db.select(index);
            if let keys @ 1.. = db.key_count()? {
                let _ = write!(section, "db{index}:keys={keys},expires={}\r\n", db.expiring_count()?);
            }
        }
        db.select(selected);
        sections.push(section);
    }
    out.text(&sections.join("\r\n"))
}

fn memory(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    if !args.flag("usage") {
        return Command::reply_with_help(args.name, out);
    }
    let key = args.word()?;
    // The count is exact, so SAMPLES only has to be well formed.
    while args.flag("samples") {
        u64::try_from(args.int()?).or(Err(Error::SYNTAX))?;
    }
    args.end()?;
    let Some(record) = db.get(key)?.map(|record| record.owned()) else {
        return out.nil();
    };
    let mut bytes = key.len() + 1 + record.bytes.len();
    for tree in record.trees {
        let mut entries = tree.all();
        while let Some((key, value)) = entries.next(db)? {
            bytes += key.len() + value.len();
        }
    }
    out.count(bytes as u64)
}

fn ping(_: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    match args.rest() {
        [] => out.status("PONG"),
        [message] => out.bulk(message),
        _ => Err(Error::arity(args.name)),
    }
}

fn swapdb(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let mut numbers = args.clone();
    for invalid in ["invalid first DB index", "invalid second DB index"] {
        numbers.int_in(i64::from(i32::MIN)..=i32::MAX.into(), invalid)?;
    }
    db.swap(args.db_index()?, args.db_index()?)?;
    out.ok()
}

fn time(db: &mut Reader, _: &mut Args, out: &mut Replies) -> Result {
    out.array(2)?;
    out.bulk((db.now_micros() / 1_000_000).to_string())?;
    out.bulk((db.now_micros() % 1_000_000).to_string())
}
