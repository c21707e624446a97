//! rkv's side of its runs: it starts guards, turns signals into orders, and keeps leases alive.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use libc::{SIGKILL, SIGTERM};
use rustix::event::PollFd;
use rustix::process::Pid;

use super::inside::LEASES_VARIABLE;
use super::message::{Cause, Channel, Closed, Order, Report};
use super::witness::Witness;
use super::{Ending, Limits, guard};
use crate::error::{Error, Result};
use crate::jobs::Keys;
use crate::jobs::lease::Lease;
use crate::jobs::wait::Backoff;
use crate::sys::process_tree::ProcessTree;
use crate::sys::signal_inbox::{Arrival, Inbox, asks_to_stop};
use crate::sys::{poll, process};

/// The pid of the run's guard.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::jobs) struct RunId(Pid);

struct Run {
    id: RunId,
    channel: Channel,
    start: Instant,
    has_lost_lease: bool,
}

/// Moves a program's output along while it runs.
pub(in crate::jobs) trait Plumbing {
    fn interests(&self) -> Vec<PollFd<'_>> {
        Vec::new()
    }

    /// Must not wait.
    fn pump(&mut self) {}
}

impl Plumbing for () {}

/// While one exists, signals no longer end rkv by themselves.
pub(in crate::jobs) struct Supervisor {
    inbox: Inbox,
    tree: ProcessTree,
    runs: Vec<Run>,
    /// Children that belong to no run: daemons left by earlier ones, or those that rkv was started with.
    bystanders: Vec<Pid>,
    /// Guards that have nothing left to watch. They take a while to end, so they are waited for later.
    leaving: Vec<Pid>,
    witness: Option<Witness>,
    is_worker: bool,
    /// The last signal that asked rkv to stop.
    stop_signal: Option<i32>,
    /// Whether the runs were stopped with it, and not left to finish.
    has_interrupted: bool,
}

impl Supervisor {
    pub fn new() -> Result<Self> {
        let inbox =
            Inbox::open().map_err(|error| Error::unusable(format_args!("cannot run programs: {error}")))?;
        let mut supervisor = Self {
            inbox,
            tree: ProcessTree::adopt(),
            runs: Vec::new(),
            bystanders: Vec::new(),
            leaving: Vec::new(),
            witness: None,
            is_worker: false,
            stop_signal: None,
            has_interrupted: false,
        };
        supervisor.bystanders = supervisor.strays(&[]);
        Ok(supervisor)
    }

    /// The first SIGTERM lets the runs finish, and no program can sit out a Ctrl-C.
    pub fn for_worker() -> Result<Self> {
        let mut supervisor = Self::new()?;
        (supervisor.witness, supervisor.is_worker) = (Witness::start().ok(), true);
        Ok(supervisor)
    }

    /// Ends the one process that can be done without, and says whether there was one.
    pub fn make_room(&mut self) -> bool {
        self.witness.take().is_some()
    }

    /// Acts on the signals that have come, and returns the last that asked rkv to stop.
    pub fn attend(&mut self) -> Option<i32> {
        self.take_signals(true);
        self.stop_signal
    }

    fn take_signals(&mut self, keyboard_reaches_all: bool) {
        while let Some(Arrival { signal, is_from_keyboard, .. }) = self.inbox.take() {
            let order = match is_from_keyboard && keyboard_reaches_all {
                _ if !asks_to_stop(signal) => Order::Pass(signal),
                true if self.is_worker => Order::StopWithoutSignal,
                true => Order::StopAfterProgram,
                false => Order::Stop(signal),
            };
            if asks_to_stop(signal) {
                let is_first = self.stop_signal.replace(signal).is_none();
                if is_first && self.is_worker && signal == SIGTERM {
                    continue;
                }
                self.has_interrupted = true;
            }
            self.runs.iter().for_each(|run| run.channel.send(order));
        }
        // With no witness, the signal may have reached the programs too, so their runs must not count.
        if self.stop_signal.is_some()
            && !self.has_interrupted
            && !self.witness.as_ref().is_some_and(Witness::is_alive)
        {
            self.has_interrupted = true;
            self.runs.iter().for_each(|run| run.channel.send(Order::Stop(SIGTERM)));
        }
    }

