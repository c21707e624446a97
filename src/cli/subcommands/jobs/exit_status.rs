//! What rkv says and exits with after it has run a program.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;

use libc::{SIGINT, SIGKILL};

use crate::cli::output::report;
use crate::cli::status::Status;
use crate::jobs::{Ending, shell_status};
use crate::sys::signals;
use crate::text::quote::printable;

pub const GAVE_UP: Status = Status(75);
const LEASE_LOST: Status = Status(76);
/// The statuses that `timeout` and a shell give.
const TIMED_OUT: Status = Status(124);
const NOT_RUNNABLE: Status = Status(126);
const NOT_FOUND: Status = Status(127);

/// The exit status for a program's ending, which is reported if the program could not do so.
pub fn conclude(ending: &Ending, program: &[OsString]) -> Status {
    let name = program.first().map(|name| printable(name.as_encoded_bytes())).unwrap_or_default();
    match ending {
        Ending::Exited(status) => status.signal().map_or(Status(shell_status(*status)), ended_by),
        // A trap may choose how the run fails, but cannot make it a success.
        Ending::Interrupted(signal, status) => match status.and_then(|status| status.code()) {
            Some(code @ 1..) if code != 128 + signal => Status(code as u8),
            _ => ended_by(*signal),
        },
        Ending::NotStarted(error) => {
            let hint = if error.kind() == ErrorKind::WouldBlock {
                "; the limit on processes is reached"
            } else {
                ""
            };
            report(format_args!("cannot run {name}: {error}{hint}"));
            if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE }
        }
        Ending::TimedOut => TIMED_OUT,
        Ending::LeaseLost => {
            report(format_args!("the lock was lost while {name} ran, and another process may have taken it"));
            LEASE_LOST
        }
        Ending::GuardKilled => {
            report(format_args!("the process that guards {name} was killed, so {name} was killed too"));
            ended_by(SIGKILL)
        }
    }
}

fn ended_by(signal: i32) -> Status {
    // A shell ends its loop on Ctrl-C only if the program that it ran dies of it.
    if signal == SIGINT {
        signals::die_by(SIGINT);
    }
    Status(128 + signal as u8)
}
