//! Small integers packed into a string.

use smallvec::SmallVec;

use super::bit_offset;
use crate::commands::prelude::*;
use crate::text::number::parse_int;
use crate::types::bitmap::{Field, Overflow};
use crate::types::string::Str;

pub const COMMANDS: &[Command] = &[
    Command::write("bitfield", -2, bitfield)
        .keys(KeyArgs::First)
        .syntax("key [GET type offset] [SET type offset value] [INCRBY type offset increment] [OVERFLOW WRAP|SAT|FAIL] ...")
        .about("Read and change integers packed in a string. A type is i1 to i64 or u1 to u63; an offset counts bits or, after #, fields. SET returns the old value and INCRBY the new. OVERFLOW governs the changes after it.", "O(log N) a field")
        .example("bitfield player set u8 #0 3 overflow sat incrby u8 #1 300"),
    Command::read("bitfield_ro", -2, bitfield_ro)
        .keys(KeyArgs::First)
        .syntax("key [GET type offset ...]")
        .about("As BITFIELD, with GET only.", "O(log N) a field")
        .example("bitfield player set u8 #0 3\nbitfield_ro player get u8 #0"),
];

#[derive(Clone, Copy)]
enum Action {
    Get,
    Set(i64, Overflow),
    Increment(i64, Overflow),
}

type Steps = SmallVec<(Field, Action), 4>;

fn field(args: &mut Args) -> Result<Field> {
    let (is_signed, bits) = match args.word()?.split_first().map(|(sign, bits)| (sign, parse_int(bits))) {
        Some((b'i', Some(bits @ 1..=64))) => (true, bits as u32),
        Some((b'u', Some(bits @ 1..=63))) => (false, bits as u32),
        _ => {
            return Err(Error::argument_err(
                "Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.",
            ));
        }
    };
    let offset = match args.word()? {
        [b'#', index @ ..] => bit_offset(index, bits)?,
        offset => bit_offset(offset, 1)?,
    };
    Ok(Field { offset, bits, is_signed })
}

fn steps(args: &mut Args) -> Result<Steps> {
    let (mut steps, mut overflow) = (Steps::new(), Overflow::Wrap);
    while let Some(action) = args.keyword() {
        match (action.as_str(), args.len()) {
            ("get", 2..) => steps.push((field(args)?, Action::Get)),
            ("set", 3..) => steps.push((field(args)?, Action::Set(args.int()?, overflow))),
            ("incrby", 3..) => steps.push((field(args)?, Action::Increment(args.int()?, overflow))),
            ("overflow", 1..) => {
                overflow = match args.keyword().as_deref() {
                    Some("wrap") => Overflow::Wrap,
                    Some("sat") => Overflow::Saturate,
                    Some("fail") => Overflow::Fail,
                    _ => return Err(Error::argument("ERR Invalid OVERFLOW type specified")),
                }
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(steps)
}

/// How long the string must be for the steps that write, if any does.
fn written_len(steps: &Steps) -> Option<u64> {
    steps.iter().filter(|(_, action)| !matches!(action, Action::Get)).map(|(field, _)| field.end_byte()).max()
}

fn bitfield(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, steps) = (args.word()?, steps(args)?);
    let mut string = Str::open_or_empty(db, key)?;
    // As in Redis, the string grows even for a step that then fails.
    let len = written_len(&steps).unwrap_or(0);
    let mut has_changed = len > string.len();
    if has_changed {
        string.grow(db, len)?;
    }
    out.array(steps.len() as u64)?;
    for &(field, action) in &steps {
        let old = field.get(db, &string)?;
        let new = match action {
            Action::Get => Some(old),
            Action::Set(value, overflow) if field.is_signed => field.fit(value.into(), overflow),
            // Redis reads a negative value for an unsigned field as a very large one.
            Action::Set(value, overflow) => field.fit(value.cast_unsigned().into(), overflow),
            Action::Increment(by, overflow) => field.fit(i128::from(old) + i128::from(by), overflow),
        };
        let Some(new) = new else {
            out.nil()?;
            continue;
        };
        if new != old {
            field.set(db, &mut string, new)?;
            has_changed = true;
        }
        out.int(if matches!(action, Action::Set(..)) { old } else { new })?;
    }
    if has_changed { string.save(db, key) } else { Ok(()) }
}

fn bitfield_ro(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, steps) = (args.word()?, steps(args)?);
    if written_len(&steps).is_some() {
        return Err(Error::argument("ERR BITFIELD_RO only supports the GET subcommand"));
    }
    let string = Str::open_or_empty(db, key)?;
    out.array(steps.len() as u64)?;
    steps.iter().try_for_each(|(field, _)| out.int(field.get(db, &string)?))
}