    /// Repeats `work` if a signal breaks into it.
    pub fn insist<T>(&mut self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            match work() {
                Err(Error::Interrupted(_)) => _ = self.attend(),
                result => return result,
            }
        }
    }

    /// Runs one program to its end.
    pub fn run(
        &mut self,
        keys: &mut Keys,
        lease: &mut Lease,
        command: Command,
        limits: Limits,
        plumbing: &mut dyn Plumbing,
    ) -> Ending {
        let run = match self.start(keys, lease, command, &[], limits) {
            Ok(run) => run,
            Err(ending) => return ending,
        };
        loop {
            let mut wanted: Vec<_> = self.interests().chain(plumbing.interests()).collect();
            poll::wait(&mut wanted, self.until_renewal(run, lease));
            plumbing.pump();
            if let Some(ending) = self.tend(keys, run, lease) {
                return ending;
            }
        }
    }

    /// The program gets `variables` on top of rkv's own, less those that have no value.
    pub fn start(
        &mut self,
        keys: &mut Keys,
        lease: &mut Lease,
        command: Command,
        variables: &[(&str, Option<OsString>)],
        limits: Limits,
    ) -> Result<RunId, Ending> {
        if let Some(signal) = self.attend() {
            return Err(Ending::Interrupted(signal, None));
        }
        // Taking the lease may have been slow, and the program must not start on one that has lapsed.
        if lease.deadline().is_some() && lease.until_renewal().is_zero() && lease.renew(keys) != Ok(true) {
            return Err(Ending::LeaseLost);
        }
        let leases = format!("{} {}", std::env::var(LEASES_VARIABLE).unwrap_or_default(), lease.id);
        let (start, (channel, guards_end)) = (Instant::now(), Channel::pair().map_err(Ending::NotStarted)?);
        self.clear_away();
        self.inbox.set_must_live(true);
        let guard = process::fork(|| {
            process::set_variable(LEASES_VARIABLE, Some(leases.trim_start().as_ref()));
            variables.iter().for_each(|(name, value)| process::set_variable(name, value.as_deref()));
            guard::live(&guards_end, keys, lease, command, limits, start);
        });
        let id = guard.map(RunId).map_err(Ending::NotStarted)?;
        self.runs.push(Run { id, channel, start, has_lost_lease: false });
        // A key pressed just before the fork has reached neither the guard nor the program.
        self.take_signals(false);
        Ok(id)
    }

    /// What to wait for before calling [`Self::tend`].
    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.runs.iter().map(|run| poll::readable(&run.channel)).chain([poll::readable(&self.inbox)])
    }

    pub fn until_renewal(&self, id: RunId, lease: &Lease) -> Duration {
        let is_lost = self.runs.iter().any(|run| run.id == id && run.has_lost_lease);
        if is_lost { Duration::MAX } else { lease.until_renewal() }
    }

    /// Returns the run's ending if it is over. If not, renews its lease when that is due.
    pub fn tend(&mut self, keys: &mut Keys, id: RunId, lease: &mut Lease) -> Option<Ending> {
        let at = self.runs.iter().position(|run| run.id == id)?;
        let report = self.runs[at].channel.receive();
        // A signal to the whole job reached rkv before it could end the program, so look after the report.
        let signal = self.attend().filter(|_| self.has_interrupted);
        let is_renewal_due = self.until_renewal(id, lease).is_zero();
        let run = &mut self.runs[at];
        let is_stopping = signal.is_some() || run.has_lost_lease;
        let ending = match report {
            Ok(None) if is_renewal_due => {
                match (lease.renew(keys), lease.deadline()) {
                    (Ok(true), Some(end)) => run.channel.send(Order::Renewed(end - run.start)),
                    (Ok(false), _) => {
                        run.has_lost_lease = true;
                        run.channel.send(Order::LeaseLost);
                    }
                    // The guard stops the run in time if errors go on.
                    _ => {}
                }
                return None;
            }
            Ok(None) => return None,
            Ok(Some(Report::Lingering(_))) if is_stopping => return None,
            Ok(Some(Report::Lingering(status))) => Ending::Exited(ExitStatus::from_raw(status)),
            Ok(Some(Report::NotStarted(errno))) => Ending::NotStarted(io::Error::from_raw_os_error(errno)),
            Ok(Some(Report::Over(status, cause))) => match (cause, signal) {
                _ if run.has_lost_lease => Ending::LeaseLost,
                (Some(Cause::LeaseLost), _) => Ending::LeaseLost,
                (Some(Cause::Timeout), _) => Ending::TimedOut,
                (None, Some(signal)) => Ending::Interrupted(signal, Some(ExitStatus::from_raw(status))),
                (None, None) => Ending::Exited(ExitStatus::from_raw(status)),
            },
            Err(Closed) => Ending::GuardKilled,
        };
        let run = self.runs.remove(at);
        match report {
            Err(Closed) => {
                process::reap(id.0);
                self.kill_strays();
            }
            Ok(Some(Report::Lingering(_))) => self.let_daemons_live(&run),
            _ => self.leaving.push(id.0),
        }
        self.inbox.set_must_live(!self.runs.is_empty());
        Some(ending)
    }

    /// Notes a child that belongs to no run.
    pub(super) fn spare(&mut self, child: Pid) {
        self.bystanders.push(child);
    }

    /// Waits for the children that have ended, which count against the limit on processes until then.
    pub fn clear_away(&mut self) {
        self.leaving.drain(..).for_each(process::reap);
        if !self.bystanders.is_empty() {
            self.reap();
        }
    }

    fn reap(&mut self) -> bool {
        self.leaving.drain(..).for_each(process::reap);
        self.tree.reap(|ended, _| self.bystanders.retain(|&pid| pid != ended))
    }

    /// The processes that no guard looks after, and that are not known to be bystanders or `known`.
    fn strays(&mut self, known: &[Pid]) -> Vec<Pid> {
        if !self.reap() {
            return Vec::new();
        }
        let own =
            self.runs.iter().map(|run| run.id.0).chain(self.witness.as_ref().map(|witness| witness.pid));
        self.tree.members(&Vec::from_iter(own.chain(self.bystanders.iter().chain(known).copied())))
    }

    /// Dismisses the guard of a program that has ended by itself, and adopts what that left behind.
    fn let_daemons_live(&mut self, run: &Run) {
        // Another run's guard may have been killed meanwhile, and what it left must not be spared too.
        let others = if self.runs.is_empty() { Vec::new() } else { self.strays(&[run.id.0]) };
        run.channel.send(Order::Leave);
        process::reap(run.id.0);
        let daemons = self.strays(&others);
        self.bystanders.extend(daemons);
    }

    /// Kills what a dead guard has left to rkv, and waits until it has gone.
    fn kill_strays(&mut self) {
        let mut backoff = Backoff::default();
        // One look can miss a process that forks and exits during it.
        while let Some(strays) = (0..2).map(|_| self.strays(&[])).find(|strays| !strays.is_empty()) {
            strays.into_iter().for_each(|pid| process::send(pid, SIGKILL));
            std::thread::sleep(backoff.next_pause());
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.clear_away();
    }
}
