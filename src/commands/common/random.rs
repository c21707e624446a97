//! Uniform picks of positions, for SRANDMEMBER, SPOP, HRANDFIELD and ZRANDMEMBER.

use foldhash::HashMap;

use crate::commands::prelude::*;
use crate::limits::RANDOM_PICKS;

/// `[count [WITH...]]`.
#[derive(Debug, Clone, Copy)]
pub struct Request {
    /// Negative allows repeats. `None` asks for a lone reply, not a list.
    count: Option<i64>,
    pub with_values: bool,
}

impl Request {
    pub fn parse(args: &mut Args, values_keyword: Option<&str>) -> Result<Self> {
        let count = (!args.is_empty()).then(|| args.int_between(-i64::MAX, i64::MAX)).transpose()?;
        let with_values = values_keyword.is_some_and(|keyword| args.flag(keyword));
        args.end()?;
        if with_values && count.is_some_and(|count| count.abs() > i64::MAX / 2) {
            return Err(Error::argument("ERR value is out of range"));
        }
        Ok(Self { count, with_values })
    }

    /// Replies with picks from a collection of `len` items; `emit` writes the one at a position.
    pub fn reply(
        self,
        db: &mut Reader,
        out: &mut Replies,
        len: u64,
        mut emit: impl FnMut(&mut Reader, &mut Replies, u64) -> Result,
    ) -> Result {
        let shape = if self.with_values { Shape::Pairs } else { Shape::Array };
        let repeats = match self.count {
            None if len == 0 => return out.nil(),
            None => 1,
            Some(count @ ..0) if len > 0 => {
                if count.unsigned_abs() > RANDOM_PICKS {
                    return Err(Error::err(format_args!(
                        "value is out of range, at most {RANDOM_PICKS} picks"
                    )));
                }
                out.aggregate(shape, count.unsigned_abs())?;
                count.unsigned_abs()
            }
            Some(count) if count.unsigned_abs() >= len => {
                out.aggregate(shape, len)?;
                return (0..len).try_for_each(|position| emit(db, out, position));
            }
            Some(count) => {
                out.aggregate(shape, count as u64)?;
                return distinct(db, len, count as u64).into_iter().try_for_each(|at| emit(db, out, at));
            }
        };
        (0..repeats).try_for_each(|_| {
            let position = db.rng().u64(..len);
            emit(db, out, position)
        })
    }
}

/// `count` different positions below `len`, in random order: the start of a Fisher-Yates
/// shuffle that records only what it has moved.
fn distinct(db: &mut Reader, len: u64, count: u64) -> Vec<u64> {
    let mut moved = HashMap::default();
    let draw = |next| {
        let chosen = db.rng().u64(next..len);
        let displaced = moved.remove(&next).unwrap_or(next);
        if chosen == next { displaced } else { moved.insert(chosen, displaced).unwrap_or(chosen) }
    };
    (0..count).map(draw).collect()
}
