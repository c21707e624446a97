//! The ways in which a command gives or reports a deadline.

use crate::commands::args::{keyword, to_int};
use crate::commands::prelude::*;
use crate::store::Millis;

/// How a number stands for a moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    Milliseconds,
    UnixSeconds,
    UnixMilliseconds,
}

impl Unit {
    pub fn from_keyword(keyword: &str) -> Option<Self> {
        match keyword {
            "ex" => Some(Self::Seconds),
            "px" => Some(Self::Milliseconds),
            "exat" => Some(Self::UnixSeconds),
            "pxat" => Some(Self::UnixMilliseconds),
            _ => None,
        }
    }

    fn millis(self) -> i64 {
        if matches!(self, Self::Seconds | Self::UnixSeconds) { 1000 } else { 1 }
    }

    fn origin(self, now: Millis) -> Millis {
        if matches!(self, Self::Seconds | Self::Milliseconds) { now } else { 0 }
    }

    /// The moment that `amount` stands for, unless it overflows.
    pub fn moment(self, amount: i64, now: Millis) -> Option<Millis> {
        amount.checked_mul(self.millis())?.checked_add(self.origin(now))
    }

    /// A string command's deadline, whose number must be positive.
    pub fn positive_moment(self, amount: &[u8], now: Millis, command: &str) -> Result<Millis> {
        let amount = to_int(amount)?;
        self.moment(amount, now).filter(|_| amount > 0).ok_or_else(|| invalid_time(command))
    }

    /// A key's deadline in this unit, to the nearest.
    pub fn rounded(self, deadline: Millis, now: Millis) -> i64 {
        self.amount(deadline, now, self.millis() / 2)
    }

    /// A hash field's deadline in this unit, rounded up.
    pub fn rounded_up(self, deadline: Millis, now: Millis) -> i64 {
        self.amount(deadline, now, self.millis() - 1)
    }

    fn amount(self, deadline: Millis, now: Millis, bias: i64) -> i64 {
        (((deadline - self.origin(now)).max(0) as u64 + bias as u64) / self.millis() as u64) as i64
    }
}

pub fn invalid_time(command: &str) -> Error {
    Error::argument_err(format_args!("invalid expire time in '{command}' command"))
}

/// What a write does with the deadline: EX and its kin, KEEPTTL or PERSIST.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime<T = Millis> {
    Keep,
    Forever,
    Until(T),
}

/// A [`Lifetime`] whose number has not been read yet, since Redis reports other errors first.
pub type LifetimeOption<'a> = Lifetime<(Unit, &'a [u8])>;

impl<'a> LifetimeOption<'a> {
    /// The option that `keyword` starts, if it is one.
    pub fn parse(keyword: &str, args: &mut Args<'a>) -> Result<Option<Self>> {
        Ok(match (keyword, Unit::from_keyword(keyword)) {
            (_, Some(unit)) => Some(Self::Until((unit, args.word()?))),
            ("keepttl", _) => Some(Self::Keep),
            ("persist", _) => Some(Self::Forever),
            _ => None,
        })
    }

    /// Redis lets an option be repeated, but not mixed with another.
    pub fn may_follow(self, earlier: Option<Self>) -> bool {
        match (earlier, self) {
            (Some(Self::Until((earlier, _))), Self::Until((unit, _))) => earlier == unit,
            (earlier, _) => earlier.is_none_or(|earlier| earlier == self),
        }
    }

    pub fn resolve(self, now: Millis, command: &str) -> Result<Lifetime> {
        Ok(match self {
            Self::Keep => Lifetime::Keep,
            Self::Forever => Lifetime::Forever,
            Self::Until((unit, amount)) => Lifetime::Until(unit.positive_moment(amount, now, command)?),
        })
    }
}

impl Lifetime {
    pub fn applied_to(self, old: Option<Millis>) -> Option<Millis> {
        match self {
            Self::Keep => old,
            Self::Forever => None,
            Self::Until(deadline) => Some(deadline),
        }
    }

    pub fn is_over(self, now: Millis) -> bool {
        matches!(self, Self::Until(deadline) if deadline <= now)
    }
}

/// NX, XX, GT or LT: when a new deadline may replace the old.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    HasNone,
    HasOne,
    Later,
    Sooner,
}

impl Condition {
    pub fn from_keyword(keyword: &str) -> Option<Self> {
        match keyword {
            "nx" => Some(Self::HasNone),
            "xx" => Some(Self::HasOne),
            "gt" => Some(Self::Later),
            "lt" => Some(Self::Sooner),
            _ => None,
        }
    }

    /// No deadline counts as the latest of all.
    pub fn allows(self, old: Option<Millis>, new: Millis) -> bool {
        match self {
            Self::HasNone => old.is_none(),
            Self::HasOne => old.is_some(),
            Self::Later => old.is_some_and(|old| new > old),
            Self::Sooner => old.is_none_or(|old| new < old),
        }
    }
}

/// Whether the options of GETEX or HGETEX can name a deadline that has passed, which deletes what is read.
pub fn may_end_at_once(args: &[&[u8]]) -> bool {
    args.windows(2).skip(1).any(|pair| match keyword(pair[0]).as_str() {
        "exat" | "pxat" => true,
        "ex" | "px" => pair[1] == b"0",
        _ => false,
    })
}
