//! A stream's length, and its entries between two ids.

use super::{id_range, reply_with_entries};
use crate::commands::prelude::*;
use crate::store::Direction::{self, Backward, Forward};
use crate::types::stream::Stream;

pub const COMMANDS: &[Command] = &[
    Command::read("xlen", 2, |db, args, out| out.count(Stream::open_or_empty(db, args.word()?)?.len()))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Return the number of entries.", "O(1)")
        .example("xadd orders * item tea\nxlen orders"),
    Command::read("xrange", -4, |db, args, out| range(db, args, out, Forward))
        .keys(KeyArgs::First)
        .reply(ReplyForm::ListOrNil)
        .columns(|_| "id field value")
        .syntax("key start end [COUNT count]")
        .about("Return the entries between two ids, oldest first. - and + are the ends, and ( before an id leaves it out.", "O(log N + M)")
        .example("xadd orders * item tea\nxrange orders - +"),
    Command::read("xrevrange", -4, |db, args, out| range(db, args, out, Backward))
        .keys(KeyArgs::First)
        .reply(ReplyForm::ListOrNil)
        .columns(|_| "id field value")
        .syntax("key end start [COUNT count]")
        .about("As XRANGE, newest first.", "O(log N + M)")
        .example("xadd orders * item tea\nxrevrange orders + - count 1"),
];

fn range(db: &mut Reader, args: &mut Args, out: &mut Replies, direction: Direction) -> Result {
    let (key, from, to) = (args.word()?, args.word()?, args.word()?);
    let ids = if direction == Forward { id_range(from, to) } else { id_range(to, from) }?;
    let mut count = u64::MAX;
    while args.flag("count") {
        count = args.int()?.max(0) as u64;
    }
    args.end()?;
    match Stream::open(db, key)? {
        None => out.array(0),
        Some(_) if count == 0 => out.nil_array(),
        Some(stream) => {
            let entries = stream.range(db, ids, direction, count)?;
            reply_with_entries(db, out, entries)
        }
    }
}
