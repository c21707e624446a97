//! Places on a sphere, kept in a sorted set with Redis's scores: 26 bits of longitude and 26 of
//! latitude, interleaved, so that each cell of a grid of any fineness is one range of scores.

mod area;
mod grid;

pub use area::{Area, Extent};

use self::grid::{Cell, FINEST, LATITUDE, LONGITUDE, WHOLE_LATITUDE};

/// The radius that Redis gives the Earth, in metres.
const EARTH_RADIUS: f64 = 6_372_797.560_856;

/// In degrees.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    /// Whether a score can stand for it. The poles are beyond the grid.
    pub fn is_on_grid(self) -> bool {
        LONGITUDE.contains(self.longitude) && LATITUDE.contains(self.latitude)
    }

    pub fn score(self) -> f64 {
        Cell::containing(self, FINEST).number() as f64
    }

    /// The middle of the score's cell. ZADD can store any score, and each gives some point.
    pub fn from_score(score: f64) -> Self {
        let cell = Cell::numbered(if score < 0.0 { score as i64 as u64 } else { score as u64 });
        Self { longitude: LONGITUDE.middle(cell.column), latitude: LATITUDE.middle(cell.row) }
    }

    /// The standard geohash. A score fills only ten characters, so the last is always `0`.
    pub fn geohash(self) -> [u8; 11] {
        const DIGITS: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
        let row = WHOLE_LATITUDE.index(self.latitude, FINEST);
        let bits = Cell { row, ..Cell::containing(self, FINEST) }.number();
        std::array::from_fn(|at| if at < 10 { DIGITS[(bits >> (47 - 5 * at)) as usize % 32] } else { b'0' })
    }

    /// The distance in metres, by the haversine formula.
    pub fn distance(self, other: Self) -> f64 {
        let across = ((other.longitude.to_radians() - self.longitude.to_radians()) / 2.0).sin();
        let (from, to) = (self.latitude.to_radians(), other.latitude.to_radians());
        if across == 0.0 {
            return EARTH_RADIUS * (to - from).abs();
        }
        let along = ((to - from) / 2.0).sin();
        let haversine = along * along + from.cos() * to.cos() * across * across;
        2.0 * EARTH_RADIUS * haversine.sqrt().min(1.0).asin()
    }
}
