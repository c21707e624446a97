//! What is declared about a command.

use std::time::Duration;

use super::{Args, ElementArg, KeyArgs};
use crate::error::{Error, Result, shown};
use crate::limits::KEY_BYTES;
use crate::reply::{Replies, Token};
use crate::store::{Reader, Writer};

type ReadFn<T = ()> = fn(&mut Reader, &mut Args, &mut Replies) -> Result<T>;
type WriteFn<T = ()> = fn(&mut Writer, &mut Args, &mut Replies) -> Result<T>;

#[derive(Clone, Copy)]
pub enum Handler {
    Read(ReadFn),
    Write(WriteFn),
    /// With nothing to return, a blocking command replies as it would inside MULTI and asks to wait.
    BlockingRead(ReadFn<Option<Wait>>),
    BlockingWrite(WriteFn<Option<Wait>>),
    /// It changes the session, which is the engine's.
    Control(Control),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Select,
    Multi,
    Exec,
    Discard,
    Watch,
    Unwatch,
    Quit,
}

/// A blocking command's request to be run again when the file changes.
#[derive(Debug)]
pub struct Wait {
    /// `None` waits without limit.
    pub timeout: Option<Duration>,
    /// The arguments for later tries, if they differ: XREAD must pin down what `$` meant.
    pub retry_args: Option<Vec<Vec<u8>>>,
}

/// Which replies mean "no", for the exit status.
#[derive(Clone, Copy)]
pub enum Verdict {
    NilIsNo,
    ZeroIsNo,
    /// Given the arguments and the reply's first token, says whether the answer is yes.
    Custom(fn(&[&[u8]], Token) -> bool),
}

/// The part of a reply that the command removed or handed out for good, so that asking again
/// will not bring it back.
#[derive(Clone, Copy)]
pub enum Taken {
    Nothing,
    /// Any string in the reply.
    Strings,
    /// The same, but only with arguments for which this is true.
    StringsIf(fn(&[&[u8]]) -> bool),
    /// What the reply's inner lists hold. The cursor or the key names around them do not count.
    Entries,
}

pub struct Command {
    pub name: &'static str,
    /// As in Redis: the number of words with the name, or minus the least number.
    arity: i8,
    pub handler: Handler,
    pub keys: KeyArgs,
    pub element: ElementArg,
    pub verdict: Verdict,
    taken: Taken,
    /// Names and arities, for a command whose first argument chooses what it does.
    pub subcommands: &'static [(&'static str, i8)],
    /// From the arguments, the names of the reply's columns, separated by spaces.
    pub columns: fn(&[&[u8]]) -> &'static str,
    /// What follows FILE, a line for each form. Keywords are in capitals.
    pub syntax: &'static str,
    pub summary: &'static str,
    pub cost: &'static str,
    /// Script lines that work on an empty database.
    pub example: &'static str,
}

impl Command {
    pub const fn new(name: &'static str, arity: i8, handler: Handler) -> Self {
        Self {
            name,
            arity,
            handler,
            keys: KeyArgs::First,
            element: ElementArg::None,
            verdict: Verdict::NilIsNo,
            taken: Taken::Nothing,
            subcommands: &[],
            columns: |_| "",
            syntax: "",
            summary: "",
            cost: "",
            example: "",
        }
    }

    pub const fn read(name: &'static str, arity: i8, handler: ReadFn) -> Self {
        Self::new(name, arity, Handler::Read(handler))
    }

    pub const fn write(name: &'static str, arity: i8, handler: WriteFn) -> Self {
        Self::new(name, arity, Handler::Write(handler))
    }

    pub const fn blocking(name: &'static str, arity: i8, handler: WriteFn<Option<Wait>>) -> Self {
        Self::new(name, arity, Handler::BlockingWrite(handler))
    }

    pub const fn syntax(self, syntax: &'static str) -> Self {
        Self { syntax, ..self }
    }

    /// `cost` is in the size N of the collection or database and the number M of items handled.
    pub const fn about(self, summary: &'static str, cost: &'static str) -> Self {
        Self { summary, cost, ..self }
    }

