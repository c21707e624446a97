//! Passes signals on to the child, and remembers them, so that rkv lives to tidy up after it.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use crate::error::Error;
use crate::sys::signals;

/// The child's pid, or 0.
static CHILD: AtomicI32 = AtomicI32::new(0);
/// The last signal that asked rkv to stop, or 0.
static STOP: AtomicI32 = AtomicI32::new(0);
static SPARES_CHILD: AtomicBool = AtomicBool::new(false);

/// What the first SIGTERM means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnTerm {
    PassOn,
    LetChildFinish,
}

/// Takes over from [`signals`], along with a signal that a write has held back.
#[allow(unsafe_code)]
pub(super) fn install(on_term: OnTerm) {
    SPARES_CHILD.store(on_term == OnTerm::LetChildFinish, SeqCst);
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2] {
        // SAFETY: sigaction is a system call; all zeros is a valid action, and the handler does
        // only what is allowed inside one. A signal that is ignored, as under nohup, stays so.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = on_signal as *const () as libc::sighandler_t;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
    if let Err(Error::Interrupted(signal)) = signals::resume() {
        STOP.store(signal, SeqCst);
    }
}

pub(super) fn stop_signal() -> Option<i32> {
    Some(STOP.load(SeqCst)).filter(|&signal| signal != 0)
}

/// Sends signals to this child from now on, and one that came while it was being started.
pub(super) fn attach(pid: u32) {
    CHILD.store(pid as i32, SeqCst);
    if let Some(signal) = stop_signal().filter(|&signal| !spares_child(signal)) {
        send(signal);
    }
}

/// Call before reaping the child, after which its pid may be another process's.
pub(super) fn detach() {
    CHILD.store(0, SeqCst);
}

/// Signals the child, if there is one.
#[allow(unsafe_code)]
pub(super) fn send(signal: i32) {
    if let pid @ 1.. = CHILD.load(SeqCst) {
        // SAFETY: a system call that takes no pointers and is allowed inside a handler.
        unsafe { libc::kill(pid, signal) };
    }
}

fn spares_child(signal: i32) -> bool {
    signal == SIGTERM && SPARES_CHILD.load(SeqCst)
}

#[allow(unsafe_code)]
extern "C" fn on_signal(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: with SA_SIGINFO the kernel passes a valid record.
    let has_sender = unsafe { (*info).si_pid() } != 0;
    // A key pressed on the terminal has reached the child already.
    let is_from_keyboard = !has_sender && matches!(signal, SIGINT | SIGQUIT);
    let is_repeat = !matches!(signal, SIGUSR1 | SIGUSR2) && STOP.swap(signal, SeqCst) != 0;
    if is_repeat && CHILD.load(SeqCst) == 0 {
        signals::die_by(signal);
    } else if !is_from_keyboard && (is_repeat || !spares_child(signal)) {
        send(signal);
    }
}
