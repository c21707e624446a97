//! Strings as counters.

use crate::commands::args::to_extended;
use crate::commands::common::expiry::{Lifetime, LifetimeOption};
use crate::commands::prelude::*;
use crate::store::{Kind, Millis};
use crate::text::number::{Extended, parse_int};
use crate::types::string::Str;

pub const COMMANDS: &[Command] = &[
    Command::write("incr", 2, |db, args, out| add(db, out, args.word()?, 1))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Add one to a 64-bit integer, which starts at 0, and return it.", "O(log N)")
        .example("incr visits"),
    Command::write("decr", 2, |db, args, out| add(db, out, args.word()?, -1))
        .keys(KeyArgs::First)
        .syntax("key")
        .about("Subtract one from an integer, and return it.", "O(log N)")
        .example("set stock 10\ndecr stock"),
    Command::write("incrby", 3, |db, args, out| add(db, out, args.word()?, args.int()?))
        .keys(KeyArgs::First)
        .syntax("key increment")
        .about("Add to an integer, and return it.", "O(log N)")
        .example("incrby visits 10"),
    Command::write("decrby", 3, decrby)
        .keys(KeyArgs::First)
        .syntax("key decrement")
        .about("Subtract from an integer, and return it.", "O(log N)")
        .example("set stock 10\ndecrby stock 3"),
    Command::write("incrbyfloat", 3, incrbyfloat)
        .keys(KeyArgs::First)
        .syntax("key increment")
        .about("Add to a decimal number, and return it.", "O(log N)")
        .example("incrbyfloat price 10.5"),
    Command::write("increx", -2, increx)
        .keys(KeyArgs::First)
        .reply(ReplyForm::Decimals)
        .columns(|_| "value increment")
        .syntax("key [BYINT increment|BYFLOAT increment] [LBOUND least] [UBOUND most] [SATURATE] [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|PERSIST] [ENX]")
        .about("Add within bounds and set a deadline; returns the value and what was added. Out of bounds adds nothing, or with SATURATE stops at the bound. ENX keeps an existing deadline.", "O(log N)")
        .example("increx calls ubound 100 ex 60 enx"),
];

/// The counter and its deadline. A missing key is zero.
#[inline]
fn read_int(db: &mut Reader, key: &[u8]) -> Result<(i64, Option<Millis>)> {
    let Some(record) = db.get_as(key, Kind::String)? else {
        return Ok((0, None));
    };
    let value = parse_int(record.bytes).filter(|_| record.trees.is_empty());
    Ok((value.ok_or(Error::NOT_INTEGER)?, record.deadline))
}

fn read_float(db: &mut Reader, key: &[u8]) -> Result<(Extended, Option<Millis>)> {
    let Some(string) = Str::open(db, key)? else {
        return Ok((Extended::ZERO, None));
    };
    let mut text = vec![0; string.len().min(Extended::LONGEST_TEXT as u64 + 1) as usize];
    string.read_into(db, 0, &mut text)?;
    Ok((Extended::parse(&text).ok_or(Error::NOT_FLOAT)?, string.deadline))
}

fn add(db: &mut Writer, out: &mut Replies, key: &[u8], increment: i64) -> Result {
    let (old, deadline) = read_int(db, key)?;
    let new = old.checked_add(increment).ok_or(Error::OVERFLOW)?;
    Str::set(db, key, itoa::Buffer::new().format(new).as_bytes(), deadline)?;
    out.int(new)
}

fn decrby(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    add(db, out, key, args.int()?.checked_neg().ok_or(Error::argument("ERR decrement would overflow"))?)
}

fn incrbyfloat(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let (old, deadline) = read_float(db, key)?;
    let text = old.finite_sum(to_extended(args.word()?)?)?.to_string();
    Str::set(db, key, text.as_bytes(), deadline)?;
    out.bulk(text)
}

/// The options of INCREX.
#[derive(Default)]
struct Bounded<'a> {
    increment: Option<Increment>,
    bounds: [Option<&'a [u8]>; 2],
    saturates: bool,
    lifetime: Option<LifetimeOption<'a>>,
    keeps_existing_deadline: bool,
}

#[derive(Clone, Copy)]
enum Increment {
    Int(i64),
    Float(Extended),
}

