//! DUMP and RESTORE.

use crate::codec::rdb::{self, Content, Payload, Plan, Version};
use crate::codec::{each_block, store_value};
use crate::commands::args::to_int;
use crate::commands::prelude::*;
use crate::limits::COMMAND_BYTES;
use crate::store::Kind;

const BAD_DATA: Error = Error::fixed("ERR Bad data format");

pub const COMMANDS: &[Command] = &[
    Command::read("dump", 2, dump)
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Serialize a value, without the key's deadline, for RESTORE here or in Redis.", "O(N)")
        .example("set greeting hello\ndump greeting"),
    Command::write("restore", -4, restore)
        .keys(KeyArgs::First)
        .syntax("key milliseconds payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]")
        .about(
            "Make a key from what DUMP gave. It expires in so many milliseconds, or at that Unix time with \
             ABSTTL, or never if they are 0. IDLETIME and FREQ have no effect on a file.",
            "O(N log N)",
        )
        .example(r#"restore greeting 0 "\x00\x05hello\t\x00\xb3\x80\x8e\xba1\xb2C\xbb""#),
];

fn dump(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let Some(record) = db.get(args.word()?)?.map(|record| record.owned()) else {
        return out.nil();
    };
    let plan = match record.kind {
        Kind::Bloom => Plan::BLOOM,
        _ => Plan::choose(db, &record.borrowed(), Version::REDIS_8_8)?.map_err(Error::err)?,
    };
    let payload = rdb::dump(db, &record.borrowed(), plan)?;
    if payload.len() > COMMAND_BYTES as u64 {
        return Err(Error::fixed("ERR a payload may be 1 GB at most; rkv export takes a value of any size"));
    }
    out.bulk_in_pieces(payload.len())?;
    each_block(&payload, |block| out.piece(block))
}

fn restore(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, lifetime, payload) = (args.word()?, args.word()?, args.word()?);
    let (mut replace, mut is_absolute, mut idle_time, mut frequency) = (false, false, None, None);
    while let Some(option) = args.keyword() {
        match option.as_str() {
            "replace" => replace = true,
            "absttl" => is_absolute = true,
            "idletime" if frequency.is_none() => idle_time = Some(args.int()?),
            "freq" if idle_time.is_none() => frequency = Some(args.int()?),
            _ => return Err(Error::SYNTAX),
        }
        match (idle_time, frequency) {
            (Some(..0), _) => return Err(Error::argument("ERR Invalid IDLETIME value, must be >= 0")),
            (_, Some(..0 | 256..)) => {
                return Err(Error::argument("ERR Invalid FREQ value, must be >= 0 and <= 255"));
            }
            _ => {}
        }
    }
    if !replace && db.exists(key)? {
        return Err(Error::fixed("BUSYKEY Target key name already exists."));
    }
    let deadline = match to_int(lifetime)? {
        ..0 => return Err(Error::argument("ERR Invalid TTL value, must be >= 0")),
        0 => None,
        moment if is_absolute => Some(moment),
        millis => Some(db.time_of_day().saturating_add(millis)),
    };
    let payload =
        Payload::verify(payload).ok_or(Error::fixed("ERR DUMP payload version or checksum are wrong"))?;
    let as_redis = |error| if matches!(error, Error::Usage(_)) { BAD_DATA } else { error };
    let Content::Value(kind) = payload.content().map_err(as_redis)? else {
        return Err(BAD_DATA);
    };
    store_value(db, key, kind, deadline, |take| payload.parts(take).map(drop)).map_err(as_redis)?;
    if deadline.is_some_and(|deadline| deadline <= db.now()) {
        db.remove(key)?;
    }
    out.ok()
}
