//! What is declared about a command.

use std::time::Duration;

use super::{Args, ElementArg, KeyArgs, ReplyForm, Spread, TimeoutArg};
use crate::error::{Error, Result, shown};
use crate::limits::KEY_BYTES;
use crate::reply::{Replies, Token};
use crate::store::{Reader, Writer};

pub(super) type ReadFn<T = ()> = fn(&mut Reader, &mut Args, &mut Replies) -> Result<T>;
pub(super) type WriteFn<T = ()> = fn(&mut Writer, &mut Args, &mut Replies) -> Result<T>;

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
    pub(super) arity: i8,
    pub handler: Handler,
    /// They decide which lines of a script may be reordered, and where a cluster's commands go.
    pub keys: KeyArgs,
    pub element: ElementArg,
    pub verdict: Verdict,
    pub(super) taken: Taken,
    pub reply_form: ReplyForm,
    pub spread: Spread,
    /// Every blocking command has one.
    pub timeout: Option<TimeoutArg>,
    /// The number of arguments with which it is sure to write its first key, whatever that holds.
    pub(super) surely_writes_with: Option<usize>,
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
            Taken::Nothing => None,
            Taken::Strings => Some(0),
            Taken::StringsIf(applies) => applies(args).then_some(0),
            Taken::Entries => Some(2),
        }
    }

    pub fn surely_writes(&self, args: &[&[u8]]) -> bool {
        self.surely_writes_with == Some(args.len())
    }

    /// Runs the handler. A command that changes the session has none, and does nothing here.
    #[inline]
    pub fn run(&self, db: &mut Writer, words: &[&[u8]], out: &mut Replies) -> Result<Option<Wait>> {
        let changes = db.changes();
        self.call_handler(db, words, out).map_err(|error| {
            let error = error.into_command_error();
            // With `--keep-going`, half of the command would be committed.
            debug_assert!(
                !matches!(error, Error::Command(_)) || db.changes() == changes,
                "{} failed after its first change: {error}",
                self.name
            );
            error
        })
    }

    /// The error that these arguments cause on any database, if trying them on an empty one shows any.
    pub fn argument_error(&self, empty: &mut Writer, words: &[&[u8]]) -> Option<String> {
        match self.call_handler(empty, words, &mut Replies::default()) {
            Err(Error::Argument(error)) => Some(error.into()),
            Err(error) if error == Error::SYNTAX || error == Error::arity(self.name) => {
                Some(error.to_string())
            }
            _ => None,
        }
    }

    #[inline]
    fn call_handler(&self, db: &mut Writer, words: &[&[u8]], out: &mut Replies) -> Result<Option<Wait>> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Database, Intent};
    use crate::types::string::Str;

    #[test]
    #[cfg(debug_assertions)]
    fn failing_after_a_change_trips_an_assertion() {
        let careless = |db: &mut Writer, _: &mut Args, _: &mut Replies| {
            Str::set(db, b"k", b"v", None).and(Err(Error::SYNTAX))
        };
        let command = Command::write("careless", 1, careless).keys(KeyArgs::None);
        let folder = tempfile::tempdir().unwrap();
        let tried = Database::new(folder.path().join("db")).transact(Intent::Write, |db| {
            let run = std::panic::AssertUnwindSafe(|| command.run(db, &[], &mut Replies::default()));
            Ok(std::panic::catch_unwind(run).unwrap_err().downcast::<String>().unwrap())
        });
        assert!(tried.unwrap().value.starts_with("careless failed after its first change"));
    }
}
