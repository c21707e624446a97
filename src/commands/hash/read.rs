//! Reading hashes.

use crate::commands::common::random::Request;
use crate::commands::common::scan::Scan;
use crate::commands::prelude::*;
use crate::types::hash::{Field, Hash};
use crate::types::long_values::Stored;

pub const COMMANDS: &[Command] = &[
    Command::read("hget", 3, hget)
        .keys(KeyArgs::First)
        .element(ElementArg::Alone)
        .syntax("key field")
        .about("Return a field's value, or nil.", "O(log N)")
        .example("hset user:1 name Li\nhget user:1 name"),
    Command::read("hmget", -3, hmget)
        .keys(KeyArgs::First)
        .syntax("key field [field ...]")
        .about("Return several fields' values, with nil for each that is missing.", "O(log N) a field")
        .example("hset user:1 name Li age 18\nhmget user:1 name age"),
    Command::read("hexists", 3, |db, args, out| with_field(db, args, |value| out.int(value.is_some())))
        .keys(KeyArgs::First)
        .zero_is_no()
        .element(ElementArg::Alone)
        .syntax("key field")
        .about("Return 1 if the field exists, else 0.", "O(log N)")
        .example("hset user:1 name Li\nhexists user:1 name"),
    Command::read("hstrlen", 3, |db, args, out| {
        with_field(db, args, |value| out.count(value.map_or(0, Stored::len)))
    })
    .keys(KeyArgs::First)
    .element(ElementArg::Alone)
    .syntax("key field")
    .about("Return the length of a field's value in bytes.", "O(log N)")
    .example("hset user:1 name Li\nhstrlen user:1 name"),
    Command::read("hlen", 2, |db, args, out| out.count(Hash::open_or_empty(db, args.word()?)?.len(db)?))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Count a hash's fields.", "O(log N)")
        .example("hset user:1 name Li age 18\nhlen user:1"),
    Command::read("hgetall", 2, |db, args, out| list(db, args, out, Listed::Both))
        .keys(KeyArgs::First)
        .columns(|_| "field value")
        .syntax("key")
        .about("Return every field with its value.", "O(N)")
        .example("hset user:1 name Li age 18\nhgetall user:1"),
    Command::read("hkeys", 2, |db, args, out| list(db, args, out, Listed::Names))
        .keys(KeyArgs::First)
        .columns(|_| "field")
        .syntax("key")
        .about("Return the names of the fields.", "O(N)")
        .example("hset user:1 name Li age 18\nhkeys user:1"),
    Command::read("hvals", 2, |db, args, out| list(db, args, out, Listed::Values))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Return the values of the fields.", "O(N)")
        .example("hset user:1 name Li age 18\nhvals user:1"),
    Command::read("hrandfield", -2, hrandfield)
        .keys(KeyArgs::First)
        .reply(ReplyForm::Pairs)
        .columns(|args| if args.len() > 2 { "field value" } else { "field" })
        .syntax("key [count [WITHVALUES]]")
        .about(
            "Return random fields: different ones or, for a negative count, with repeats.",
            "O(log N) a field",
        )
        .example("hset coin heads 1\nhrandfield coin"),
    Command::read("hscan", -3, hscan)
        .keys(KeyArgs::First)
        .columns(scan_columns)
        .syntax("key cursor [MATCH pattern] [COUNT count] [NOVALUES]")
        .about("List fields a few at a time, as SCAN lists keys.", "O(log N + count)")
        .example("hset user:1 name Li age 18\nhscan user:1 0 match 'n*'"),
];

fn scan_columns(args: &[&[u8]]) -> &'static str {
    let mut args = Args::new("hscan", &args[1..]);
    let scan = Scan::start(&mut args).and_then(|mut scan| scan.read_options(&mut args).map(|()| scan));
    if scan.is_ok_and(|scan| !scan.with_values) { "cursor field" } else { "cursor field value" }
}

/// For a reply that needs no more of a value than its length.
fn with_field(db: &mut Reader, args: &mut Args, reply: impl FnOnce(Option<Stored>) -> Result) -> Result {
    let hash = Hash::open_or_empty(db, args.word()?)?;
    reply(hash.peek(db, args.word()?)?.map(|field| field.value))
}

fn hget(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let hash = Hash::open_or_empty(db, args.word()?)?;
    out.bulk_or_nil(hash.get(db, args.word()?)?.map(|field| field.value))
}

fn hmget(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let hash = Hash::open_or_empty(db, args.word()?)?;
    out.array(args.len() as u64)?;
    args.rest().iter().try_for_each(|name| out.bulk_or_nil(hash.get(db, name)?.map(|field| field.value)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Listed {
    Names,
    Values,
    Both,
}

fn list(db: &mut Reader, args: &mut Args, out: &mut Replies, listed: Listed) -> Result {
    let hash = Hash::open_or_empty(db, args.word()?)?;
    let shape = if listed == Listed::Both { Shape::Map } else { Shape::Array };
    let (mut fields, list, mut len) = (hash.fields(), out.open(shape)?, 0);
    while let Some((name, field)) = fields.next(db)? {
        if listed != Listed::Values {
            out.bulk(name)?;
        }
        if listed != Listed::Names {
            out.bulk(hash.load(db, field.value)?)?;
        }
        len += 1;
    }
    out.close(list, len)
}

fn hrandfield(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, request) = (args.word()?, Request::parse(args, Some("withvalues"))?);
    let hash = Hash::open_or_empty(db, key)?;
    // For each expired field, how many live ones come before it.
    let expired = hash.expired_positions(db)?.into_iter().zip(0..);
    let live_before: Vec<u64> = expired.map(|(position, earlier)| position - earlier).collect();
    let len = hash.len(db)?;
    request.reply(db, out, len, |db, out, pick| {
        let passed = live_before.partition_point(|&live| live <= pick) as u64;
        out.bulk(hash.rows().at(db, pick + passed)?.0)?;
        if request.with_values { out.bulk(hash.value_at(db, pick + passed)?) } else { Ok(()) }
    })
}

fn hscan(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (scan, hash) = Scan::open::<Hash>(db, args)?;
    let mut entries = scan.step_rows(db, out, hash.rows())?;
    let (list, mut len) = (out.open(Shape::Array)?, 0);
    while let Some((name, stored)) = entries.next(db)? {
        let field = Field::decode(stored)?;
        if field.is_live(db.now()) && scan.matches(name) {
            out.bulk(name)?;
            if scan.with_values {
                out.bulk(hash.load(db, field.value)?)?;
            }
            len += 1 + u64::from(scan.with_values);
        }
    }
    out.close(list, len)
}