impl<'a> Bounded<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut this = Self::default();
        while let Some(keyword) = args.keyword() {
            let persists = this.lifetime == Some(Lifetime::Forever);
            match keyword.as_str() {
                "byint" if this.increment.is_none() => {
                    this.increment =
                        Some(Increment::Int(args.int_in(.., "Increment is not an integer or out of range")?));
                }
                "byfloat" if this.increment.is_none() => {
                    let by = Extended::parse(args.word()?)
                        .ok_or(Error::argument("ERR Increment is not a valid float"))?;
                    if !by.is_finite() {
                        return Err(Error::argument("ERR BYFLOAT increment cannot be Infinity"));
                    }
                    this.increment = Some(Increment::Float(by));
                }
                "lbound" if this.bounds[0].is_none() => this.bounds[0] = Some(args.word()?),
                "ubound" if this.bounds[1].is_none() => this.bounds[1] = Some(args.word()?),
                "saturate" if !this.saturates => this.saturates = true,
                "enx" if !this.keeps_existing_deadline && !persists => this.keeps_existing_deadline = true,
                "keepttl" => return Err(Error::SYNTAX),
                "persist" if this.keeps_existing_deadline => return Err(Error::SYNTAX),
                _ if this.lifetime.is_none() => {
                    this.lifetime = Some(LifetimeOption::parse(&keyword, args)?.ok_or(Error::SYNTAX)?);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(this)
    }

    fn bounds<T: PartialOrd + Copy>(
        &self,
        widest: [T; 2],
        parse: fn(&[u8]) -> Option<T>,
        what: &str,
    ) -> Result<[T; 2]> {
        let bound = |at: usize, name| {
            self.bounds[at]
                .map_or(Some(widest[at]), parse)
                .ok_or_else(|| Error::argument_err(format_args!("{name} is not {what}")))
        };
        let bounds = [bound(0, "LBOUND")?, bound(1, "UBOUND")?];
        if bounds[0] > bounds[1] {
            return Err(Error::argument("ERR LBOUND can't be greater than UBOUND"));
        }
        Ok(bounds)
    }

    fn lifetime(&self, db: &Reader) -> Result<Lifetime> {
        if self.keeps_existing_deadline && self.lifetime.is_none() {
            return Err(Error::argument("ERR ENX flag requires an expiration"));
        }
        self.lifetime.map_or(Ok(Lifetime::Keep), |option| option.resolve(db.time_of_day(), "increx"))
    }

    /// What the sum becomes, or `None` if it is refused.
    fn limited<T: PartialOrd + Copy>(&self, sum: T, [least, most]: [T; 2]) -> Option<T> {
        let bound = if sum < least {
            least
        } else if sum > most {
            most
        } else {
            return Some(sum);
        };
        self.saturates.then_some(bound)
    }

    fn store(
        &self,
        db: &mut Writer,
        key: &[u8],
        text: &str,
        lifetime: Lifetime,
        old: Option<Millis>,
    ) -> Result {
        let lifetime = if self.keeps_existing_deadline && old.is_some() { Lifetime::Keep } else { lifetime };
        match lifetime.is_over(db.now()) {
            true => db.remove(key).map(drop),
            false => Str::set(db, key, text.as_bytes(), lifetime.applied_to(old)),
        }
    }
}

fn increx(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    const OVERFLOW: Error = Error::fixed("ERR applied increment would overflow");
    let (key, options) = (args.word()?, Bounded::parse(args)?);
    out.array(2)?;
    match options.increment.unwrap_or(Increment::Int(1)) {
        Increment::Int(by) => {
            let bounds = options.bounds([i64::MIN, i64::MAX], parse_int, "an integer or out of range")?;
            let (lifetime, (old, deadline)) = (options.lifetime(db)?, read_int(db, key)?);
            let new = options
                .limited(i128::from(old) + i128::from(by), bounds.map(i128::from))
                .map(|new| new as i64);
            out.int(new.unwrap_or(old))?;
            out.int(new.unwrap_or(old).checked_sub(old).ok_or(OVERFLOW)?)?;
            new.map_or(Ok(()), |new| options.store(db, key, &new.to_string(), lifetime, deadline))
        }
        Increment::Float(by) => {
            let bounds = options.bounds(
                [-Extended::largest(), Extended::largest()],
                Extended::parse,
                "a valid float",
            )?;
            let (lifetime, (old, deadline)) = (options.lifetime(db)?, read_float(db, key)?);
            if !old.is_finite() {
                return Err(Error::fixed("ERR value cannot be Infinity"));
            }
            let new = options.limited(old + by, bounds);
            let added = new
                .unwrap_or(old)
                .finite_sum(-old)
                .or(Err(Error::fixed("ERR applied increment would be Infinity")))?;
            let text = new.unwrap_or(old).to_string();
            out.decimal(&text)?;
            out.decimal(&added.to_string())?;
            new.map_or(Ok(()), |_| options.store(db, key, &text, lifetime, deadline))
        }
    }
}
