//! The command line: options, rkv's own commands, input and output.

mod completion;
pub mod help;
pub mod hints;
pub mod input;
mod mode;
mod one_shot;
mod options;
pub mod output;
mod selection;
mod shell;
mod status;
mod stream;
mod subcommands;

use std::ffi::OsString;
use std::process::ExitCode;

pub use self::status::Status;
use crate::error::{Error, Result};
use crate::sys::signals;

pub fn main() -> ExitCode {
    signals::install();
    // redb's panics on damaged pages are caught and reported as damage. Any other is rkv's fault.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_some_and(|location| location.file().starts_with("src/")) {
            report_panic(panic);
        }
    }));
    let argv: Vec<OsString> = std::env::args_os().collect();
    let error = match run(&argv) {
        Ok(Status(status)) => return status.into(),
        Err(error) => error,
    };
    match &error {
        Error::PipeClosed => {}
        Error::Damaged(_) => output::report(format_args!(
            "{error}\n`rkv check` names what is damaged, and `rkv export --salvage` saves the rest"
        )),
        _ => output::report(&error),
    }
    if let Error::Interrupted(signal) = error {
        signals::die_by(signal);
    }
    error.exit_status().into()
}

fn run(argv: &[OsString]) -> Result<Status> {
    match one_shot::Invocation::parse(argv) {
        Some(invocation) => invocation.run(),
        None => hints::run_own(argv),
    }
}
