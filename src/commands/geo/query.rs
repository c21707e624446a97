//! The arguments of a search by area, in each of its forms.

use super::{locate, point, unit};
use crate::commands::prelude::*;
use crate::store::Direction;
use crate::types::geo::{Area, Extent, Point};
use crate::types::sorted_set::SortedSet;

/// How a command says where to search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A point and a radius follow the key.
    AroundPoint,
    /// A member and a radius follow the key.
    AroundMember,
    /// Options give the centre and the extent.
    Search,
}

/// What a reply gives beside each member.
#[derive(Debug, Default, Clone, Copy)]
pub struct Details {
    pub distance: bool,
    pub score: bool,
    pub point: bool,
}

impl Details {
    pub fn count(self) -> u64 {
        u64::from(self.distance) + u64::from(self.score) + u64::from(self.point)
    }
}

#[derive(Debug, Default)]
pub struct Query<'a> {
    pub set: SortedSet,
    centre: Option<Point>,
    extent: Option<Extent>,
    /// The length in metres of the unit that distances are given in.
    pub unit: f64,
    /// Forward is nearest first.
    pub order: Option<Direction>,
    pub count: Option<usize>,
    /// Whether the first `count` found will do.
    pub takes_any: bool,
    pub details: Details,
    pub destination: Option<&'a [u8]>,
    pub stores_distances: bool,
}

impl<'a> Query<'a> {
    pub fn parse(db: &mut Reader, args: &mut Args<'a>, form: Form, may_store: bool) -> Result<Self> {
        let destination = (form == Form::Search && may_store).then(|| args.word()).transpose()?;
        let set = SortedSet::open_or_empty(db, args.word()?)?;
        let mut query = Self { set, destination, ..Self::default() };
        match form {
            Form::Search => {}
            // Without the key, Redis does not look at the radius.
            Form::AroundMember if query.set.is_empty() => _ = args.words(3)?,
            Form::AroundMember => query.read_member(db, args).and_then(|()| query.read_circle(args))?,
            Form::AroundPoint => {
                query.centre = Some(point(args)?);
                query.read_circle(args)?;
            }
        }
        query.read_options(db, args, form == Form::Search, may_store)?;
        query.check(args.name, form == Form::Search)?;
        if query.count.is_some() && !query.takes_any {
            query.order.get_or_insert(Direction::Forward);
        }
        Ok(query)
    }

    /// `None` only if there is no key to search.
    pub fn area(&self) -> Option<Area> {
        Some(Area { centre: self.centre?, extent: self.extent? })
    }

    fn read_options(
        &mut self,
        db: &mut Reader,
        args: &mut Args<'a>,
        is_search: bool,
        may_store: bool,
    ) -> Result {
        // An option may be repeated, but not joined by its alternative.
        let (mut from, mut by) = (None, None);
        while let Some(option) = args.keyword() {
            match (option.as_str(), args.len()) {
                ("withdist", _) => self.details.distance = true,
                ("withhash", _) => self.details.score = true,
                ("withcoord", _) => self.details.point = true,
                ("any", _) => self.takes_any = true,
                ("asc", _) => self.order = Some(Direction::Forward),
                ("desc", _) => self.order = Some(Direction::Backward),
                ("count", 1..) => match args.int()? {
                    count @ 1.. => self.count = Some(count as usize),
                    _ => return Err(Error::argument("ERR COUNT must be > 0")),
                },
                ("store" | "storedist", 1..) if may_store && !is_search => {
                    self.destination = Some(args.word()?);
                    self.stores_distances = option.as_str() == "storedist";
                }
                _ if !is_search => return Err(Error::SYNTAX),
                ("storedist", _) if may_store => self.stores_distances = true,
                ("frommember", 1..) if *from.get_or_insert(option) == option => self.read_member(db, args)?,
                ("fromlonlat", 2..) if *from.get_or_insert(option) == option => {
                    self.centre = Some(point(args)?)
                }
                ("byradius", 2..) if *by.get_or_insert(option) == option => self.read_circle(args)?,
                ("bybox", 3..) if *by.get_or_insert(option) == option => self.read_box(args)?,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(())
    }

    fn check(&self, command: &str, is_search: bool) -> Result {
        if self.destination.is_some() && self.details.count() > 0 {
            let storing = if is_search { "GEOSEARCHSTORE" } else { "STORE option in GEORADIUS" };
            return Err(Error::argument_err(format_args!(
                "{storing} is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
            )));
        }
        let needed = [
            (self.centre.is_some(), "FROMMEMBER or FROMLONLAT"),
            (self.extent.is_some(), "BYRADIUS and BYBOX"),
        ];
        if let Some((_, options)) = needed.into_iter().find(|(is_given, _)| is_search && !is_given) {
            return Err(Error::argument_err(format_args!(
                "exactly one of {options} can be specified for {command}"
            )));
        }
        if self.takes_any && self.count.is_none() {
            return Err(Error::argument("ERR the ANY argument requires COUNT argument"));
        }
        Ok(())
    }

    fn read_member(&mut self, db: &mut Reader, args: &mut Args) -> Result {
        // In a missing key any centre finds nothing, which is no error.
        let centre = locate(db, &self.set, args.word()?)?.or(self.set.is_empty().then(Point::default));
        self.centre = Some(centre.ok_or(Error::fixed("ERR could not decode requested zset member"))?);
        Ok(())
    }

    fn read_circle(&mut self, args: &mut Args) -> Result {
        let radius = length(args, "radius")?;
        if radius < 0.0 {
            return Err(Error::argument("ERR radius cannot be negative"));
        }
        self.unit = unit(args)?;
        self.extent = Some(Extent::Circle { radius: radius * self.unit });
        Ok(())
    }

    fn read_box(&mut self, args: &mut Args) -> Result {
        let (width, height) = (length(args, "width")?, length(args, "height")?);
        if width < 0.0 || height < 0.0 {
            return Err(Error::argument("ERR height or width cannot be negative"));
        }
        self.unit = unit(args)?;
        self.extent = Some(Extent::Box { width: width * self.unit, height: height * self.unit });
        Ok(())
    }
}

fn length(args: &mut Args, name: &str) -> Result<f64> {
    args.double().map_err(|_| Error::argument_err(format_args!("need numeric {name}")))
}
