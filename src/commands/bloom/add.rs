//! Creating Bloom filters and adding to them.

use super::NOT_FOUND;
use crate::commands::prelude::*;
use crate::text::number::{parse_double, parse_int};
use crate::types::bloom::{Added, Bloom, Head, MAX_CAPACITY, MAX_EXPANSION};

pub const COMMANDS: &[Command] = &[
    Command::write("bf.reserve", -4, reserve)
        .keys(KeyArgs::First)
        .syntax("key error_rate capacity [EXPANSION expansion] [NONSCALING]")
        .about("Create an empty filter that wrongly says \"seen\" at most at this rate. When full, it adds a layer EXPANSION (2) times as large or, with NONSCALING, refuses new items.", "O(log N)")
        .example("bf.reserve seen 0.001 100000"),
    Command::write("bf.add", 3, add)
        .keys(KeyArgs::First)
        .syntax("key item")
        .about("Add an item, and say whether it is new. A missing filter starts with room for 100 items and an error rate of 0.01.", "O(log N) a layer")
        .example("bf.add seen ann"),
    Command::write("bf.madd", -3, |db, args, out| add_each(db, out, args.word()?, args.rest(), Some(Settings::DEFAULT)))
        .keys(KeyArgs::First)
        .columns(|_| "added")
        .syntax("key item [item ...]")
        .about("As BF.ADD, for several. If the filter has no room for one, the list ends there with an error.", "O(log N) a layer and item")
        .example("bf.madd seen ann bob ann"),
    Command::write("bf.insert", -4, insert)
        .keys(KeyArgs::First)
        .columns(|_| "added")
        .syntax("key [CAPACITY capacity] [ERROR error_rate] [EXPANSION expansion] [NOCREATE] [NONSCALING] ITEMS item [item ...]")
        .about("As BF.MADD, with BF.RESERVE's settings for a missing filter. NOCREATE: fail if it is missing.", "O(log N) a layer and item")
        .example("bf.insert seen capacity 100000 error 0.001 items ann bob"),
];

#[derive(Clone, Copy)]
struct Settings {
    capacity: u64,
    error_rate: f64,
    expansion: u64,
}

impl Settings {
    const DEFAULT: Self = Self { capacity: 100, error_rate: 0.01, expansion: 2 };

    fn create(self) -> Result<Bloom> {
        Bloom::new(Head::new(self.capacity, self.error_rate, self.expansion))
    }
}

fn valid_error_rate(rate: f64) -> Option<f64> {
    (0.0 < rate && rate < 1.0).then_some(rate)
}

fn valid_capacity(capacity: i64) -> Option<u64> {
    capacity.try_into().ok().filter(|capacity| (1..=MAX_CAPACITY).contains(capacity))
}

fn valid_expansion(expansion: i64) -> Option<u64> {
    expansion.try_into().ok().filter(|&expansion| expansion <= MAX_EXPANSION)
}

fn reserve(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    if args.len() > 6 {
        return Err(Error::arity(args.name));
    }
    let key = args.word()?;
    let error_rate = valid_error_rate(args.double().or(Err(Error::argument("ERR bad error rate")))?)
        .ok_or(Error::argument("ERR error rate must be in the range (0.000000, 1.000000)"))?;
    let capacity = valid_capacity(args.int_in(.., "bad capacity")?)
        .ok_or_else(|| Error::err(format_args!("capacity must be in the range [1, {MAX_CAPACITY}]")))?;
    let (mut expansion, mut scales) = (None, true);
    while let Some(option) = args.keyword() {
        match option.as_str() {
            "nonscaling" => scales = false,
            "expansion" if args.is_empty() => return Err(Error::argument("ERR no expansion")),
            "expansion" => expansion = Some(args.int_in(.., "bad expansion")?),
            _ => return Err(Error::SYNTAX),
        }
    }
    let expansion = match (expansion, scales) {
        (None, true) => Settings::DEFAULT.expansion,
        (None | Some(0), false) => 0,
        (Some(_), false) => return Err(Error::argument("Nonscaling filters cannot expand")),
        (Some(expansion), true) => valid_expansion(expansion)
            .ok_or_else(|| Error::err(format_args!("expansion must be in the range [0, {MAX_EXPANSION}]")))?,
    };
    if Bloom::open(db, key)?.is_some() {
        return Err(Error::fixed("ERR item exists"));
    }
    Settings { capacity, error_rate, expansion }.create()?.save(db, key)?;
    out.ok()
}

fn insert(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, mut settings, mut creates, mut scales) = (args.word()?, Settings::DEFAULT, true, true);
    let name = args.name;
    let expect_more = |args: &Args| if args.is_empty() { Err(Error::arity(name)) } else { Ok(()) };
    while !args.flag("items") {
        expect_more(args)?;
        match args.keyword().unwrap_or_default().as_str() {
            "nocreate" => creates = false,
            "nonscaling" => scales = false,
            "error" => {
                settings.error_rate =
                    setting(args, |word| valid_error_rate(parse_double(word)?), "Bad error rate")?
            }
            "capacity" => {
                settings.capacity = setting(args, |word| valid_capacity(parse_int(word)?), "Bad capacity")?
            }
            "expansion" => {
                settings.expansion = setting(args, |word| valid_expansion(parse_int(word)?), "Bad expansion")?
            }
            _ => return Err(Error::argument("Unknown argument received")),
        }
    }
    expect_more(args)?;
    if !scales {
        settings.expansion = 0;
    }
    add_each(db, out, key, args.rest(), creates.then_some(settings))
}

/// The value of one of BF.INSERT's options, whose errors have no `ERR` prefix.
fn setting<T>(args: &mut Args, parse: fn(&[u8]) -> Option<T>, otherwise: &'static str) -> Result<T> {
    parse(args.optional().ok_or_else(|| Error::arity(args.name))?).ok_or(Error::argument(otherwise))
}

fn open(db: &mut Reader, key: &[u8], if_missing: Option<Settings>) -> Result<Bloom> {
    Bloom::open(db, key)?.map_or_else(|| if_missing.ok_or(NOT_FOUND)?.create(), Ok)
}

fn no_room(filter: &Bloom) -> &'static str {
    match filter.head().expansion {
        0 => "ERR non scaling filter is full",
        _ => "ERR problem inserting into filter",
    }
}

fn add(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let key = args.word()?;
    let mut filter = open(db, key, Some(Settings::DEFAULT))?;
    match filter.add(db, args.word()?)? {
        Added::New => filter.save(db, key).and_then(|()| out.boolean(true)),
        Added::Known => out.boolean(false),
        Added::NoRoom => Err(Error::fixed(no_room(&filter))),
    }
}

fn add_each(
    db: &mut Writer,
    out: &mut Replies,
    key: &[u8],
    items: &[&[u8]],
    if_missing: Option<Settings>,
) -> Result {
    let mut filter = open(db, key, if_missing)?;
    let (before, list, mut answered) = (filter.head(), out.open(Shape::Array)?, 0);
    for item in items {
        answered += 1;
        match filter.add(db, item)? {
            Added::NoRoom => {
                out.error(no_room(&filter), None)?;
                break;
            }
            added => out.boolean(added == Added::New)?,
        }
    }
    if filter.head() != before {
        filter.save(db, key)?;
    }
    out.close(list, answered)
}
