//! Adding places and looking them up by name.

use smallvec::SmallVec;

use super::{locate, point, reply_with_distance, reply_with_point, unit};
use crate::commands::prelude::*;
use crate::commands::sorted_set::members::{AddOptions, add};
use crate::types::geo::Point;
use crate::types::sorted_set::SortedSet;

pub const COMMANDS: &[Command] = &[
    Command::write("geoadd", -5, geoadd)
        .keys(KeyArgs::First)
        .syntax("key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]")
        .about("Add places to a sorted set or move them, and count the new ones. Latitudes end at 85.05112878 north and south. NX: only add; XX: only move; CH: count moves too.", "O(log N) a member")
        .example("geoadd cities 2.3522 48.8566 Paris -0.1276 51.5072 London"),
    Command::read("geopos", -2, geopos)
        .keys(KeyArgs::First)
        .reply(ReplyForm::ListsOrNils)
        .columns(|_| "longitude latitude")
        .syntax("key [member ...]")
        .about("Return each place's longitude and latitude, which are kept to within a metre, or nil.", "O(log N) a member")
        .example("geoadd cities 2.3522 48.8566 Paris\ngeopos cities Paris"),
    Command::read("geohash", -2, |db, args, out| each_place(db, args, out, |out, place| out.bulk_or_nil(place.map(Point::geohash))))
        .keys(KeyArgs::First)
        .columns(|_| "geohash")
        .syntax("key [member ...]")
        .about("Return each place's standard geohash, or nil.", "O(log N) a member")
        .example("geoadd cities 2.3522 48.8566 Paris\ngeohash cities Paris"),
    Command::read("geodist", -4, geodist)
        .keys(KeyArgs::First)
        .syntax("key member member [M|KM|FT|MI]")
        .about("Return the distance between two places, in metres by default, or nil if one is missing.", "O(log N)")
        .example("geoadd cities 2.3522 48.8566 Paris -0.1276 51.5072 London\ngeodist cities Paris London km"),
];

fn geoadd(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let (key, mut options) = (args.word()?, AddOptions::default());
    loop {
        let flags = [
            ("nx", &mut options.only_new),
            ("xx", &mut options.only_existing),
            ("ch", &mut options.counts_changes),
        ];
        let Some((_, flag)) = flags.into_iter().find(|(keyword, _)| args.flag(keyword)) else { break };
        *flag = true;
    }
    if args.is_empty() || !args.len().is_multiple_of(3) || options.only_new && options.only_existing {
        return Err(Error::SYNTAX);
    }
    let mut scored: SmallVec<_, 4> = SmallVec::new();
    while !args.is_empty() {
        scored.push((point(args)?.score(), args.word()?));
    }
    add(db, out, key, &scored, options)
}

fn each_place(
    db: &mut Reader,
    args: &mut Args,
    out: &mut Replies,
    reply: fn(&mut Replies, Option<Point>) -> Result,
) -> Result {
    let set = SortedSet::open_or_empty(db, args.word()?)?;
    out.array(args.len() as u64)?;
    args.rest().iter().try_for_each(|member| reply(out, locate(db, &set, member)?))
}

fn geopos(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    each_place(db, args, out, |out, place| match place {
        Some(point) => reply_with_point(out, point),
        None => out.nil_array(),
    })
}

fn geodist(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let (key, from, to) = (args.word()?, args.word()?, args.word()?);
    let unit = match args.len() {
        0 => 1.0,
        1 => unit(args)?,
        _ => return Err(Error::SYNTAX),
    };
    let set = SortedSet::open_or_empty(db, key)?;
    match locate(db, &set, from)?.zip(locate(db, &set, to)?) {
        Some((from, to)) => reply_with_distance(out, from.distance(to) / unit),
        None => out.nil(),
    }
}
