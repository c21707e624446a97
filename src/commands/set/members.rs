//! One set's members.

use crate::commands::common::random::Request;
use crate::commands::common::remove_each;
use crate::commands::common::scan::Scan;
use crate::commands::prelude::*;
use crate::store::Cursor;
use crate::types::set::Set;

pub const COMMANDS: &[Command] = &[
    Command::write("sadd", -3, sadd)
        .keys(KeyArgs::First)
        .element(ElementArg::Alone)
        .syntax("key member [member ...]")
        .about("Add members, and count the new ones.", "O(log N) a member")
        .example("sadd tags rust chess"),
    Command::write("srem", -3, |db, args, out| remove_each(db, args, out, Set::remove))
        .keys(KeyArgs::First)
        .syntax("key member [member ...]")
        .about("Remove members, and count those that were there.", "O(log N) a member")
        .example("sadd tags rust chess\nsrem tags chess"),
    Command::read("scard", 2, |db, args, out| out.count(Set::open_or_empty(db, args.word()?)?.len()))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Count a set's members.", "O(log N)")
        .example("sadd tags rust chess\nscard tags"),
    Command::read("sismember", 3, |db, args, out| {
        out.int(Set::open_or_empty(db, args.word()?)?.contains(db, args.word()?)?)
    })
    .keys(KeyArgs::First)
    .zero_is_no()
    .element(ElementArg::Alone)
    .syntax("key member")
    .about("Return 1 if it is a member, else 0.", "O(log N)")
    .example("sadd tags rust\nsismember tags rust"),
    Command::read("smismember", -3, smismember)
        .keys(KeyArgs::First)
        .syntax("key member [member ...]")
        .about("As SISMEMBER, for several.", "O(log N) a member")
        .example("sadd tags rust\nsmismember tags rust chess"),
    Command::read("smembers", 2, smembers)
        .keys(KeyArgs::First)
        .columns(|_| "member")
        .syntax("key")
        .about("Return every member.", "O(N)")
        .example("sadd tags rust chess\nsmembers tags"),
    Command::read("sscan", -3, sscan)
        .keys(KeyArgs::First)
        .columns(|_| "cursor member")
        .syntax("key cursor [MATCH pattern] [COUNT count]")
        .about("List members a few at a time, as SCAN lists keys.", "O(log N + count)")
        .example("sadd tags rust chess\nsscan tags 0 match 'r*'"),
    Command::read("srandmember", -2, srandmember)
        .keys(KeyArgs::First)
        .syntax("key [count]")
        .about(
            "Return random members: different ones or, for a negative count, with repeats.",
            "O(log N) a member",
        )
        .example("sadd tickets ana\nsrandmember tickets"),
    Command::write("spop", -2, spop)
        .keys(KeyArgs::First)
        .takes(Taken::Strings)
        .syntax("key [count]")
        .about("Remove and return random members.", "O(log N) a member")
        .example("sadd tickets ana\nspop tickets"),
    Command::write("smove", 4, smove)
        .keys(KeyArgs::FirstTwo)
        .zero_is_no()
        .syntax("source destination member")
        .about("Move a member from one set to another.", "O(log N)")
        .example("sadd todo report\nsmove todo done report"),
];

fn sadd(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let mut set = Set::open_or_empty(db, key)?;
    let grew = set.expect(db, args.rest())?;
    let added = args.rest().iter().map(|member| set.add(db, member).map(u64::from)).sum::<Result<_>>()?;
    if added > 0 || grew {
        set.save(db, key)?;
    }
    out.count(added)
}

fn smismember(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let set = Set::open_or_empty(db, args.word()?)?;
    out.array(args.len() as u64)?;
    args.rest().iter().try_for_each(|member| out.int(set.contains(db, member)?))
}

fn reply_with_members(
    db: &mut Reader,
    out: &mut Replies,
    mut members: Cursor,
    wanted: impl Fn(&[u8]) -> bool,
) -> Result {
    let (list, mut len) = (out.open(Shape::Array)?, 0);
    while let Some((member, _)) = members.next(db)? {
        if wanted(member) {
            out.bulk(member)?;
            len += 1;
        }
    }
    out.close(list, len)
}

fn smembers(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let members = Set::open_or_empty(db, args.word()?)?.rows().all();
    reply_with_members(db, out, members, |_| true)
}

fn sscan(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (scan, set) = Scan::open::<Set>(db, args)?;
    let members = scan.step_rows(db, out, set.rows())?;
    reply_with_members(db, out, members, |member| scan.matches(member))
}

fn srandmember(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    if args.len() > 2 {
        return Err(Error::SYNTAX);
    }
    let (key, request) = (args.word()?, Request::parse(args, None)?);
    let set = Set::open_or_empty(db, key)?;
    request.reply(db, out, set.len(), |db, out, pick| out.bulk(set.rows().at(db, pick)?.0))
}

fn spop(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let count = if args.len() == 1 { Some(args.count()?) } else { None };
    args.end()?;
    let mut set = Set::open_or_empty(db, key)?;
    let taken = count.unwrap_or(1).min(set.len());
    match count {
        None if set.is_empty() => return out.nil(),
        None => {}
        Some(_) if taken == 0 => return out.array(0),
        Some(_) => out.array(taken)?,
    }
    for _ in 0..taken {
        let pick = db.rng().u64(..set.len());
        out.bulk(set.rows().at(db, pick)?.0)?;
        set.remove_range(db, pick..pick + 1)?;
    }
    set.save(db, key)
}

fn smove(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (from, to, member) = (args.word()?, args.word()?, args.word()?);
    let Some(mut source) = Set::open(db, from)? else {
        return out.int(0);
    };
    let mut destination = Set::open_or_empty(db, to)?;
    let is_member = source.contains(db, member)?;
    if is_member && from != to {
        source.remove(db, member)?;
        source.save(db, from)?;
        if destination.add(db, member)? {
            destination.save(db, to)?;
        }
    }
    out.int(is_member)
}
