//! The process between rkv and a program. It stops the run when rkv says so, when time is up, and
//! when rkv dies. While a run lasts it never touches the database, so nothing can hold it up.

use std::io;
use std::os::fd::AsFd;
use std::process::Command;
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGCONT, SIGKILL, SIGTERM};
use rustix::process::{Pid, getppid, setsid};

use super::Limits;
use super::inside::guard_name;
use super::message::{Cause, Channel, Closed, Order, Report};
use crate::jobs::Keys;
use crate::jobs::lease::Lease;
use crate::jobs::wait::Backoff;
use crate::sys::process_tree::ProcessTree;
use crate::sys::signal_inbox::{Arrival, Inbox};
use crate::sys::{poll, process};

/// The most that a run has between SIGTERM and SIGKILL after a timeout or a lost lease.
const SHORT_GRACE: Duration = Duration::from_secs(2);

struct Guard<'a> {
    channel: &'a Channel,
    inbox: &'a Inbox,
    tree: ProcessTree,
    program: Pid,
    /// The program's raw status, once it has ended.
    status: Option<i32>,
    start: Instant,
    limits: Limits,
    lease_ttl: Duration,
    lease_end: Option<Instant>,
    stage: Stage,
    cause: Option<Cause>,
    /// Whether a signal that stopped the program may have spared others, as SIGINT does those started with `&`.
    owes_sigterm: bool,
    is_orphan: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Running,
    /// See [`Report::Lingering`].
    Lingering,
    /// See [`Order::StopAfterProgram`].
    StoppingAfterProgram,
    /// Whatever is left at this moment is killed.
    Stopping(Instant),
    Leaving,
}

/// The whole life of a guard, in the forked process.
pub(super) fn live(
    channel: &Channel,
    keys: &Keys,
    lease: &Lease,
    mut command: Command,
    limits: Limits,
    start: Instant,
) {
    let tree = ProcessTree::adopt();
    process::set_name(&guard_name(&lease.id));
    let started = Inbox::open().and_then(|inbox| {
        inbox.set_must_live(true);
        inbox.hear_of_children();
        process::die_with_parent(&mut command);
        io::Result::Ok((Pid::from_child(&command.spawn()?), inbox))
    });
    drop(command);
    let (program, inbox) = match started {
        Ok(started) => started,
        Err(error) => return channel.send(Report::NotStarted(error.raw_os_error().unwrap_or(libc::EINVAL))),
    };
    // The program stays in rkv's job, with its terminal. The guard leaves, so that a SIGKILL or a
    // Ctrl-Z for the whole job spares it.
    let _ = setsid();
    let streams = [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr(), channel.as_fd()];
    process::keep_only(&Vec::from_iter(lease.descriptors().chain(inbox.descriptors()).chain(streams)));
    let mut guard = Guard {
        channel,
        inbox: &inbox,
        tree,
        program,
        status: None,
        start,
        limits,
        lease_ttl: lease.ttl,
        lease_end: lease.deadline(),
        stage: Stage::Running,
        cause: None,
        owes_sigterm: false,
        is_orphan: false,
    };
    guard.watch();
    if guard.is_orphan {
        process::keep_only(&Vec::from_iter(lease.descriptors().chain(inbox.descriptors())));
        // If this fails, the key lapses.
        let _ = keys.reconnect().and_then(|mut keys| lease.release_for_the_dead(&mut keys));
    }
}

