//! What the commands that change each value of one type have in common.

use super::{NO_KEY, open};
use crate::commands::prelude::*;
use crate::types::json::{Change, Document, Edit, Match, Path, Syntax, Type};

pub struct Each<'a> {
    pub key: &'a [u8],
    pub path: &'a [u8],
    /// Matches of other types are left alone.
    pub wanted: fn(Type) -> bool,
    /// The error if a dotted path matches none that is wanted.
    pub missing: Error,
}

/// What a command has to say about the matches.
pub enum Answers<T> {
    /// For a `$` path. A match of another type has none.
    All(Vec<Option<T>>),
    /// For a dotted path.
    Last(T),
}

impl Each<'_> {
    /// Asks `plan` what to do to each wanted match, and what to answer. Nothing changes until all
    /// are planned, so an error for one of them leaves the others as they were. `plan` may move the
    /// match's place to the child that its edit is for.
    pub fn change<'e, T>(
        self,
        db: &mut Writer,
        mut plan: impl FnMut(&mut Reader, &Document, &mut Match) -> Result<(Option<Edit<'e>>, T)>,
    ) -> Result<Answers<T>> {
        let mut document = open(db, self.key)?.ok_or(NO_KEY)?;
        let mut path = Path::parse(self.path)?;
        let (mut changes, mut answers) = (Vec::new(), Vec::new());
        for mut found in path.locate(db, &document)? {
            let planned =
                (self.wanted)(found.item.kind()).then(|| plan(db, &document, &mut found)).transpose()?;
            answers.push(planned.map(|(edit, answer)| {
                changes.extend(edit.map(|edit| Change { place: found.place, edit }));
                answer
            }));
        }
        if !changes.is_empty() {
            document.change(db, changes)?;
            document.save(db, self.key)?;
        }
        Answers::of(answers, Syntax::of(self.path)).ok_or(self.missing)
    }
}

impl<T> Answers<T> {
    /// `None` if a dotted path has none.
    pub fn of(answers: Vec<Option<T>>, syntax: Syntax) -> Option<Self> {
        match syntax {
            Syntax::Dollar => Some(Self::All(answers)),
            Syntax::Dotted => answers.into_iter().flatten().next_back().map(Self::Last),
        }
    }

    pub fn reply(self, out: &mut Replies, one: impl Fn(&mut Replies, T) -> Result) -> Result {
        match self {
            Self::Last(answer) => one(out, answer),
            Self::All(answers) => {
                out.array(answers.len() as u64)?;
                answers.into_iter().try_for_each(|answer| match answer {
                    Some(answer) => one(out, answer),
                    None => out.nil(),
                })
            }
        }
    }
}
