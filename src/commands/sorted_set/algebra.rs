//! Intersections, unions and differences of sorted sets. A plain set counts as scores of 1.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::{option_columns, reply_with_member, start_list};
use crate::commands::common::cardinality_limit;
use crate::commands::prelude::*;
use crate::store::Kind;
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;

pub const COMMANDS: &[Command] = &[
    Command::read("zinter", -3, |db, args, out| reply(db, args, out, Operation::Intersection))
        .keys(KeyArgs::Counted(0))
        .reply(ReplyForm::Pairs)
        .columns(columns)
        .syntax("numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT] [WITHSCORES]")
        .about("Return the members that are in all the sets, with their weighted scores summed or combined as AGGREGATE says.", "O(M log N) a set, for the M in the smallest")
        .example("zadd mon 3 ana 1 li\nzadd tue 4 ana\nzinter 2 mon tue withscores"),
    Command::read("zunion", -3, |db, args, out| reply(db, args, out, Operation::Union))
        .keys(KeyArgs::Counted(0))
        .reply(ReplyForm::Pairs)
        .columns(columns)
        .syntax("numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT] [WITHSCORES]")
        .about("As ZINTER, for the members that are in any of the sets.", "O(N log N), for all their members")
        .example("zadd mon 3 ana 1 li\nzadd tue 4 ana\nzunion 2 mon tue withscores"),
    Command::read("zdiff", -3, |db, args, out| reply(db, args, out, Operation::Difference))
        .keys(KeyArgs::Counted(0))
        .reply(ReplyForm::Pairs)
        .columns(columns)
        .syntax("numkeys key [key ...] [WITHSCORES]")
        .about("Return the members of the first set that are in none of the others.", "O(M log N) a set, for the M in the first")
        .example("zadd mon 3 ana 1 li\nzadd tue 4 ana\nzdiff 2 mon tue"),
    Command::write("zinterstore", -4, |db, args, out| store(db, args, out, Operation::Intersection))
        .keys(KeyArgs::DestinationAndCounted)
        .syntax("destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT]")
        .about("Store what ZINTER would return, and count it.", "as ZINTER")
        .example("zadd mon 3 ana 1 li\nzadd tue 4 ana\nzinterstore both 2 mon tue"),
    Command::write("zunionstore", -4, |db, args, out| store(db, args, out, Operation::Union))
        .keys(KeyArgs::DestinationAndCounted)
        .syntax("destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT]")
        .about("Store what ZUNION would return, and count it.", "as ZUNION")
        .example("zadd mon 3 ana 1 li\nzadd tue 4 ana\nzunionstore week 2 mon tue"),
    Command::write("zdiffstore", -4, |db, args, out| store(db, args, out, Operation::Difference))
        .keys(KeyArgs::DestinationAndCounted)
        .syntax("destination numkeys key [key ...]")
        .about("Store what ZDIFF would return, and count it.", "as ZDIFF")
        .example("zadd mon 3 ana 1 li\nzadd tue 4 ana\nzdiffstore absent 2 mon tue"),
    Command::read("zintercard", -3, zintercard)
        .keys(KeyArgs::Counted(0))
        .syntax("numkeys key [key ...] [LIMIT limit]")
        .about("Count the members that are in all the sets, stopping at the limit.", "as ZINTER")
        .example("zadd mon 3 ana 1 li\nzadd tue 4 ana\nzintercard 2 mon tue"),
];

fn columns(args: &[&[u8]]) -> &'static str {
    let key_count = KeyArgs::Counted(0).positions(args).count();
    option_columns(&args[1 + key_count..])
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Intersection,
    Union,
    Difference,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Aggregate {
    Sum,
    Min,
    Max,
    /// Each set adds its weight, whatever the score.
    Count,
}

impl Aggregate {
    fn weigh(self, score: f64, weight: f64) -> f64 {
        if self == Self::Count { weight } else { score * weight }
    }

    fn combine(self, so_far: f64, next: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => zero_if_nan(so_far + next),
            Self::Min if next < so_far => next,
            Self::Max if next > so_far => next,
            Self::Min | Self::Max => so_far,
        }
    }
}

fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

enum Source {
    Plain(Set),
    Scored(SortedSet),
}

impl Source {
    fn len(&self) -> u64 {
        match self {
            Self::Plain(set) => set.len(),
            Self::Scored(set) => set.len(),
        }
    }

    fn score(&self, db: &mut Reader, member: &[u8]) -> Result<Option<f64>> {
        match self {
            Self::Plain(set) => Ok(set.contains(db, member)?.then_some(1.0)),
            Self::Scored(set) => set.score(db, member),
        }
    }

    /// Shows `take` each member and score while it returns true.
    fn each(&self, db: &mut Reader, mut take: impl FnMut(&mut Reader, &[u8], f64) -> Result<bool>) -> Result {
        match self {
            Self::Plain(set) => {
                let mut members = set.rows().all();
                while let Some((member, _)) = members.next(db)?
                    && take(db, member, 1.0)?
                {}
            }
            Self::Scored(set) => {
                let mut members = set.all();
                while let Some((member, score)) = members.next(db)?
                    && take(db, member, score)?
                {}
            }
        }
        Ok(())
    }
}

