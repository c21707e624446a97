//! Everything that can go wrong, sorted by what the caller should do about it.

use std::borrow::Cow;
use std::fmt::Display;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Where a command came from: which input of a script, and which line of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct LineOrigin(u64);

impl LineOrigin {
    const LINE_BITS: u32 = 40;

    pub fn new(source: usize, line: u64) -> Self {
        Self((source as u64) << Self::LINE_BITS | line)
    }

    /// Which of the script's inputs.
    pub fn source(self) -> usize {
        (self.0 >> Self::LINE_BITS) as usize
    }

    pub fn line(self) -> u64 {
        self.0 & ((1 << Self::LINE_BITS) - 1)
    }

    pub fn to_bytes(self) -> [u8; 8] {
        self.0.to_le_bytes()
    }

    pub fn from_bytes(bytes: [u8; 8]) -> Self {
        Self(u64::from_le_bytes(bytes))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A command's own error, in Redis's words and with its prefix (`ERR`, `WRONGTYPE`...).
    #[error("{0}")]
    Command(Cow<'static, str>),
    /// A command's own error that its arguments alone cause, whatever the database holds.
    /// `Command::run` hands it on as an [`Error::Command`], so only the commands' layer sees it.
    #[error("{0}")]
    Argument(Cow<'static, str>),
    /// The command at this place in a script failed, with this error.
    #[error("line {line}: {1}", line = .0.line())]
    Line(LineOrigin, String),
    /// Bad usage or bad input.
    #[error("{0}")]
    Usage(String),
    /// The database cannot be used, and nothing changed.
    #[error("{0}")]
    Unusable(String),
    /// Another process held the file past the timeout, and nothing changed.
    #[error("{0}")]
    Busy(String),
    /// The file fails its checks.
    #[error("the database is damaged: {0}")]
    Damaged(String),
    /// The file holds something that only a later version knows. The text starts the sentence.
    #[error("{0} was made by a newer rkv; upgrade rkv")]
    TooNew(String),
    /// A write was committed, or may have been, and the caller does not get its reply.
    #[error("{0}")]
    ReplyLost(String),
    /// Whoever read stdout has gone, as after `| head`. rkv ends quietly.
    #[error("stdout is closed")]
    PipeClosed,
    /// This signal arrived before the commit.
    #[error("interrupted")]
    Interrupted(i32),
    /// The work tried to change a snapshot. `Database::transact` answers by running it again
    /// under the writer's lock, so this never reaches a user.
    #[error("a write was tried on a snapshot")]
    NeedsWriter,
}

impl Error {
    pub const SYNTAX: Self = Self::fixed("ERR syntax error");
    pub const WRONG_TYPE: Self =
        Self::fixed("WRONGTYPE Operation against a key holding the wrong kind of value");
    pub const NOT_INTEGER: Self = Self::fixed("ERR value is not an integer or out of range");
    pub const NOT_FLOAT: Self = Self::fixed("ERR value is not a valid float");
    pub const NO_SUCH_KEY: Self = Self::fixed("ERR no such key");
    pub const OVERFLOW: Self = Self::fixed("ERR increment or decrement would overflow");

    /// A command error whose whole text, prefix included, is known in advance.
    pub const fn fixed(text: &'static str) -> Self {
        Self::Command(Cow::Borrowed(text))
    }

    /// A command error whose whole text, prefix included, is made at run time.
    pub fn prefixed(text: impl Display) -> Self {
        // Redis keeps an error on one line, whatever arguments it quotes.
        Self::Command(text.to_string().trim_end_matches(['\r', '\n']).replace(['\r', '\n'], " ").into())
    }

    /// A command error with the usual `ERR` prefix.
    pub fn err(text: impl Display) -> Self {
        Self::prefixed(format_args!("ERR {text}"))
    }

    pub fn arity(command: &str) -> Self {
        Self::err(format_args!("wrong number of arguments for '{command}' command"))
    }

    pub fn usage(text: impl Display) -> Self {
        Self::Usage(text.to_string())
    }

    pub fn unusable(text: impl Display) -> Self {
        Self::Unusable(text.to_string())
    }

    pub fn damaged(text: impl Display) -> Self {
        Self::Damaged(text.to_string())
    }

    /// Rewords a command error, and lets every other kind through.
    pub fn reworded(self, text: &str) -> Self {
        match self {
            Self::Command(_) => Self::err(text),
            other => other,
        }
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Command(_) | Self::Argument(_) | Self::Line(..) | Self::Usage(_) => 2,
            Self::Unusable(_) | Self::Busy(_) | Self::Damaged(_) | Self::TooNew(_) | Self::NeedsWriter => 3,
            Self::ReplyLost(_) => 4,
            Self::PipeClosed => 0,
            Self::Interrupted(signal) => 128 + *signal as u8,
        }
    }
}

/// An argument as it appears inside an error text: like Redis, up to its first NUL.
pub fn shown(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())])
}
