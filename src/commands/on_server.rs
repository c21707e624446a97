//! What is declared about a command so that a server can run it in place of the file.

use super::args::keyword;

/// What RESP3 leaves unsaid about a reply, and the output formats need to know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReplyForm {
    Plain,
    /// A nil reply stands for a list, which RESP2 writes differently from a missing string.
    ListOrNil,
    /// The same, when the command has at least this many arguments.
    ListOrNilWith(usize),
    /// A list in which each nil stands for a list.
    ListsOrNils,
    /// A list in which a nil at the end stands for a list.
    EndsWithListOrNil,
    /// A list of lists of two is [`crate::reply::Shape::Pairs`].
    Pairs,
    /// Nil, or a map that is [`crate::reply::Shape::Keyed`]. A deleted entry has a nil list of fields.
    Streams,
    /// Key names, alone or after a cursor, which a file gives in byte order.
    KeyNames,
    /// Its numbers have more digits than a double holds.
    Decimals,
    /// A map of one pair is a [labelled](crate::reply::Replies::labelled) value.
    LabelledIfAlone,
    /// Its strings are [JSON](crate::reply::Replies::json).
    Json,
    /// A list of numbers that stands for JSON: an array of them or, for a dotted path, the last one.
    JsonNumbers,
    /// RESP3 puts it inside a list of one.
    Wrapped,
}

/// How a cluster answers a command that needs more than one slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// It does not: the reply is CROSSSLOT.
    Never,
    /// The command is sent once for each key, with its value if the keys are [`super::KeyArgs::Pairs`].
    EachKey(Join),
    EachMaster(Join),
    /// It takes a cursor and options, and gives one page of a walk over all keys.
    WalkPage,
    /// It takes a pattern, and gives all the keys that match.
    WholeWalk,
}

impl Spread {
    pub fn covers_all_masters(self) -> bool {
        matches!(self, Self::EachMaster(_) | Self::WalkPage | Self::WholeWalk)
    }
}

/// How the replies to the parts of a command become one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Join {
    Sum,
    /// Their lists, one after another.
    Chain,
    /// Any one that is not nil.
    Any,
}

/// Which argument says how long a blocking command waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimeoutArg {
    FirstInSeconds,
    LastInSeconds,
    /// The value of the last BLOCK option, in milliseconds. Without one, the command does not wait.
    BlockOption,
}

impl TimeoutArg {
    pub fn position(self, args: &[&[u8]]) -> Option<usize> {
        match self {
            Self::FirstInSeconds => Some(0),
            Self::LastInSeconds => args.len().checked_sub(1),
            Self::BlockOption => {
                stream_options(args).filter(|&at| &keyword(args[at]) == "block").last().map(|at| at + 1)
            }
        }
    }
}

/// The positions of the options of XREAD or XREADGROUP, up to and including STREAMS. Their values
/// are passed over, since a group or a consumer may be called "block" or "streams".
pub(super) fn stream_options(args: &[&[u8]]) -> impl Iterator<Item = usize> {
    let next = |at: &usize| match keyword(args.get(*at)?).as_str() {
        "streams" => None,
        "group" => Some(at + 3),
        "noack" => Some(at + 1),
        _ => Some(at + 2),
    };
    std::iter::successors(Some(0), next).filter(|at| *at < args.len())
}
