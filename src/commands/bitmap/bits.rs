//! Single bits, ranges of them, and operations between whole strings.

use std::ops::Range;

use super::bit_offset;
use crate::commands::args::to_int;
use crate::commands::prelude::*;
use crate::types::bitmap::{self, Operation};
use crate::types::string::Str;

pub const COMMANDS: &[Command] = &[
    Command::write("setbit", 4, setbit)
        .keys(KeyArgs::First)
        .element(ElementArg::BeforeValue)
        .syntax("key offset 0|1")
        .about("Set or clear a bit, and return what it was. The string grows with zeros, which take no space.", "O(log N)")
        .example("setbit active 7 1"),
    Command::read("getbit", 3, getbit)
        .keys(KeyArgs::First)
        .element(ElementArg::Alone)
        .syntax("key offset")
        .about("Return a bit; past the end it is 0.", "O(log N)")
        .example("setbit active 7 1\ngetbit active 7"),
    Command::read("bitcount", -2, bitcount)
        .keys(KeyArgs::First)
        .syntax("key [start end [BYTE|BIT]]")
        .about("Count the set bits, in all or in a range of bytes or bits. Negative positions count from the end.", "O(stored bytes in the range)")
        .example("setbit active 7 1\nsetbit active 900 1\nbitcount active"),
    Command::read("bitpos", -3, bitpos)
        .keys(KeyArgs::First)
        .syntax("key 0|1 [start [end [BYTE|BIT]]]")
        .about("Return the offset of the first bit with this value, or -1. Without an end, zeros follow the string.", "O(stored bytes before it)")
        .example("setbit active 7 1\nbitpos active 1"),
    Command::write("bitop", -4, bitop)
        .keys(KeyArgs::AllButFirst)
        .syntax("AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE destination key [key ...]")
        .about("Combine strings bit by bit, store the result and return its length. DIFF: set only in the first; DIFF1: in another but not the first; ANDOR: in the first and another; ONE: in exactly one.", "O(stored bytes); O(N) for NOT")
        .example("setbit monday 7 1\nsetbit tuesday 7 1\nbitop and both monday tuesday"),
];

fn setbit(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, offset) = (args.word()?, bit_offset(args.word()?, 1)?);
    let bit = args.int_in(0..=1, "bit is not an integer or out of range")? == 1;
    let mut string = Str::open_or_empty(db, key)?;
    let len = string.len();
    let old = bitmap::set(db, &mut string, offset, bit)?;
    if old != bit || string.len() != len {
        string.save(db, key)?;
    }
    out.int(old)
}

fn getbit(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, offset) = (args.word()?, bit_offset(args.word()?, 1)?);
    let string = Str::open_or_empty(db, key)?;
    out.int(bitmap::get(db, &string, offset)?)
}

/// How many bits a position counts, from the last argument, which is optional.
fn unit(args: &mut Args) -> Result<u64> {
    match args.keyword().as_deref() {
        None | Some("byte") => Ok(8),
        Some("bit") => Ok(1),
        _ => Err(Error::SYNTAX),
    }
}

/// The bits from `start` to `end`. Unlike in a list, an end before the string means its first unit.
fn bit_range(string: &Str, start: i64, end: i64, unit: u64) -> Range<u64> {
    let len = string.len() * 8 / unit;
    let position = |at: i64| if at < 0 { len.saturating_add_signed(at) } else { at as u64 };
    position(start).min(len) * unit..(position(end) + 1).min(len) * unit
}

fn bitcount(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let (start, end, unit) = match args.len() {
        0 => (0, -1, 8),
        2 | 3 => (args.int()?, args.int()?, unit(args)?),
        _ => return Err(Error::SYNTAX),
    };
    let string = Str::open_or_empty(db, key)?;
    let bits = if end < start && start < 0 { 0..0 } else { bit_range(&string, start, end, unit) };
    out.count(bitmap::count(db, &string, bits)?)
}

fn bitpos(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let bit = match args.int()? {
        bit @ 0..=1 => bit == 1,
        _ => return Err(Error::argument("ERR The bit argument must be 1 or 0.")),
    };
    if args.len() > 3 {
        return Err(Error::SYNTAX);
    }
    let start = args.optional().map_or(Ok(0), to_int)?;
    let (end, unit) = (args.optional(), unit(args)?);
    let end = end.map(to_int).transpose()?;
    let Some(string) = Str::open(db, key)? else {
        return out.int(if bit { -1 } else { 0 });
    };
    let bits = bit_range(&string, start, end.unwrap_or(-1), unit);
    let padding = (!bit && end.is_none() && !bits.is_empty()).then_some(bits.end);
    out.int(bitmap::find(db, &string, bits, bit)?.or(padding).map_or(-1, |offset| offset as i64))
}

fn bitop(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let name = args.keyword().unwrap_or_default();
    let (operation, least_sources) = match name.as_str() {
        "and" => (Operation::And, 1),
        "or" => (Operation::Or, 1),
        "xor" => (Operation::Xor, 1),
        "not" => (Operation::Not, 1),
        "one" => (Operation::One, 1),
        "diff" => (Operation::FirstOnly, 2),
        "diff1" => (Operation::OthersOnly, 2),
        "andor" => (Operation::FirstAndAnother, 2),
        _ => return Err(Error::SYNTAX),
    };
    let destination = args.word()?;
    if operation == Operation::Not && args.len() > 1 {
        return Err(Error::argument("ERR BITOP NOT must be called with a single source key."));
    }
    if args.len() < least_sources {
        let name = name.to_uppercase();
        return Err(Error::argument_err(format_args!(
            "BITOP {name} must be called with at least two source keys."
        )));
    }
    let sources = args.rest().iter().map(|key| Str::open_or_empty(db, key)).collect::<Result<Vec<_>>>()?;
    let mut result = bitmap::combine(db, operation, &sources)?;
    if result.is_empty() {
        db.remove(destination)?;
    } else {
        result.save(db, destination)?;
    }
    out.count(result.len())
}
