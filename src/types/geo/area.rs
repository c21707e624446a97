//! Finding the members within a circle or a box, by reading only the cells that it touches.

use std::f64::consts::FRAC_PI_2;
use std::ops::{Bound, ControlFlow};

use super::grid::{Cell, FINEST, LATITUDE, LONGITUDE};
use super::{EARTH_RADIUS, Point};
use crate::error::Result;
use crate::store::{Direction, Reader};
use crate::types::sorted_set::SortedSet;

/// Half the width of the Mercator map, in metres.
const HALF_MAP: f64 = 20_037_726.37;
/// Degrees added to an area's reach, against rounding: about a centimetre.
const MARGIN: f64 = 1e-7;
/// Steps east and north, in the order of Redis's unsorted results.
const NEIGHBOURS: [(i32, i32); 9] =
    [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)];

/// In metres.
#[derive(Debug, Clone, Copy)]
pub enum Extent {
    Circle { radius: f64 },
    Box { width: f64, height: f64 },
}

#[derive(Debug, Clone, Copy)]
pub struct Area {
    pub centre: Point,
    pub extent: Extent,
}

impl Area {
    /// Shows `take` each member in the area, with its score and its distance from the centre.
    pub fn search(
        &self,
        db: &mut Reader,
        set: &SortedSet,
        mut take: impl FnMut(&[u8], f64, f64) -> ControlFlow<()>,
    ) -> Result {
        for cell in self.cells() {
            let scores = cell.scores();
            let positions =
                set.score_range(db, Bound::Included(scores.start), Bound::Excluded(scores.end))?;
            let mut members = set.members(positions, Direction::Forward);
            while let Some((member, score)) = members.next(db)? {
                let distance = self.distance_if_within(Point::from_score(score));
                if distance.is_some_and(|distance| take(member, score, distance).is_break()) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn distance_if_within(&self, point: Point) -> Option<f64> {
        match self.extent {
            Extent::Circle { radius } => {
                Some(self.centre.distance(point)).filter(|&distance| distance <= radius)
            }
            Extent::Box { width, height } => {
                // The width is measured at the point's own latitude.
                let corner = Point { latitude: point.latitude, ..self.centre };
                let is_within =
                    corner.distance(self.centre) <= height / 2.0 && point.distance(corner) <= width / 2.0;
                is_within.then(|| self.centre.distance(point))
            }
        }
    }

    /// Every cell that the area may touch: the centre's and its neighbours first, then any others,
    /// which it takes near the limits of the grid.
    fn cells(&self) -> Vec<Cell> {
        let (level, (across, along)) = (self.level(), self.reach());
        let Point { longitude, latitude } = self.centre;
        let rows = LATITUDE.index(latitude - along, level)..=LATITUDE.index(latitude + along, level);
        let mut columns = Vec::new();
        for turn in [-360.0, 0.0, 360.0] {
            let (west, east) = (longitude - across + turn, longitude + across + turn);
            if west <= LONGITUDE.limit && east >= -LONGITUDE.limit {
                columns.extend(LONGITUDE.index(west, level)..=LONGITUDE.index(east, level));
            }
        }
        columns.sort_unstable();
        columns.dedup();
        let mut cells: Vec<_> =
            rows.flat_map(|row| columns.iter().map(move |&column| Cell { level, column, row })).collect();
        let home = Cell::containing(self.centre, level);
        let near = NEIGHBOURS.map(|(east, north)| home.moved(east, north));
        cells.sort_by_key(|cell| near.iter().position(|near| near == cell).unwrap_or(near.len()));
        cells
    }

    /// How far the area extends east and north of its centre, in metres.
    fn half_sides(&self) -> (f64, f64) {
        match self.extent {
            Extent::Circle { radius } => (radius, radius),
            Extent::Box { width, height } => (width / 2.0, height / 2.0),
        }
    }

    /// The most that a point in the area differs from the centre in longitude and in latitude.
    fn reach(&self) -> (f64, f64) {
        let (east, north) = self.half_sides();
        let (across, along) = (east / EARTH_RADIUS, north / EARTH_RADIUS);
        let latitude = self.centre.latitude.abs();
        // The longitude that an arc spans at a latitude, unless it goes all the way round.
        let spanned = |arc: f64, latitude: f64| {
            let sine = arc.min(FRAC_PI_2).sin() / latitude.to_radians().cos();
            if sine < 0.999 { sine.asin().to_degrees() } else { 180.0 }
        };
        let across = match self.extent {
            Extent::Circle { .. } => spanned(across, latitude),
            Extent::Box { .. } => 2.0 * spanned(across / 2.0, LATITUDE.clamp(latitude + along.to_degrees())),
        };
        (across + MARGIN, along.to_degrees() + MARGIN)
    }

    /// A grid on which nine cells about cover the area. Any would give the same members; this one
    /// is Redis's choice, and so gives them in its order.
    fn level(&self) -> u32 {
        let (east, north) = self.half_sides();
        let radius = if let Extent::Circle { radius } = self.extent { radius } else { east.hypot(north) };
        let Point { longitude, latitude } = self.centre;
        let doublings =
            (0..FINEST + 3).take_while(|&times| radius * f64::from(1 << times) < HALF_MAP).count();
        let coarser = 1 + u32::from(latitude.abs() > 66.0) + u32::from(latitude.abs() > 80.0);
        let level = (doublings as u32).saturating_sub(coarser).clamp(1, FINEST);

        let along = (north / EARTH_RADIUS).to_degrees();
        let across = (east / EARTH_RADIUS / (latitude.abs() + along).to_radians().cos()).to_degrees();
        let home = Cell::containing(self.centre, level);
        let (south_west, north_east) = (home.moved(-1, -1), home.moved(1, 1));
        let falls_short = LATITUDE.span(north_east.row, level).end < latitude + along
            || LATITUDE.span(south_west.row, level).start > latitude - along
            || LONGITUDE.span(north_east.column, level).end < longitude + across
            || LONGITUDE.span(south_west.column, level).start > longitude - across;
        (level - u32::from(falls_short)).max(1)
    }
}
