//! Starting a program without Rust's own start-up code.

use std::os::fd::IntoRawFd;

use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, fcntl_getfd};
use rustix::stdio::{stderr, stdin, stdout};

use super::signals::{Action, set_action};

/// The status with which Rust ends a program whose main thread panics.
pub const PANIC_STATUS: u8 = 101;

/// Does what Rust does around `main`, except that a stack overflow gets no message.
pub fn run(main: fn() -> u8) -> ! {
    // Otherwise the database could be opened in place of a closed stream, and be printed over.
    for stream in [stdin(), stdout(), stderr()] {
        if fcntl_getfd(stream) == Err(Errno::BADF) {
            // It gets the lowest free number, which is this stream's.
            let Ok(null) = open("/dev/null", OFlags::RDWR, Mode::empty()) else { std::process::abort() };
            let _ = null.into_raw_fd();
        }
    }
    set_action(libc::SIGPIPE, Action::Ignore);
    std::process::exit(std::panic::catch_unwind(main).unwrap_or(PANIC_STATUS).into())
}
