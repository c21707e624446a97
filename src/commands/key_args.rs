//! Which of a command's arguments are key names.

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
    /// As many as the number at this position says, right after it.
    Counted(usize),
    /// A destination, then a number and that many.
    DestinationAndCounted,
    /// A number, then that many keys with their values.
    CountedPairs,
    /// The first half of what follows STREAMS.
    Streams,
    /// The first, and the one after STORE or STOREDIST. Patterns may lead to others.
    FirstAndStore,
}

impl KeyArgs {
    /// The keys' positions among `args`, which need not be complete or valid.
    #[inline]
    pub fn positions(self, args: &[&[u8]]) -> impl Iterator<Item = usize> + use<> {
        let len = args.len();
        let number = |at: usize| {
            args.get(at).and_then(|arg| parse_int(arg)).map_or(0, |n| n.clamp(0, len as i64) as usize)
        };
        let is = |arg: &[u8], word: &str| arg.eq_ignore_ascii_case(word.as_bytes());
        let (first, range, step) = match self {
            Self::None => (None, 0..0, 1),
            Self::First => (None, 0..1, 1),
            Self::Second => (None, 1..2, 1),
            Self::FirstTwo => (None, 0..2, 1),
            Self::All => (None, 0..len, 1),
            Self::AllButFirst => (None, 1..len, 1),
            Self::AllButLast => (None, 0..len.saturating_sub(1), 1),
            Self::Pairs => (None, 0..len, 2),
            Self::Counted(at) => (None, at + 1..at + 1 + number(at), 1),
            Self::DestinationAndCounted => (Some(0), 2..2 + number(1), 1),
            Self::CountedPairs => (None, 1..1 + 2 * number(0), 2),
            Self::Streams => {
                // A group or a consumer may itself be called "streams".
                let names = if args.first().is_some_and(|arg| is(arg, "group")) { 3 } else { 0 };
                let start = (names..len).find(|&at| is(args[at], "streams")).map_or(len, |at| at + 1);
                (None, start..start + (len - start).div_ceil(2), 1)
            }
            Self::FirstAndStore => {
                let store = (1..len)
                    .rfind(|&at| at + 1 < len && (is(args[at], "store") || is(args[at], "storedist")));
                (Some(0), store.map_or(0..0, |at| at + 1..at + 2), 1)
            }
        };
        first.into_iter().chain(range.step_by(step)).filter(move |&at| at < len)
    }
}
