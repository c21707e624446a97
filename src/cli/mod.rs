//! The command line: options, input, output and rkv's own commands, which are called subcommands.
//!
//! Each module imports only those above it in this list.
//!
//! - `status`: the exit statuses that are not errors
//! - `hints`: advice to go with a command's error
//! - `catalog`: the list of subcommands, as data
//! - `output`: printing replies and messages
//! - `input`: reading scripts, lines and placeholders
//! - `panics`: reporting a bug
//! - `new_file`: saying that a file was created
//! - `options`: the options that every command takes
//! - `file_option`: `-f FILE`
//! - `selection`: the keys that match a pattern
//! - `stream`: `--stream`
//! - `commit_mode`: many commands as one transaction, or as a stream
//! - `misuse`: messages about a line that cannot run
//! - `one_shot`: one Redis command
//! - `subcommands`: those that work on a database; a new one goes here
//! - `help`: help, the manual pages and the generated docs
//! - `completion`: what Tab offers
//! - `shell`: `rkv shell`
//! - `grammar`: the whole command line, for clap
//! - `dispatch`: chooses what to run

mod catalog;
mod commit_mode;
mod completion;
mod dispatch;
mod file_option;
mod grammar;
pub mod help;
mod hints;
pub mod input;
mod misuse;
mod new_file;
mod one_shot;
mod options;
pub mod output;
pub mod panics;
mod selection;
mod shell;
mod status;
mod stream;
mod subcommands;

use std::ffi::OsString;

pub use self::grammar::catalog;
pub use self::status::Status;
use crate::error::Error;
use crate::sys::signals;
use crate::sys::start::PANIC_STATUS;

/// Returns the exit status.
pub fn main() -> u8 {
    signals::install();
    panics::report_as_bugs();
    let argv: Vec<OsString> = std::env::args_os().collect();
    let status = dispatch::run(&argv).map_or_else(|error| report_failure(&error), |Status(status)| status);
    // Ctrl-C was held back until the reply was out. A shell ends its loop only if rkv now dies of it.
    if signals::resume() == Err(Error::Interrupted(libc::SIGINT)) {
        signals::die_by(libc::SIGINT);
    }
    if panics::has_happened() { PANIC_STATUS } else { status }
}

/// Returns the exit status, unless the error is a signal, which ends rkv.
fn report_failure(error: &Error) -> u8 {
    if *error != Error::PipeClosed {
        output::report(hints::advised(error));
    }
    if let Error::Interrupted(signal) = error {
        signals::die_by(*signal);
    }
    error.exit_status()
}
