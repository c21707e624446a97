//! Signals as messages, for a process that must live to tidy up after the programs that it runs.

use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, Ordering::SeqCst};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use rustix::time::{ClockId, clock_gettime};

use super::signals::{self, Action};
use crate::error::Error;

/// The signals that an inbox takes. One that is ignored, as under nohup, stays so.
pub(super) const CAUGHT: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// `timeout` sends its signal twice, to rkv and then to its job. Two this close together are one.
const ECHO_MILLIS: i64 = 100;

/// The descriptor to which the handler writes.
static SLOT: AtomicI32 = AtomicI32::new(-1);
/// The last signal that asked to stop, or 0.
static STOP: AtomicI32 = AtomicI32::new(0);
/// When it came, in milliseconds of the monotonic clock.
static STOP_TIME: AtomicI64 = AtomicI64::new(0);
static MUST_LIVE: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Clone, Copy)]
pub struct Arrival {
    pub signal: i32,
    /// The terminal sent it, so every process of the foreground job has it already.
    pub is_from_keyboard: bool,
    /// A pid, or 0 for the kernel or a process outside this PID namespace.
    pub sender: i32,
}

pub fn asks_to_stop(signal: i32) -> bool {
    matches!(signal, SIGHUP | SIGINT | SIGQUIT | SIGTERM)
}

/// A process has one at a time. It is readable when a signal has come. A signal that asks to stop
/// also makes [`signals::check`] fail until [`Self::take`], so that no wait for a file hides it.
pub struct Inbox {
    arrivals: UnixStream,
    slot: UnixStream,
}

impl Inbox {
    /// Takes over from [`signals`], along with a signal that a write has held back.
    pub fn open() -> io::Result<Self> {
        let (arrivals, slot) = UnixStream::pair()?;
        arrivals.set_nonblocking(true)?;
        slot.set_nonblocking(true)?;
        SLOT.store(slot.as_raw_fd(), SeqCst);
        // While SIGCHLD is ignored, the kernel throws away the statuses of children.
        signals::set_action(SIGCHLD, Action::Default);
        CAUGHT.into_iter().for_each(|signal| signals::set_unless_ignored(signal, Action::Note(on_signal)));
        if let Err(Error::Interrupted(signal)) = signals::resume() {
            post(Arrival { signal, is_from_keyboard: false, sender: 0 });
        }
        signals::change_mask(libc::SIG_UNBLOCK, &CAUGHT);
        Ok(Self { arrivals, slot })
    }

    /// Also takes the signal that says that a child has ended.
    pub fn hear_of_children(&self) {
        signals::set_action(SIGCHLD, Action::Note(on_signal));
        signals::change_mask(libc::SIG_UNBLOCK, &[SIGCHLD]);
    }

    /// Unless this is set, a second signal to stop ends the process at once.
    pub fn set_must_live(&self, must_live: bool) {
        MUST_LIVE.store(must_live, SeqCst);
    }

    pub fn take(&self) -> Option<Arrival> {
        let _ = signals::resume();
        let mut message = [0; 6];
        (&self.arrivals).read_exact(&mut message).ok()?;
        let [signal, keyboard, sender @ ..] = message;
        Some(Arrival {
            signal: signal.into(),
            is_from_keyboard: keyboard != 0,
            sender: i32::from_ne_bytes(sender),
        })
    }

    pub fn descriptors(&self) -> [BorrowedFd<'_>; 2] {
        [self.arrivals.as_fd(), self.slot.as_fd()]
    }
}

impl AsFd for Inbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.arrivals.as_fd()
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        let stop = STOP.load(SeqCst);
        reset();
        signals::install();
        // A Ctrl-C that came too late to stop the program must still stop the shell's loop.
        if stop == SIGINT {
            signals::hold_back(stop);
        }
    }
}

/// Gives the signals that an inbox takes their default actions. A forked process starts with them blocked.
pub fn reset() {
    CAUGHT.into_iter().for_each(|signal| signals::set_unless_ignored(signal, Action::Default));
    SLOT.store(-1, SeqCst);
    STOP.store(0, SeqCst);
    signals::change_mask(libc::SIG_UNBLOCK, &CAUGHT);
}

#[allow(unsafe_code)]
fn post(Arrival { signal, is_from_keyboard, sender }: Arrival) {
    let [a, b, c, d] = sender.to_ne_bytes();
    if let slot @ 0.. = SLOT.load(SeqCst) {
        // SAFETY: the descriptor is open for as long as it is in `SLOT`.
        let slot = unsafe { BorrowedFd::borrow_raw(slot) };
        let _ = rustix::io::write(slot, &[signal as u8, is_from_keyboard.into(), a, b, c, d]);
    }
}

#[allow(unsafe_code)]
extern "C" fn on_signal(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid record, and these signals all have a sender's field.
    let (info, sender) = unsafe { (&*info, (*info).si_pid()) };
    if asks_to_stop(signal) {
        let now = clock_gettime(ClockId::Monotonic);
        let now = now.tv_sec * 1000 + now.tv_nsec / 1_000_000;
        let is_echo = now - STOP_TIME.swap(now, SeqCst) < ECHO_MILLIS;
        if STOP.swap(signal, SeqCst) != 0 && !is_echo && !MUST_LIVE.load(SeqCst) {
            signals::die_by(signal);
        }
        signals::hold_back(signal);
    }
    // On Linux a sender outside the PID namespace has pid 0 too, but its code is not above 0.
    let is_from_kernel = sender == 0 && (info.si_code > 0 || !cfg!(target_os = "linux"));
    post(Arrival { signal, is_from_keyboard: is_from_kernel && matches!(signal, SIGINT | SIGQUIT), sender });
}

/// In a forked process, lets `signal` end it, and leaves the others blocked.
pub fn admit_only(signal: i32) {
    signals::set_unless_ignored(signal, Action::Default);
    signals::change_mask(libc::SIG_UNBLOCK, &[signal]);
}
