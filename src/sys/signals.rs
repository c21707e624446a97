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
    handle(libc::SIGINT, on_stop);
    handle(libc::SIGTERM, on_stop);
    // Going over `ulimit -f` then fails the write, like a full disk, instead of killing rkv.
    handle(libc::SIGXFSZ, do_nothing);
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

/// Makes `signal` do nothing but end the system call that this thread waits in.
pub fn interrupt_by(signal: i32) {
    set_handler(signal, do_nothing as *const () as libc::sighandler_t);
    unblock(signal);
}

/// Ends the process as `signal` would have, so that a shell loop around rkv stops too.
#[allow(unsafe_code)]
pub fn die_by(signal: i32) {
    set_handler(signal, libc::SIG_DFL);
    unblock(signal);
    // SAFETY: system calls that are allowed inside a handler.
    unsafe {
        libc::raise(signal);
        // The first process of a container outlives its own signals.
        libc::_exit(128 + signal);
    }
}

#[allow(unsafe_code)]
fn unblock(signal: i32) {
    // SAFETY: system calls that are allowed inside a handler, on a set that outlives them.
    unsafe {
        let mut only: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut only);
        libc::sigaddset(&mut only, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, std::ptr::null_mut());
    }
}

#[allow(unsafe_code)]
fn handle(signal: i32, handler: extern "C" fn(i32)) {
    // SAFETY: a system call that only fills in `current`, for which all zeros is valid.
    let is_ignored = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    };
    if !is_ignored {
        set_handler(signal, handler as libc::sighandler_t);
    }
}

/// Without SA_RESTART, so that the signal also ends a wait in the kernel.
#[allow(unsafe_code)]
fn set_handler(signal: i32, handler: libc::sighandler_t) {
    // SAFETY: a system call that is allowed inside a handler; all zeros is a valid action, and
    // this file's handlers do only what is allowed inside one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

extern "C" fn on_stop(signal: i32) {
    if DEFERRING.load(SeqCst) && PENDING.swap(signal, SeqCst) == 0 {
        return;
    }
    // A bare write, since std's stderr takes a lock that the interrupted code may hold.
    let _ = rustix::io::write(rustix::stdio::stderr(), b"rkv: interrupted\n");
    die_by(signal);
}

extern "C" fn do_nothing(_: i32) {}
