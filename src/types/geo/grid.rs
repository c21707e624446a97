//! The grids that scores come from. One of level `n` has `2^n` columns and as many rows.
//!
//! As in Redis, a point exactly on the eastern or northern limit falls in one more column or row.

use std::ops::Range;

use super::Point;

/// The level whose cell numbers are scores.
pub const FINEST: u32 = 26;

/// Degrees from minus the limit to the limit.
#[derive(Debug, Clone, Copy)]
pub struct Axis {
    pub limit: f64,
}

pub const LONGITUDE: Axis = Axis { limit: 180.0 };
/// Where the Web Mercator map ends.
pub const LATITUDE: Axis = Axis { limit: 85.051_128_78 };
pub const WHOLE_LATITUDE: Axis = Axis { limit: 90.0 };

impl Axis {
    pub fn contains(self, degrees: f64) -> bool {
        degrees.abs() <= self.limit
    }

    pub fn clamp(self, degrees: f64) -> f64 {
        degrees.clamp(-self.limit, self.limit)
    }

    /// The column or row that holds `degrees`, or is nearest to it.
    pub fn index(self, degrees: f64, level: u32) -> u32 {
        ((self.clamp(degrees) + self.limit) / (2.0 * self.limit) * f64::from(1 << level)) as u32
    }

    /// The degrees that a column or row covers.
    pub fn span(self, index: u32, level: u32) -> Range<f64> {
        let edge = |index: f64| index / f64::from(1 << level) * (2.0 * self.limit) - self.limit;
        edge(index.into())..edge(f64::from(index) + 1.0)
    }

    /// The middle of a column or row of the finest grid.
    pub fn middle(self, index: u32) -> f64 {
        let span = self.span(index, FINEST);
        self.clamp((span.start + span.end) / 2.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    pub level: u32,
    pub column: u32,
    pub row: u32,
}

/// For each width from 32 bits down to 1: runs of that many ones and zeros in turn.
const STRIPES: [u64; 6] = [
    0x0000_0000_ffff_ffff,
    0x0000_ffff_0000_ffff,
    0x00ff_00ff_00ff_00ff,
    0x0f0f_0f0f_0f0f_0f0f,
    0x3333_3333_3333_3333,
    0x5555_5555_5555_5555,
];

/// Moves bit `n` to bit `2n`.
fn spread(index: u32) -> u64 {
    (1..6).fold(index.into(), |bits: u64, at| (bits | bits << (32 >> at)) & STRIPES[at])
}

/// Moves bit `2n` to bit `n`, and drops the others.
fn gather(bits: u64) -> u32 {
    (0..5).rfold(bits & STRIPES[5], |bits, at| (bits | bits >> (16 >> at)) & STRIPES[at]) as u32
}

impl Cell {
    pub fn containing(point: Point, level: u32) -> Self {
        Self {
            level,
            column: LONGITUDE.index(point.longitude, level),
            row: LATITUDE.index(point.latitude, level),
        }
    }

    /// A cell of the finest grid.
    pub fn numbered(number: u64) -> Self {
        Self { level: FINEST, column: gather(number >> 1), row: gather(number) }
    }

    pub fn number(self) -> u64 {
        spread(self.column) << 1 | spread(self.row)
    }

    /// The scores of the points in the cell.
    pub fn scores(self) -> Range<f64> {
        // The last column's numbers are past 2^53, where a double skips the odd ones.
        let first_score_from = |number: u64| {
            let number = number << (2 * (FINEST - self.level));
            (number + (number >> f64::MANTISSA_DIGITS & number & 1)) as f64
        };
        first_score_from(self.number())..first_score_from(self.number() + 1)
    }

    /// A cell nearby, wrapping around in both directions.
    pub fn moved(self, east: i32, north: i32) -> Self {
        let moved =
            |index: u32, by| if by == 0 { index } else { index.wrapping_add_signed(by) % (1 << self.level) };
        Self { column: moved(self.column, east), row: moved(self.row, north), ..self }
    }
}