struct Combination {
    operation: Operation,
    /// Each with its weight.
    sources: Vec<(Source, f64)>,
    aggregate: Aggregate,
    with_scores: bool,
}

impl Combination {
    fn open(db: &mut Reader, args: &mut Args, operation: Operation) -> Result<Self> {
        let count @ 1.. = args.int()? else {
            return Err(Error::argument_err(format_args!(
                "at least 1 input key is needed for '{}' command",
                args.name
            )));
        };
        let open = |key: &&[u8]| {
            let source = match db.get(key)?.map(|record| record.kind) {
                Some(Kind::Set) => Source::Plain(Set::open_or_empty(db, key)?),
                _ => Source::Scored(SortedSet::open_or_empty(db, key)?),
            };
            Ok((source, 1.0))
        };
        let sources = args.words(count as usize)?.iter().map(open).collect::<Result<_>>()?;
        Ok(Self { operation, sources, aggregate: Aggregate::Sum, with_scores: false })
    }

    fn read_options(&mut self, args: &mut Args, may_ask_for_scores: bool) -> Result {
        let combines_scores = self.operation != Operation::Difference;
        while let Some(option) = args.keyword() {
            match option.as_str() {
                "weights" if combines_scores && args.len() >= self.sources.len() => {
                    for (_, weight) in &mut self.sources {
                        *weight =
                            args.double().or(Err(Error::argument("ERR weight value is not a float")))?;
                    }
                }
                "aggregate" if combines_scores => {
                    self.aggregate = match args.keyword().as_deref() {
                        Some("sum") => Aggregate::Sum,
                        Some("min") => Aggregate::Min,
                        Some("max") => Aggregate::Max,
                        Some("count") => Aggregate::Count,
                        _ => return Err(Error::SYNTAX),
                    }
                }
                "withscores" if may_ask_for_scores => self.with_scores = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(())
    }

    /// Shows `take` each member of the result, in no particular order, while it returns true.
    fn each(&mut self, db: &mut Reader, mut take: impl FnMut(&[u8], f64) -> bool) -> Result {
        let aggregate = self.aggregate;
        // Redis adds in this order too, which decides how sums round.
        if self.operation != Operation::Difference {
            self.sources.sort_by_key(|(source, _)| source.len());
        }
        if self.operation == Operation::Union {
            let mut scores: HashMap<Box<[u8]>, f64> = HashMap::default();
            for (source, weight) in &self.sources {
                source.each(db, |_, member, score| {
                    let score = zero_if_nan(aggregate.weigh(score, *weight));
                    match scores.get_mut(member) {
                        Some(so_far) => *so_far = aggregate.combine(*so_far, score),
                        None => _ = scores.insert(member.into(), score),
                    }
                    Ok(true)
                })?;
            }
            scores.into_iter().all(|(member, score)| take(&member, score));
            return Ok(());
        }
        let Some(((first, weight), others)) = self.sources.split_first() else {
            return Ok(());
        };
        first.each(db, |db, member, score| {
            let mut total = zero_if_nan(aggregate.weigh(score, *weight));
            for (other, weight) in others {
                match (other.score(db, member)?, self.operation) {
                    (None, Operation::Difference) => {}
                    (None, _) | (Some(_), Operation::Difference) => return Ok(true),
                    (Some(score), _) => total = aggregate.combine(total, aggregate.weigh(score, *weight)),
                }
            }
            Ok(take(member, total))
        })
    }

    fn sorted(&mut self, db: &mut Reader) -> Result<Vec<(f64, Box<[u8]>)>> {
        let mut result = Vec::new();
        self.each(db, |member, score| {
            result.push((score, member.into()));
            true
        })?;
        result.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        Ok(result)
    }
}

fn reply(db: &mut Reader, args: &mut Args, out: &mut Replies, operation: Operation) -> Result {
    let mut combination = Combination::open(db, args, operation)?;
    combination.read_options(args, true)?;
    let result = combination.sorted(db)?;
    start_list(out, result.len() as u64, combination.with_scores)?;
    result
        .iter()
        .try_for_each(|(score, member)| reply_with_member(out, (member, *score), combination.with_scores))
}

fn store(db: &mut Writer, args: &mut Args, out: &mut Replies, operation: Operation) -> Result {
    let destination = args.word()?;
    let mut combination = Combination::open(db, args, operation)?;
    combination.read_options(args, false)?;
    db.need_writer()?;
    let (members, mut result) = (combination.sorted(db)?, SortedSet::default());
    result.expect(db, members.len() as u64)?;
    // Only the large form keeps the sign of a zero score, so a result that will need it starts in it.
    members.iter().try_for_each(|(_, member)| result.make_room(db, member))?;
    members.iter().try_for_each(|(score, member)| result.set(db, member, *score, None))?;
    result.save(db, destination)?;
    out.count(result.len())
}

fn zintercard(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let mut combination = Combination::open(db, args, Operation::Intersection)?;
    let (limit, mut count) = (cardinality_limit(args)?, 0);
    combination.each(db, |_, _| {
        count += 1;
        count < limit
    })?;
    out.count(count)
}
