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
    handle(libc::SIGXFSZ, on_file_too_large);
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

/// Ends the process as `signal` would have, so that a shell loop around rkv stops too.
#[allow(unsafe_code)]
pub fn die_by(signal: i32) {
    // SAFETY: system calls that are allowed inside a handler, on a set that outlives them.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        let mut only: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut only);
        libc::sigaddset(&mut only, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, std::ptr::null_mut());
        libc::raise(signal);
        // The first process of a container outlives its own signals.
        libc::_exit(128 + signal);
    }
}

#[allow(unsafe_code)]
fn handle(signal: i32, handler: extern "C" fn(i32)) {
    // SAFETY: sigaction is a system call; all zeros is a valid action, and both handlers do
    // only what is allowed inside one. Without SA_RESTART, a signal also ends a wait in poll.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        if action.sa_sigaction != libc::SIG_IGN {
            action.sa_sigaction = handler as libc::sighandler_t;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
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

extern "C" fn on_file_too_large(_: i32) {}
