//! Commands for HyperLogLogs.

use super::Group;
use super::prelude::*;
use crate::store::Kind;
use crate::types::hyperloglog::{HyperLogLog, REGISTERS, Registers, estimate};

pub static GROUP: Group = Group {
    name: "hyperloglog",
    summary: "Approximate counts of distinct items, in 12 KB",
    kind: Some(Kind::String),
    parts: &[COMMANDS],
};

const COMMANDS: &[Command] = &[
    Command::write("pfadd", -2, pfadd)
        .keys(KeyArgs::First)
        .syntax("key [item ...]")
        .about("Note items in a counter, and return 1 if that created or changed it.", "O(log N), then O(1) an item")
        .example("pfadd visitors ann bob ann"),
    Command::read("pfcount", -2, pfcount)
        .keys(KeyArgs::All)
        .syntax("key [key ...]")
        .about("Estimate how many distinct items these counters have seen between them, with a standard error of 0.81%.", "O(log N) a key")
        .example("pfadd visitors ann bob ann\npfcount visitors"),
    Command::write("pfmerge", -2, pfmerge)
        .keys(KeyArgs::All)
        .syntax("destination [key ...]")
        .about("Add to a counter everything that the others have seen.", "O(log N) a key")
        .example("pfadd monday ann bob\npfadd tuesday bob cy\npfmerge week monday tuesday"),
];

fn pfadd(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let found = HyperLogLog::open(db, key)?;
    let mut has_changed = found.is_none();
    let mut counter = found.unwrap_or_default();
    for item in args.rest() {
        has_changed |= counter.add(db, item)?;
    }
    if has_changed {
        counter.save(db, key)?;
    }
    out.int(has_changed)
}

/// Raises each register to its highest among these keys, and says whether any of them is dense.
fn unite(db: &mut Reader, keys: &[&[u8]], registers: &mut Registers) -> Result<bool> {
    let mut is_any_dense = false;
    for key in keys {
        if let Some(counter) = HyperLogLog::open(db, key)? {
            counter.merge_into(db, registers)?;
            is_any_dense |= counter.is_dense();
        }
    }
    Ok(is_any_dense)
}

fn pfcount(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    out.count(match args.rest() {
        [key] => HyperLogLog::open(db, key)?.map_or(Ok(0), |counter| counter.count(db))?,
        keys => {
            let registers = &mut [0; REGISTERS];
            unite(db, keys, registers)?;
            estimate(registers)
        }
    })
}

fn pfmerge(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let registers = &mut [0; REGISTERS];
    let is_any_dense = unite(db, args.rest(), registers)?;
    db.need_writer()?;
    let destination = args.word()?;
    let mut counter = HyperLogLog::open(db, destination)?.unwrap_or_default();
    counter.raise_all(db, registers, is_any_dense)?;
    counter.save(db, destination)?;
    out.ok()
}
