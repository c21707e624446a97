//! The start of the process: which streams it was given, and a stand-in for Rust's own start-up code.

use std::os::fd::{BorrowedFd, IntoRawFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, fcntl_getfd};
use rustix::stdio::{stderr, stdin, stdout};

use super::signals::{Action, set_action};

/// The status with which Rust ends a program whose main thread panics.
pub const PANIC_STATUS: u8 = 101;

static HAD_NO_STDIN: AtomicBool = AtomicBool::new(false);
static HAD_NO_STDOUT: AtomicBool = AtomicBool::new(false);

/// Start-up code opens /dev/null in place of a closed stream, and nothing can then tell that
/// from a /dev/null that was asked for. The loader runs this earlier still.
#[used]
#[allow(unsafe_code)]
// SAFETY: the section holds functions that the loader calls, and this one needs nothing set up.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static LOOK_AT_STREAMS: extern "C" fn() = {
    extern "C" fn look() {
        HAD_NO_STDIN.store(is_closed(stdin()), Relaxed);
        HAD_NO_STDOUT.store(is_closed(stdout()), Relaxed);
    }
    look
};

fn is_closed(stream: BorrowedFd) -> bool {
    fcntl_getfd(stream) == Err(Errno::BADF)
}

/// Whether rkv was started as by `<&-`.
pub fn had_no_stdin() -> bool {
    HAD_NO_STDIN.load(Relaxed)
}

/// Whether rkv was started as by `>&-`.
pub fn had_no_stdout() -> bool {
    HAD_NO_STDOUT.load(Relaxed)
}

/// Does what Rust does around `main`, except that a stack overflow gets no message.
pub fn run(main: fn() -> u8) -> ! {
    // Otherwise the database could be opened in place of a closed stream, and be printed over.
    for stream in [stdin(), stdout(), stderr()] {
        if is_closed(stream) {
            // It gets the lowest free number, which is this stream's.
            let Ok(null) = open("/dev/null", OFlags::RDWR, Mode::empty()) else { std::process::abort() };
            let _ = null.into_raw_fd();
        }
    }
    set_action(libc::SIGPIPE, Action::Ignore);
    std::process::exit(std::panic::catch_unwind(main).unwrap_or(PANIC_STATUS).into())
}
