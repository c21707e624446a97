//! Paths, and finding what they match.
//!
//! A path's leading names and indexes are followed through the stored rows, so only the value that
//! they lead to is read. The rest, if any, is a query for the `jsonpath_rust` crate.

mod dialect;
mod node;
mod pattern;
mod query;
mod spelling;

pub use node::TOO_MUCH_WORK;
pub use spelling::{each_scalar, member_step};

use self::query::Query;
use super::item::position;
use super::{Document, Item, Place, Step, Type};
use crate::error::{Error, Result};
use crate::store::Reader;

/// How a path is written, which decides the form of most replies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// It starts with `$`, and a reply has an item for each match.
    Dollar,
    /// The older form, such as `.db.port`. A reply is about one match.
    Dotted,
}

impl Syntax {
    pub fn of(path: &[u8]) -> Self {
        if matches!(path, [b'$'] | [b'$', b'.' | b'[', ..]) { Self::Dollar } else { Self::Dotted }
    }
}

#[derive(Debug, Clone)]
pub struct Match<'a> {
    pub place: Place<'a>,
    pub item: Item<'a>,
}

/// A path's steps, if it is nothing but single names and indexes.
pub type FixedSteps<'a> = Option<&'a [Step<String>]>;

#[derive(Debug)]
pub struct Path {
    steps: Vec<Step<String>>,
    query: Option<Query>,
    /// The text that the query was last run on, which its matches borrow.
    searched: String,
}

impl Path {
    pub fn is_root(text: &[u8]) -> bool {
        matches!(text, b"$" | b".")
    }

    /// The error gives a position in the path as it would be written with `$`.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let syntax = Syntax::of(text);
        let text = str::from_utf8(text).map_err(|error| {
            Error::err(format_args!("the path is not UTF-8 at position {}", error.valid_up_to()))
        })?;
        let full = match syntax {
            Syntax::Dollar => text,
            Syntax::Dotted if text == "." => "$",
            Syntax::Dotted => &[if text.starts_with('.') { "$" } else { "$." }, text].concat(),
        };
        let (mut steps, mut rest) = (Vec::new(), full[1..].trim_end_matches(' '));
        let end = 1 + rest.len();
        while let Some(step) = dialect::take_step(&mut rest) {
            steps.push(step);
        }
        let mut query =
            (!rest.is_empty()).then(|| Query::parse(&full[..end], end - rest.len())).transpose()?;
        if query.as_ref().is_some_and(Query::mentions_root) {
            (steps, query) = (Vec::new(), Some(Query::parse(&full[..end], 1)?));
        }
        Ok(Self { steps, query, searched: String::new() })
    }

    /// Whether it is nothing but single names and indexes, so that following it reads little.
    pub fn is_fixed(&self) -> bool {
        self.query.is_none()
    }

    /// The values that it matches.
    pub fn select(&mut self, db: &mut Reader, document: &Document) -> Result<Vec<Item<'_>>> {
        Ok(self.find(db, document, false)?.0.into_iter().map(|found| found.item).collect())
    }

    /// The values that it matches, with their places.
    pub fn locate(&mut self, db: &mut Reader, document: &Document) -> Result<Vec<Match<'_>>> {
        Ok(self.find(db, document, true)?.0)
    }

    /// As [`Self::locate`], for a command that may add what the path does not find.
    pub fn locate_with_steps(
        &mut self,
        db: &mut Reader,
        document: &Document,
    ) -> Result<(Vec<Match<'_>>, FixedSteps<'_>)> {
        self.find(db, document, true)
    }

    fn find(
        &mut self,
        db: &mut Reader,
        document: &Document,
        needs_places: bool,
    ) -> Result<(Vec<Match<'_>>, FixedSteps<'_>)> {
        let found = match (document.follow(db, &self.steps)?, &self.query) {
            (Some(start), Some(query)) => {
                self.searched = document.text_of(db, &start.item)?.into_owned();
                query.run(&self.searched, needs_places.then_some(&start.place))?
            }
            (start, _) => Vec::from_iter(start),
        };
        Ok((found, self.is_fixed().then_some(&self.steps)))
    }
}

impl Document {
    /// What these steps lead to from the root.
    pub fn follow<'s>(&self, db: &mut Reader, steps: &'s [Step<String>]) -> Result<Option<Match<'s>>> {
        let (mut place, mut item) = (Place::new(), self.root.borrowed());
        for step in steps {
            let step = match step.borrowed() {
                Step::Index(index @ ..0) if item.kind() == Type::Array => position(index, item.length())
                    .map_or(Step::Index(i64::MAX), |index| Step::Index(index as i64)),
                step => step,
            };
            let Some(child) = self.child(db, &item, step)? else {
                return Ok(None);
            };
            place.push(step);
            item = child;
        }
        Ok(Some(Match { place, item: item.into_owned() }))
    }
}
