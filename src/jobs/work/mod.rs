//! A worker: it takes a queue's items and runs a program on each, several at once if asked.

mod attempt;

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use rustix::process::{Resource, getrlimit};

use super::queue::{Counts, FailureStatus, Fate, Found, Job, Next, Queue};
use super::run::{Limits, RunId, Supervisor, Tap};
use super::wait::{Backoff, Wait};
use super::{Ending, Keys, Program};
use crate::error::{Error, Result};
use crate::sys::poll;

/// How often a busy worker looks for dead ones, and reports its progress.
const ROUND: Duration = Duration::from_millis(100);

const DESCRIPTORS_PER_RUN: usize = 4;
const SPARE_DESCRIPTORS: usize = 32;

pub struct Worker<'a> {
    pub queue: Queue<'a>,
    pub program: Program<'a>,
    pub ttl: Duration,
    pub retries: u32,
    /// How many items may run at once.
    pub slots: usize,
    pub timeout: Option<Duration>,
    pub drain: bool,
    pub reports_progress: bool,
}

/// What a worker has to tell while it goes on.
pub enum Event<'e> {
    /// A program wrote this to its stderr.
    Stderr(&'e [u8]),
    /// An item failed. It is tried again after the pause, or set aside if there is none.
    Failed {
        item: &'e [u8],
        status: FailureStatus,
        pause: Option<Duration>,
    },
    LeaseLost {
        item: &'e [u8],
    },
    /// The system allows no more than this many runs at once.
    FewerSlots(usize),
    Progress(Counts),
}

pub enum Outcome {
    /// The worker was stopped or the queue is drained, and this many items failed for good meanwhile.
    Ended {
        failed: u64,
    },
    NotStarted(io::Error),
}

struct Running {
    job: Job,
    run: RunId,
    stderr: Tap,
    stderr_end: Vec<u8>,
}

/// A worker's state from its start to its end.
struct Shift<'s, 'k> {
    worker: &'s Worker<'s>,
    keys: &'s mut Keys<'k>,
    report: &'s mut dyn FnMut(Event),
    supervisor: Supervisor,
    running: Vec<Running>,
    /// Fewer than were asked for if the system has refused more processes.
    slots: usize,
    /// Whether the latest run had the only slot, so that no other can have kept it from starting.
    is_run_alone: bool,
    next_round: Instant,
    next_report: Option<Instant>,
    failed: u64,
    /// Why the worker must end, once the runs in hand have.
    last_word: Option<Result<io::Error>>,
}

impl Worker<'_> {
    /// Works until the queue is drained, if that was asked for, or a signal says to stop.
    pub fn run(&self, keys: &mut Keys, report: &mut dyn FnMut(Event)) -> Result<Outcome> {
        if self.drain {
            self.queue.refuse_if_inside(keys)?;
        }
        let failed_before = self.queue.failed_count(keys)?;
        let mut shift = Shift {
            worker: self,
            supervisor: Supervisor::for_worker()?,
            keys,
            report,
            running: Vec::new(),
            slots: self.slots,
            is_run_alone: false,
            next_round: Instant::now(),
            next_report: self.reports_progress.then(Instant::now),
            failed: 0,
            last_word: None,
        };
        // It is only tidying, so it may fail.
        let _ = self.queue.drop_old_records(shift.keys);
        // With no descriptor left, the worker could not even record that a run has ended.
        let descriptors = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
        shift.limit_slots((descriptors.saturating_sub(SPARE_DESCRIPTORS) / DESCRIPTORS_PER_RUN).max(1));
        shift.work();
        match (shift.last_word, shift.supervisor.attend()) {
            (Some(last_word), _) => last_word.map(Outcome::NotStarted),
            (None, Some(signal)) if signal != libc::SIGTERM => Err(Error::Interrupted(signal)),
            (None, _) => {
                // Other workers' failures are failures of the batch too.
                let failed_now = shift.supervisor.insist(|| self.queue.failed_count(shift.keys))?;
                Ok(Outcome::Ended { failed: shift.failed.max(failed_now.saturating_sub(failed_before)) })
            }
        }
    }
}

