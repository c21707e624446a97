//! Searching by area, and replying with the places found or storing them.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::query::{Form, Query};
use super::{reply_with_distance, reply_with_point};
use crate::commands::args::{keyword, mentions};
use crate::commands::prelude::*;
use crate::store::Direction;
use crate::types::geo::Point;
use crate::types::sorted_set::SortedSet;

const COST: &str = "O(log N + places in and around the area)";

pub const COMMANDS: &[Command] = &[
    Command::read("geosearch", -7, |db, args, out| read(db, args, out, Form::Search))
        .keys(KeyArgs::First)
        .columns(|args| columns(&args[1..]))
        .syntax("key FROMMEMBER member|FROMLONLAT longitude latitude BYRADIUS radius M|KM|FT|MI|BYBOX width height M|KM|FT|MI [ASC|DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]")
        .about("List the places in a circle or a box. ASC: nearest first; DESC: farthest first; COUNT: only so many, the nearest by default or, with ANY, the first found.", COST)
        .example("geoadd cities 2.3522 48.8566 Paris -0.1276 51.5072 London\ngeosearch cities fromlonlat 4.35 50.85 byradius 400 km asc withdist"),
    Command::write("geosearchstore", -8, |db, args, out| read_or_store(db, args, out, Form::Search))
        .keys(KeyArgs::FirstTwo)
        .syntax("destination key FROMMEMBER member|FROMLONLAT longitude latitude BYRADIUS radius M|KM|FT|MI|BYBOX width height M|KM|FT|MI [ASC|DESC] [COUNT count [ANY]] [STOREDIST]")
        .about("As GEOSEARCH, but store the places and count them. STOREDIST: with their distances as scores.", COST)
        .example("geoadd cities 2.3522 48.8566 Paris -0.1276 51.5072 London\ngeosearchstore near cities frommember Paris bybox 500 500 km"),
    Command::write("georadius", -6, |db, args, out| read_or_store(db, args, out, Form::AroundPoint))
        .keys(KeyArgs::FirstAndStore(5))
        .columns(|args| radius_columns(&args[5..]))
        .syntax("key longitude latitude radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE destination|STOREDIST destination]")
        .about("The older form of GEOSEARCH and GEOSEARCHSTORE, for a circle around a point.", COST)
        .example("geoadd cities 2.3522 48.8566 Paris\ngeoradius cities 4.35 50.85 400 km withdist"),
    Command::read("georadius_ro", -6, |db, args, out| read(db, args, out, Form::AroundPoint))
        .keys(KeyArgs::First)
        .columns(|args| radius_columns(&args[5..]))
        .syntax("key longitude latitude radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]")
        .about("As GEORADIUS, without storing.", COST)
        .example("geoadd cities 2.3522 48.8566 Paris\ngeoradius_ro cities 4.35 50.85 400 km"),
    Command::write("georadiusbymember", -5, |db, args, out| read_or_store(db, args, out, Form::AroundMember))
        .keys(KeyArgs::FirstAndStore(4))
        .columns(|args| radius_columns(&args[4..]))
        .syntax("key member radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE destination|STOREDIST destination]")
        .about("As GEORADIUS, around a member.", COST)
        .example("geoadd cities 2.3522 48.8566 Paris -0.1276 51.5072 London\ngeoradiusbymember cities Paris 400 km desc"),
    Command::read("georadiusbymember_ro", -5, |db, args, out| read(db, args, out, Form::AroundMember))
        .keys(KeyArgs::First)
        .columns(|args| radius_columns(&args[4..]))
        .syntax("key member radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]")
        .about("As GEORADIUSBYMEMBER, without storing.", COST)
        .example("geoadd cities 2.3522 48.8566 Paris -0.1276 51.5072 London\ngeoradiusbymember_ro cities Paris 400 km"),
];

fn radius_columns(options: &[&[u8]]) -> &'static str {
    if mentions(options, "store") || mentions(options, "storedist") { "" } else { columns(options) }
}

fn columns(mut options: &[&[u8]]) -> &'static str {
    let mut chosen = 0;
    while let Some(option) = options.split_off_first() {
        match keyword(option).as_str() {
            "withdist" => chosen |= 1,
            "withhash" => chosen |= 2,
            "withcoord" => chosen |= 4,
            "frommember" => _ = options.split_off_first(),
            _ => {}
        }
    }
    [
        "member",
        "member distance",
        "member hash",
        "member distance hash",
        "member longitude latitude",
        "member distance longitude latitude",
        "member hash longitude latitude",
        "member distance hash longitude latitude",
    ][chosen]
}

struct Found {
    member: SmallVec<u8, 24>,
    score: f64,
    metres: f64,
}

fn find(db: &mut Reader, query: &Query) -> Result<Vec<Found>> {
    let count = query.count.unwrap_or(usize::MAX);
    let keep_best = |found: &mut Vec<Found>| {
        match query.order {
            Some(Direction::Forward) => found.sort_by(|a, b| a.metres.total_cmp(&b.metres)),
            Some(Direction::Backward) => found.sort_by(|a, b| b.metres.total_cmp(&a.metres)),
            None => {}
        }
        found.truncate(count);
    };
    let mut found = Vec::new();
    if let Some(area) = query.area() {
        area.search(db, &query.set, |member, score, metres| {
            found.push(Found { member: SmallVec::from(member), score, metres });
            // The nearest few of a million need no room for the million.
            if found.len() / 2 > count.max(64) {
                keep_best(&mut found);
            }
            if query.takes_any && found.len() == count {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
    }
    keep_best(&mut found);
    Ok(found)
}

fn reply(db: &mut Reader, out: &mut Replies, query: &Query) -> Result {
    let (found, details) = (find(db, query)?, query.details);
    out.array(found.len() as u64)?;
    for Found { member, score, metres } in found {
        if details.count() > 0 {
            out.array(1 + details.count())?;
        }
        out.bulk(member)?;
        if details.distance {
            reply_with_distance(out, metres / query.unit)?;
        }
        if details.score {
            out.int(score as i64)?;
        }
        if details.point {
            reply_with_point(out, Point::from_score(score))?;
        }
    }
    Ok(())
}

fn read(db: &mut Reader, args: &mut Args, out: &mut Replies, form: Form) -> Result {
    let query = Query::parse(db, args, form, false)?;
    reply(db, out, &query)
}

fn read_or_store(db: &mut Writer, args: &mut Args, out: &mut Replies, form: Form) -> Result {
    let query = Query::parse(db, args, form, true)?;
    let Some(destination) = query.destination else {
        return reply(db, out, &query);
    };
    db.need_writer()?;
    let (found, mut result) = (find(db, &query)?, SortedSet::default());
    result.expect(db, found.len() as u64)?;
    for Found { member, score, metres } in found {
        result.set(db, &member, if query.stores_distances { metres / query.unit } else { score }, None)?;
    }
    result.save(db, destination)?;
    out.count(result.len())
}