    pub const fn example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }

    pub const fn keys(self, keys: KeyArgs) -> Self {
        Self { keys, ..self }
    }

    pub const fn element(self, element: ElementArg) -> Self {
        Self { element, ..self }
    }

    pub const fn verdict(self, verdict: Verdict) -> Self {
        Self { verdict, ..self }
    }

    pub const fn zero_is_no(self) -> Self {
        self.verdict(Verdict::ZeroIsNo)
    }

    pub const fn takes(self, taken: Taken) -> Self {
        Self { taken, ..self }
    }

    pub const fn subcommands(self, subcommands: &'static [(&'static str, i8)]) -> Self {
        Self { subcommands, ..self }
    }

    pub const fn columns(self, columns: fn(&[&[u8]]) -> &'static str) -> Self {
        Self { columns, ..self }
    }

    pub fn may_write(&self) -> bool {
        matches!(self.handler, Handler::Write(_) | Handler::BlockingWrite(_))
    }

    pub fn may_block(&self) -> bool {
        matches!(self.handler, Handler::BlockingRead(_) | Handler::BlockingWrite(_))
    }

    /// How many lists deep the reply's [`Taken`] strings start, if it can have any.
    #[inline]
    pub fn taken_depth(&self, args: &[&[u8]]) -> Option<u8> {
        match self.taken {
            Taken::Nothing => match self.name {
                "lpop" | "rpop" | "blpop" | "brpop" | "lmpop" | "blmpop" | "lmove" | "blmove"
                | "rpoplpush" | "brpoplpush" | "hgetdel" | "xclaim" => Some(0),
                "xautoclaim" | "xreadgroup" => Some(2),
                _ => None,
            },
            Taken::Strings => Some(0),
            Taken::StringsIf(applies) => applies(args).then_some(0),
            Taken::Entries => Some(2),
        }
    }

    /// Runs the handler. A command that changes the session has none, and does nothing here.
    #[inline]
    pub fn run(&self, db: &mut Writer, words: &[&[u8]], out: &mut Replies) -> Result<Option<Wait>> {
        let args = &mut Args::new(self.name, words);
        match self.handler {
            Handler::Read(handler) => handler(db, args, out).map(|()| None),
            Handler::Write(handler) => handler(db, args, out).map(|()| None),
            Handler::BlockingRead(handler) => handler(db, args, out),
            Handler::BlockingWrite(handler) => handler(db, args, out),
            Handler::Control(_) => Ok(None),
        }
    }

    /// Whether `count` arguments after the name could be right.
    #[inline]
    pub fn accepts(&self, count: usize) -> bool {
        fits(self.arity, count)
    }

    /// What can be checked without a database: arity, the subcommand and the keys' lengths.
    pub fn check(&self, args: &[&[u8]]) -> Result {
        if !self.accepts(args.len()) {
            return Err(Error::arity(self.name));
        }
        if let ([_, ..], [chosen, ..]) = (self.subcommands, args) {
            let found =
                self.subcommands.iter().find(|(name, _)| chosen.eq_ignore_ascii_case(name.as_bytes()));
            let Some((name, arity)) = found else {
                let (chosen, parent) = (shown(&chosen[..chosen.len().min(128)]), self.name.to_uppercase());
                return Err(Error::err(format_args!("unknown subcommand '{chosen}'. Try {parent} HELP.")));
            };
            if !fits(*arity, args.len()) {
                return Err(Error::arity(&format!("{}|{name}", self.name)));
            }
        }
        if self.keys.positions(args).any(|at| args[at].len() > KEY_BYTES) {
            return Err(Error::fixed("ERR a key name may be 1 MiB at most"));
        }
        Ok(())
    }

    /// Whether a reply that starts with `first` is a yes, for the exit status.
    pub fn says_yes(&self, args: &[&[u8]], first: Token) -> bool {
        match (self.verdict, first) {
            (Verdict::Custom(says_yes), _) => says_yes(args, first),
            (_, Token::Nil | Token::NilArray) => false,
            (Verdict::ZeroIsNo, Token::Int(0) | Token::Bool(false)) => false,
            _ => true,
        }
    }

    /// The reply to a HELP subcommand.
    pub(super) fn reply_with_help(name: &str, out: &mut Replies) -> Result {
        let forms = super::find(name.as_bytes()).map_or("", |command| command.syntax);
        out.array(forms.lines().count() as u64)?;
        forms.lines().try_for_each(|form| out.status(&format!("{} {form}", name.to_uppercase())))
    }
}

fn fits(arity: i8, args: usize) -> bool {
    let words = usize::from(arity.unsigned_abs());
    if arity < 0 { args + 1 >= words } else { args + 1 == words }
}