impl Shift<'_, '_> {
    fn work(&mut self) {
        let (worker, mut wait) = (self.worker, None);
        // One that never ends must not stand ahead of one that waits only to see the queue drained.
        let new_wait = |keys: &Keys| {
            Wait::new(keys, &worker.queue.watched(), if worker.drain { "drain" } else { "work" })
        };
        loop {
            let mut rest = Duration::MAX;
            if !self.has_room() {
                wait = None;
            } else if wait.get_or_insert_with(|| new_wait(self.keys)).has_turn() {
                match self.take_one() {
                    Ok(Some(Next::Drained)) if worker.drain && self.running.is_empty() => return,
                    Ok(Some(Next::Rest(length))) => rest = length,
                    Ok(Some(_)) => {}
                    // Having been served, it goes to the back of the line.
                    Ok(None) => (wait, rest) = (None, Duration::ZERO),
                    Err(Error::Busy(_) | Error::Interrupted(_)) => rest = Backoff::default().next_pause(),
                    Err(error) => self.last_word = Some(Err(error)),
                }
            }
            if self.running.is_empty() && self.is_ending() {
                return;
            }
            self.sleep(wait.as_mut(), rest);
            self.tend();
        }
    }

    fn is_ending(&mut self) -> bool {
        self.supervisor.attend().is_some() || self.last_word.is_some()
    }

    fn has_room(&mut self) -> bool {
        // An item that kills its worker takes the worker's other items with it. So that they do not
        // run out of retries by its side, a rescued item has its last try before others are taken.
        let is_last_try = |one: &Running| one.job.is_rescued && one.job.failures >= self.worker.retries;
        !self.running.iter().any(is_last_try) && !self.is_ending() && self.running.len() < self.slots
    }

    fn sleep(&self, wait: Option<&mut Wait>, rest: Duration) {
        let renewals = self.running.iter().map(|one| self.supervisor.until_renewal(one.run, &one.job.lease));
        let limit = renewals.chain(self.worker.reports_progress.then_some(ROUND)).fold(rest, Duration::min);
        let stderrs = self.running.iter().filter_map(|one| one.stderr.interest());
        let mut wanted: Vec<_> = self.supervisor.interests().chain(stderrs).collect();
        match wait {
            Some(wait) => wait.sleep(limit, &wanted),
            None => _ = poll::wait(&mut wanted, limit),
        }
    }

    /// What to do next. `settling` is a job that has ended and is still listed as running.
    fn next(&mut self, settling: Option<&Job>) -> Result<Next> {
        let own = self.running.iter().map(|one| &one.job).chain(settling);
        let own: Vec<&[u8]> = own.map(|job| &job.id[..]).collect();
        let is_new_round = Instant::now() >= self.next_round;
        let next = self.worker.queue.next(self.keys, &own, is_new_round)?;
        if is_new_round && !matches!(next, Next::Again(_)) {
            self.next_round = Instant::now() + ROUND;
        }
        Ok(next)
    }

    /// Tries to start an item. If there is none, returns what to do instead.
    fn take_one(&mut self) -> Result<Option<Next>> {
        let Worker { queue, ttl, retries, .. } = self.worker;
        let found = match self.next(None)? {
            Next::New(offer) => queue.take_new(self.keys, offer, *ttl)?,
            Next::Again(id) => queue.take_again(self.keys, &id, *ttl, *retries)?,
            idle => return Ok(Some(idle)),
        };
        self.begin(found);
        Ok(None)
    }

