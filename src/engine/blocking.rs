//! Blocking commands on a file.

use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::batch::{Batch, Line};
use super::file::FileTarget;
use super::target::{OnError, Outcome, Target};
use crate::commands::{Command, KeyArgs, Wait};
use crate::error::{Error, Result};
use crate::reply::Replies;
use crate::store::waiters::Waiter;
use crate::store::{DbIndex, Fingerprint, Kind, Reader};
use crate::sys::{poll, signals};

/// A newcomer gives way no longer than this, since those ahead may have been suspended.
const LONGEST_YIELD: Duration = Duration::from_millis(500);

/// What a blocked command waits for.
struct Wish<'a> {
    keys: Vec<&'a [u8]>,
    /// The type that a key must have to end the wait. A group's reader has none, since it also
    /// ends, with an error, when its stream goes.
    kind: Option<Kind>,
    /// Names the waiters that want the same elements. Those who take nothing stand in no line.
    rivals: Option<Vec<u8>>,
    /// The keys as they were at the last look.
    seen: Vec<Fingerprint>,
}

impl<'a> Wish<'a> {
    fn of(command: &Command, args: &[&'a [u8]]) -> Self {
        let mut keys: Vec<_> = command.keys.positions(args).map(|at| args[at]).collect();
        if command.keys == KeyArgs::FirstTwo {
            // The second is a destination.
            keys.truncate(1);
        }
        let after = |word: &[u8]| args.iter().skip_while(|arg| !arg.eq_ignore_ascii_case(word)).nth(1);
        let (kind, rivals) = match command.name {
            "xread" => (Some(Kind::Stream), None),
            // Readers that claim each have their own idea of what is idle enough.
            "xreadgroup" if after(b"claim").is_some() => (None, None),
            "xreadgroup" => (None, after(b"group").map(|group| [b"group ", *group].concat())),
            name if name.starts_with("bz") => (Some(Kind::SortedSet), Some(b"sorted set".into())),
            _ => (Some(Kind::List), Some(b"list".into())),
        };
        Self { keys, kind, rivals, seen: Vec::new() }
    }

    fn waiter(&self, path: &Path, db: DbIndex) -> Waiter {
        let waiter = Waiter::new(path, db.number(), &self.keys);
        match &self.rivals {
            Some(rivals) => waiter.in_line(&self.keys, rivals),
            None => waiter,
        }
    }

    /// The position of the key from which the command would be served, if it is worth running. As
    /// in Redis, a key that has been given another type ends no wait by itself.
    fn first_ready(&mut self, db: &mut Reader, index: DbIndex) -> Result<Option<usize>> {
        db.select(index);
        let (mut first_ready, mut has_news, mut has_misfit) = (None, false, false);
        let before = std::mem::take(&mut self.seen);
        for (at, key) in self.keys.iter().enumerate() {
            self.seen.push(db.fingerprint(key)?);
            match db.get(key)?.map(|record| record.kind) {
                Some(kind) if Some(kind) == self.kind => {
                    first_ready.get_or_insert(at);
                    has_news |=
                        self.rivals.is_some() || before.get(at).is_some_and(|was| *was != self.seen[at]);
                }
                other => has_misfit |= other.is_some(),
            }
        }
        Ok(first_ready.filter(|_| has_news || !has_misfit))
    }
}

impl FileTarget {
    /// Call before running `line`. If it is a blocking pop, and those who waited before it have been
    /// woken but not yet served, this gives them time to go first.
    pub(super) fn yield_to_waiters(&mut self, line: Line) -> Result {
        let pop = line.known_command().filter(|command| command.may_block() && self.open_multi().is_none());
        let Some(mut wish) =
            pop.map(|command| Wish::of(command, &line.args())).filter(|wish| wish.kind.is_some())
        else {
            return Ok(());
        };
        let (start, db) = (Instant::now(), self.selected());
        let mut waiter = wish.waiter(&self.database.path, db);
        while start.elapsed() < LONGEST_YIELD {
            // This counts those ahead, for `has_turn_at`.
            waiter.has_turn();
            if (0..wish.keys.len()).all(|at| waiter.has_turn_at(at)) {
                break;
            }
            match self.database.read(|reader| wish.first_ready(reader, db))? {
                Some(at) if !waiter.has_turn_at(at) => std::thread::sleep(Duration::from_millis(1)),
                _ => break,
            }
        }
        Ok(())
    }

    /// Tries a blocking command again whenever one of its keys is written and it is first in line.
    pub(super) fn wait(
        &mut self,
        line: Line,
        wait: Wait,
        on_error: OnError,
        out: &mut Replies,
    ) -> Result<Outcome> {
        let (start, command, db) = (Instant::now(), line.command()?, self.selected());
        let mut retry = Batch::default();
        match wait.retry_args {
            Some(args) => retry.push(line.place(), &[vec![command.name.into()], args].concat())?,
            None => retry.add(line),
        }
        let mut wish = Wish::of(command, &line.args());
        let mut waiter = wish.waiter(&self.database.path, db);
        waiter.join();
        // Asked for no event, poll still reports a pipe or a terminal whose other end has gone.
        let reader_gone = PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::empty());
        loop {
            signals::check()?;
            if poll::is_ready(reader_gone.clone()) {
                return Err(Error::PipeClosed);
            }
            let mut is_worth_trying = waiter.has_turn();
            if is_worth_trying && wish.kind.is_some() {
                // It may be first in one key's line while what has come is another's.
                let ready = self.database.read(|reader| wish.first_ready(reader, db))?;
                is_worth_trying = ready.is_some_and(|at| waiter.has_turn_at(at));
            }
            if is_worth_trying && let (None, outcome) = self.run_some(&mut retry.lines(), on_error, out)? {
                return Ok(outcome);
            }
            match wait.timeout.map_or(Some(Duration::MAX), |timeout| timeout.checked_sub(start.elapsed())) {
                Some(left) => waiter.sleep(left, std::slice::from_ref(&reader_gone)),
                None => return out.nil_array().map(|()| Outcome::default()),
            }
        }
    }
}
