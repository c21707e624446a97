//! Commands for places, which are members of a sorted set.

mod places;
mod query;
mod search;

use super::Group;
use super::prelude::*;
use crate::store::Kind;
use crate::types::geo::Point;
use crate::types::sorted_set::SortedSet;

pub static GROUP: Group = Group {
    name: "geo",
    summary: "Places, distances and searches by area",
    kind: Some(Kind::SortedSet),
    parts: &[places::COMMANDS, search::COMMANDS],
};

fn point(args: &mut Args) -> Result<Point> {
    let point @ Point { longitude, latitude } = Point { longitude: args.double()?, latitude: args.double()? };
    if !point.is_on_grid() {
        return Err(Error::argument_err(format_args!(
            "invalid longitude,latitude pair {longitude:.6},{latitude:.6}"
        )));
    }
    Ok(point)
}

/// The length of a unit, in metres.
fn unit(args: &mut Args) -> Result<f64> {
    match args.keyword().as_deref() {
        Some("m") => Ok(1.0),
        Some("km") => Ok(1000.0),
        Some("ft") => Ok(0.3048),
        Some("mi") => Ok(1609.34),
        _ => Err(Error::argument("ERR unsupported unit provided. please use M, KM, FT, MI")),
    }
}

fn locate(db: &mut Reader, set: &SortedSet, member: &[u8]) -> Result<Option<Point>> {
    Ok(set.score(db, member)?.map(Point::from_score))
}

/// Redis gives a distance as a string with four decimals, in RESP3 too.
fn reply_with_distance(out: &mut Replies, distance: f64) -> Result {
    let scaled = (distance * 10_000.0).round_ties_even() as u64;
    out.bulk(format!("{}.{:04}", scaled / 10_000, scaled % 10_000))
}

fn reply_with_point(out: &mut Replies, point: Point) -> Result {
    out.array(2)?;
    out.double(point.longitude)?;
    out.double(point.latitude)
}