    fn begin(&mut self, found: Found) {
        let mut job = match found {
            Found::Job(job) => *job,
            Found::GaveUp(item) => {
                self.failed += 1;
                return (self.report)(Event::Failed {
                    item: &item,
                    status: FailureStatus::Killed,
                    pause: None,
                });
            }
            Found::Nothing => return,
        };
        self.is_run_alone = self.slots == 1;
        let limits = Limits { timeout: self.worker.timeout, ..self.worker.program.limits() };
        let started = self.worker.command(&job).map_err(Ending::NotStarted).and_then(|(command, stderr)| {
            let variables = attempt::variables(&job);
            Ok((self.supervisor.start(self.keys, &mut job.lease, command, &variables, limits)?, stderr))
        });
        match started {
            Ok((run, stderr)) => self.running.push(Running { job, run, stderr, stderr_end: Vec::new() }),
            Err(ending) => self.conclude(&job, ending, &[]),
        }
    }

    /// Passes stderr on, renews leases, and deals with the runs that are over.
    fn tend(&mut self) {
        for at in (0..self.running.len()).rev() {
            let (one, mut written) = (&mut self.running[at], Vec::new());
            let ending = self.supervisor.tend(self.keys, one.run, &mut one.job.lease);
            match ending {
                Some(_) => one.stderr.finish(&mut self.supervisor, &mut written, true),
                None => one.stderr.read(&mut written),
            }
            if !written.is_empty() {
                attempt::keep_end(&mut one.stderr_end, &written);
                (self.report)(Event::Stderr(&written));
            }
            if let Some(ending) = ending {
                let one = self.running.remove(at);
                self.conclude(&one.job, ending, &one.stderr_end);
            }
        }
        self.supervisor.clear_away();
        if self.next_report.is_some_and(|at| at <= Instant::now())
            && let Ok(counts) = self.worker.queue.counts(self.keys)
        {
            self.next_report = Some(Instant::now() + ROUND);
            (self.report)(Event::Progress(counts));
        }
    }

    fn conclude(&mut self, job: &Job, ending: Ending, stderr: &[u8]) {
        let is_stopping = self.supervisor.attend().is_some();
        let (fate, failure) = self.worker.fate(job, &ending, stderr, is_stopping);
        let was_lost = matches!(ending, Ending::LeaseLost);
        if let (Ending::NotStarted(error), None) = (ending, failure) {
            self.cope_with(error);
        }
        let found = match self.settle(job, &fate) {
            Ok(found) => found,
            Err(error) => return self.last_word = Some(Err(error)),
        };
        if was_lost || found.is_none() {
            (self.report)(Event::LeaseLost { item: &job.item });
        } else if let Some(status) = failure {
            let pause = if let Fate::Retry { pause, .. } = fate { Some(pause) } else { None };
            self.failed += u64::from(pause.is_none());
            (self.report)(Event::Failed { item: &job.item, status, pause });
        }
        found.into_iter().for_each(|found| self.begin(found));
    }

    /// When the system has no process or descriptor to spare, the worker makes do with fewer.
    fn cope_with(&mut self, error: io::Error) {
        let is_shortage = error.kind() == ErrorKind::WouldBlock || error.raw_os_error() == Some(libc::EMFILE);
        if is_shortage && !self.is_run_alone {
            self.limit_slots(self.running.len().max(1));
        } else if !(is_shortage && self.supervisor.make_room()) {
            self.last_word = Some(Ok(error));
        }
    }

    fn limit_slots(&mut self, most: usize) {
        if most < self.slots {
            self.slots = most;
            (self.report)(Event::FewerSlots(most));
        }
    }

    /// Records what became of a job, however long the file is busy. `None` if its lease was lost.
    fn settle(&mut self, job: &Job, fate: &Fate) -> Result<Option<Found>> {
        let mut backoff = Backoff::default();
        loop {
            let goes_on = matches!(fate, Fate::Done) && self.has_room();
            let then_take = match goes_on.then(|| self.next(Some(job))) {
                Some(Ok(Next::New(offer))) => Some(offer),
                _ => None,
            };
            match self.worker.queue.settle(self.keys, job, fate, then_take) {
                Err(Error::Busy(_) | Error::Interrupted(_)) => {
                    self.supervisor.attend();
                    std::thread::sleep(backoff.next_pause());
                }
                settled => return settled,
            }
        }
    }
}