impl Guard<'_> {
    fn watch(&mut self) {
        let mut between_looks = Backoff::default();
        loop {
            // A child that ends after this rings the inbox again.
            self.take_signals();
            let (program, status) = (self.program, &mut self.status);
            let has_members = self.tree.reap(|pid, raw| *status = status.or((pid == program).then_some(raw)));
            if self.status.is_some() && !has_members {
                self.take_signals();
            }
            self.take_orders();
            match (self.status, self.stage) {
                (_, Stage::Leaving) => return,
                (Some(status), _) if !has_members => {
                    return self.channel.send(Report::Over(status, self.cause));
                }
                // A program that a signal has killed did not mean to leave anything behind.
                (Some(status), Stage::Running) if libc::WIFSIGNALED(status) => {
                    self.stop(SIGTERM, self.limits.grace)
                }
                (Some(status), Stage::Running) => {
                    self.stage = Stage::Lingering;
                    self.channel.send(Report::Lingering(status));
                }
                (Some(_), _) if self.owes_sigterm => self.stop(SIGTERM, self.limits.grace),
                _ => {}
            }
            let now = Instant::now();
            let next = match self.next_alarm() {
                Some((at, _)) if at > now => at - now,
                Some((_, Some(cause))) => {
                    self.stop_because(cause);
                    continue;
                }
                // A process may have forked since the last look, or be one that cannot be signalled.
                Some((_, None)) => {
                    self.signal_all(SIGKILL);
                    between_looks.next_pause()
                }
                None => Duration::MAX,
            };
            if self.status.is_some() && !self.tree.adopts_orphans() {
                // No signal will say that the rest have ended.
                std::thread::sleep(next.min(between_looks.next_pause()));
                continue;
            }
            let mut wanted = [poll::readable(self.inbox), poll::readable(self.channel)];
            poll::wait(&mut wanted[..if self.is_orphan { 1 } else { 2 }], next);
        }
    }

    /// When something must next be done: stopping for a cause, or else killing.
    fn next_alarm(&self) -> Option<(Instant, Option<Cause>)> {
        // The run must be over before the lease is, so stopping starts a little before.
        let lease =
            self.lease_end.map(|end| (end - SHORT_GRACE.min(self.lease_ttl / 6), Some(Cause::LeaseLost)));
        let timeout = self.limits.timeout.map(|timeout| (self.start + timeout, Some(Cause::Timeout)));
        match self.stage {
            Stage::Lingering | Stage::Leaving => None,
            Stage::Running | Stage::StoppingAfterProgram => {
                lease.into_iter().chain(timeout).min_by_key(|alarm| alarm.0)
            }
            Stage::Stopping(kill_at) => {
                let last_moment = self.lease_end.map(|end| end - (SHORT_GRACE / 10).min(self.lease_ttl / 20));
                Some((last_moment.map_or(kill_at, |last| last.min(kill_at)), None))
            }
        }
    }

    fn take_signals(&mut self) {
        while let Some(Arrival { signal, is_from_keyboard, sender }) = self.inbox.take() {
            let sender = Pid::from_raw(sender.max(0)).filter(|_| signal != SIGCHLD);
            if is_from_keyboard {
                // It came while the guard was in the job, perhaps before the program was.
                self.stop(signal, self.limits.grace);
            } else if sender.is_some_and(|pid| pid == self.program || self.tree.members(&[]).contains(&pid)) {
                // A script's `kill $PPID` means rkv.
                getppid().filter(|_| !self.is_orphan).into_iter().for_each(|rkv| process::send(rkv, signal));
            }
        }
    }

    fn take_orders(&mut self) {
        while !self.is_orphan && self.stage != Stage::Leaving {
            match self.channel.receive() {
                Ok(None) => return,
                Ok(Some(Order::Pass(signal))) if self.status.is_none() => process::send(self.program, signal),
                Ok(Some(Order::Pass(_))) => {}
                Ok(Some(Order::Stop(signal))) => self.stop(signal, self.limits.grace),
                Ok(Some(Order::StopWithoutSignal)) => {
                    self.owes_sigterm = true;
                    self.kill_within(self.limits.grace);
                }
                Ok(Some(Order::StopAfterProgram)) if matches!(self.stage, Stage::Stopping(_)) => {}
                Ok(Some(Order::StopAfterProgram)) => {
                    (self.stage, self.owes_sigterm) = (Stage::StoppingAfterProgram, true);
                }
                Ok(Some(Order::Renewed(end))) => self.lease_end = Some(self.start + end),
                Ok(Some(Order::LeaseLost)) => self.stop_because(Cause::LeaseLost),
                Ok(Some(Order::Leave)) => self.stage = Stage::Leaving,
                Err(Closed) => {
                    (self.is_orphan, self.owes_sigterm) = (true, false);
                    self.kill_within(Duration::ZERO);
                }
            }
        }
    }

    fn stop_because(&mut self, cause: Cause) {
        self.cause.get_or_insert(cause);
        self.stop(SIGTERM, SHORT_GRACE.min(self.limits.grace));
    }

    fn stop(&mut self, signal: i32, grace: Duration) {
        self.owes_sigterm = signal != SIGTERM;
        self.signal_all(signal);
        self.kill_within(grace);
    }

    fn kill_within(&mut self, grace: Duration) {
        let at = Instant::now() + grace;
        self.stage =
            Stage::Stopping(if let Stage::Stopping(earlier) = self.stage { earlier.min(at) } else { at });
    }

    fn signal_all(&mut self, signal: i32) {
        let mut members = self.tree.members(&[]);
        // The listing may be impossible to get, but the program is known without it.
        if self.status.is_none() && !members.contains(&self.program) {
            members.insert(0, self.program);
        }
        members.iter().for_each(|&pid| process::send(pid, signal));
        // A suspended process acts on no other signal until it goes on.
        members.iter().filter(|_| signal != SIGKILL).for_each(|&pid| process::send(pid, SIGCONT));
    }
}
