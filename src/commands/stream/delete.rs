//! Deleting entries by id.

use super::{find_group, references, to_ids};
use crate::commands::prelude::*;
use crate::types::stream::{Deletion, References, Stream};

pub const COMMANDS: &[Command] = &[
    Command::write("xdel", -3, xdel)
        .keys(KeyArgs::First)
        .syntax("key id [id ...]")
        .about("Delete entries, and return how many there were.", "O(log N) an id")
        .example("xadd orders 1-1 item tea\nxdel orders 1-1"),
    Command::write("xdelex", -5, xdelex)
        .keys(KeyArgs::First)
        .syntax("key [KEEPREF|DELREF|ACKED] IDS numids id [id ...]")
        .about("Delete entries. DELREF also drops them from groups' pending entries; ACKED spares those that a group still needs. Returns for each 1 if deleted, 2 if spared, -1 if missing.", "O(log N) an id and group")
        .example("xadd orders 1-1 item tea\nxdelex orders acked ids 1 1-1"),
    Command::write("xackdel", -6, xackdel)
        .keys(KeyArgs::First)
        .syntax("key group [KEEPREF|DELREF|ACKED] IDS numids id [id ...]")
        .about("Acknowledge entries, then delete them as XDELEX does. Returns -1 for each that was not pending.", "O(log N) an id and group")
        .example("xadd orders 1-1 item tea\nxgroup create orders billing 0\nxreadgroup group billing ann streams orders >\nxackdel orders billing ids 1 1-1"),
];

fn xdel(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, mut deleted) = (args.word()?, 0);
    if let Some(mut stream) = Stream::open(db, key)? {
        for id in to_ids(args.rest())? {
            deleted += u64::from(stream.delete(db, id, References::Keep)? == Deletion::Deleted);
        }
        save_if_changed(db, key, &mut stream)?;
    }
    out.count(deleted)
}

fn options<'a>(args: &mut Args<'a>) -> Result<(References, &'a [&'a [u8]])> {
    let (mut chosen, mut ids) = (None, None);
    while let Some(option) = args.keyword() {
        if option.as_str() == "ids" {
            let count = args.int_in(1.., "Number of IDs must be a positive integer")?;
            let mismatch = "The `numids` parameter must match the number of arguments";
            ids = Some(args.words(count as usize).map_err(|_| Error::argument_err(mismatch))?);
        } else {
            chosen = Some(references(&option).filter(|_| chosen.is_none()).ok_or(Error::SYNTAX)?);
        }
    }
    Ok((chosen.unwrap_or_default(), ids.ok_or(Error::argument("ERR IDS option is required"))?))
}

fn reply_with_deletion(out: &mut Replies, deletion: Deletion) -> Result {
    out.int(match deletion {
        Deletion::Missing => -1,
        Deletion::Deleted => 1,
        Deletion::StillNeeded => 2,
    })
}

fn xdelex(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let (found, (references, ids)) = (Stream::open(db, key)?, options(args)?);
    out.array(ids.len() as u64)?;
    let Some(mut stream) = found else {
        return ids.iter().try_for_each(|_| reply_with_deletion(out, Deletion::Missing));
    };
    for id in to_ids(ids)? {
        reply_with_deletion(out, stream.delete(db, id, references)?)?;
    }
    save_if_changed(db, key, &mut stream)
}

fn xackdel(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, name) = (args.word()?, args.word()?);
    let (found, (references, ids)) = (find_group(db, key, name)?, options(args)?);
    out.array(ids.len() as u64)?;
    let Some((mut stream, group)) = found else {
        return ids.iter().try_for_each(|_| reply_with_deletion(out, Deletion::Missing));
    };
    for id in to_ids(ids)? {
        let deletion = match stream.acknowledge(db, &group, id)? {
            false => Deletion::Missing,
            true if stream.delete(db, id, references)? == Deletion::StillNeeded => Deletion::StillNeeded,
            true => Deletion::Deleted,
        };
        reply_with_deletion(out, deletion)?;
    }
    save_if_changed(db, key, &mut stream)
}

/// For commands that only remove: the stream has changed if it has fewer entries or pending entries.
fn save_if_changed(db: &mut Writer, key: &[u8], stream: &mut Stream) -> Result {
    let stored = Stream::open_or_empty(db, key)?;
    let is_same = stored.len() == stream.len() && stored.ledger_len() == stream.ledger_len();
    if is_same { Ok(()) } else { stream.save(db, key) }
}
