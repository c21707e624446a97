//! Which of a command's arguments are key names.

use super::args::keyword;
use super::on_server::stream_options;
use crate::text::number::parse_int;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyArgs {
    None,
    /// The first, and the command touches no other key.
    First,
    /// The one after the subcommand.
    Second,
    FirstTwo,
    All,
    AllButFirst,
    AllButLast,
    /// Keys and values in turn.
    Pairs,
    /// Each key has two arguments after it.
    Triples,
    /// As many as the number at this position says, right after it.
    Counted(usize),
    /// A destination, then a number and that many.
    DestinationAndCounted,
    /// A number, then that many keys with their values.
    CountedPairs,
    /// The first half of what follows STREAMS.
    Streams,
    /// The first, and the one after STORE or STOREDIST among the options, which start at this
    /// position. Patterns may lead to others.
    FirstAndStore(usize),
}

impl KeyArgs {
    /// The keys' positions among `args`, which need not be complete or valid.
    #[inline]
    pub fn positions(self, args: &[&[u8]]) -> impl Iterator<Item = usize> + use<> {
        let len = args.len();
        let number = |at: usize| {
            args.get(at).and_then(|arg| parse_int(arg)).map_or(0, |n| n.clamp(0, len as i64) as usize)
        };
        let (first, range, step) = match self {
            Self::None => (None, 0..0, 1),
            Self::First => (None, 0..1, 1),
            Self::Second => (None, 1..2, 1),
            Self::FirstTwo => (None, 0..2, 1),
            Self::All => (None, 0..len, 1),
            Self::AllButFirst => (None, 1..len, 1),
            Self::AllButLast => (None, 0..len.saturating_sub(1), 1),
            Self::Pairs => (None, 0..len, 2),
            Self::Triples => (None, 0..len, 3),
            Self::Counted(at) => (None, at + 1..at + 1 + number(at), 1),
            Self::DestinationAndCounted => (Some(0), 2..2 + number(1), 1),
            Self::CountedPairs => (None, 1..1 + 2 * number(0), 2),
            Self::Streams => {
                let streams = stream_options(args).find(|&at| &keyword(args[at]) == "streams");
                let start = streams.map_or(len, |at| at + 1);
                (None, start..start + (len - start).div_ceil(2), 1)
            }
            Self::FirstAndStore(options) => {
                (Some(0), destination(args, options).map_or(0..0, |at| at..at + 1), 1)
            }
        };
        first.into_iter().chain(range.step_by(step)).filter(move |&at| at < len)
    }
}

/// The position of the value of the last STORE or STOREDIST, among the options from `at` on.
fn destination(args: &[&[u8]], mut at: usize) -> Option<usize> {
    let mut found = None;
    while let Some([option, _, ..]) = args.get(at..) {
        at += match keyword(option).as_str() {
            "store" | "storedist" => {
                found = Some(at + 1);
                2
            }
            // A pattern may itself be the word "store".
            "by" | "get" => 2,
            _ => 1,
        };
    }
    found
}
