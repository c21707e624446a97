//! SIGINT and SIGTERM, held back while stopping would lose something.
//!
//! Normally either signal ends rkv at once. From the moment that a file is opened for writing
//! until the reply is printed, the first one is only noted: work that has not committed gives up
//! cleanly at its next [`check`], and work that has gets to print. A second one always ends rkv.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

use crate::error::{Error, Result};

static DEFERRING: AtomicBool = AtomicBool::new(false);
static PENDING: AtomicI32 = AtomicI32::new(0);

/// Installs the handlers. A signal that the parent ignores, as for a background job, stays ignored.
pub fn install() {
    set_unless_ignored(libc::SIGINT, Action::Interrupt(on_stop));
    set_unless_ignored(libc::SIGTERM, Action::Interrupt(on_stop));
    // Going over `ulimit -f` then fails the write, like a full disk, instead of killing rkv.
    set_unless_ignored(libc::SIGXFSZ, Action::Interrupt(do_nothing));
}

/// Holds the next signal back until [`resume`].
pub fn defer() {
    DEFERRING.store(true, SeqCst);
}

/// Fails if a signal is being held back.
pub fn check() -> Result {
    match PENDING.load(SeqCst) {
        0 => Ok(()),
        signal => Err(Error::Interrupted(signal)),
    }
}

/// Lets signals end rkv again, and hands over the one that was held back, if any.
pub fn resume() -> Result {
    DEFERRING.store(false, SeqCst);
    let held = check();
    PENDING.store(0, SeqCst);
    held
}

/// Makes [`check`] fail, as a signal that is held back does.
pub(super) fn hold_back(signal: i32) {
    PENDING.store(signal, SeqCst);
}

/// Makes `signal` do nothing but end the system call that this thread waits in.
pub fn interrupt_by(signal: i32) {
    set_action(signal, Action::Interrupt(do_nothing));
    change_mask(libc::SIG_UNBLOCK, &[signal]);
}

/// Ends the process as `signal` would have, so that a shell loop around rkv stops too.
#[allow(unsafe_code)]
pub fn die_by(signal: i32) {
    set_action(signal, Action::Default);
    change_mask(libc::SIG_UNBLOCK, &[signal]);
    // SAFETY: system calls that are allowed inside a handler.
    unsafe {
        libc::raise(signal);
        // The first process of a container outlives its own signals.
        libc::_exit(128 + signal);
    }
}

/// It may do only what is allowed inside a signal handler.
pub(super) type Handler = extern "C" fn(i32, *mut libc::siginfo_t, *mut libc::c_void);

#[derive(Clone, Copy)]
pub(super) enum Action {
    Default,
    Ignore,
    /// Runs the handler, and ends a wait in the kernel.
    Interrupt(Handler),
    /// Runs the handler, and lets the system call that it came in go on.
    Note(Handler),
}

/// Blocks or unblocks `signals` in this thread.
#[allow(unsafe_code)]
pub(super) fn change_mask(how: i32, signals: &[i32]) {
    // SAFETY: system calls that are allowed inside a handler, on a set that outlives them.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(how, &set, std::ptr::null_mut());
    }
}

#[allow(unsafe_code)]
pub(super) fn set_unless_ignored(signal: i32, action: Action) {
    // SAFETY: a system call that only fills in `current`, for which all zeros is valid.
    let is_ignored = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    };
    if !is_ignored {
        set_action(signal, action);
    }
}

#[allow(unsafe_code)]
pub(super) fn set_action(signal: i32, action: Action) {
    let (handler, flags) = match action {
        Action::Default => (libc::SIG_DFL, 0),
        Action::Ignore => (libc::SIG_IGN, 0),
        Action::Interrupt(handler) => (handler as libc::sighandler_t, libc::SA_SIGINFO),
        Action::Note(handler) => (handler as libc::sighandler_t, libc::SA_SIGINFO | libc::SA_RESTART),
    };
    // SAFETY: a system call that is allowed inside a handler; all zeros is a valid action, and a
    // `Handler` does only what is allowed inside one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, flags);
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

extern "C" fn on_stop(signal: i32, _: *mut libc::siginfo_t, _: *mut libc::c_void) {
    if DEFERRING.load(SeqCst) && PENDING.swap(signal, SeqCst) == 0 {
        return;
    }
    // A bare write, since std's stderr takes a lock that the interrupted code may hold.
    let _ = rustix::io::write(rustix::stdio::stderr(), b"rkv: interrupted\n");
    die_by(signal);
}

extern "C" fn do_nothing(_: i32, _: *mut libc::siginfo_t, _: *mut libc::c_void) {}
