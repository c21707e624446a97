//! `rkv cache`.

use std::ffi::OsString;
use std::time::Duration;

use super::lock::{conclude, keys, span};
use crate::cli::Status;
use crate::cli::options::Options;
use crate::cli::output::{Stdout, report};
use crate::error::{Error, Result};
use crate::jobs::cache::{Answer, Cache};
use crate::spill::spool::Spool;

const PIECE_BYTES: u64 = 64 << 10;

/// Print a program's stored output, or run it and store that
///
/// If KEY exists, its value is printed byte for byte. If not, CMD runs, without a shell, and its
/// stdout is printed, and stored if it exits with 0. Of several calls that miss together, one runs
/// CMD and the others wait for its output. The exit status is that of CMD, or 0 for a hit.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv cache db.redb kernel --ttl 3600 -- uname -r")]
pub struct Args {
    /// Keep the output for S seconds
    #[arg(long, value_name = "S", value_parser = span, allow_negative_numbers = true)]
    ttl: Duration,
    /// Run CMD even if its output is stored
    #[arg(long)]
    refresh: bool,
    /// The database
    file: OsString,
    /// Where the output is stored
    key: OsString,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    program: Vec<OsString>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let cache = Cache { key: self.key.as_encoded_bytes(), ttl: self.ttl, refresh: self.refresh };
        let mut stdout = Stdout::default();
        match cache.get_or_run(&mut keys(options, &self.file)?, &self.program)? {
            Answer::Hit(_) if options.quiet => Ok(Status::DONE),
            Answer::Hit(output) => stdout.put(output).and_then(|()| stdout.flush()).map(|()| Status::DONE),
            Answer::Ran { ending, output, not_stored } => {
                if let Some(error) = not_stored {
                    report(format_args!("the output was not stored: {error}"));
                }
                match if options.quiet { Ok(()) } else { print(&mut stdout, &output) } {
                    Ok(()) | Err(Error::PipeClosed) => Ok(conclude(&ending, &self.program)),
                    Err(error) => Err(Error::ReplyLost(error.to_string())),
                }
            }
        }
    }
}

fn print(stdout: &mut Stdout, output: &Spool) -> Result {
    let mut reader = output.reader();
    while let len @ 1.. = reader.remaining().min(PIECE_BYTES) {
        stdout.put(reader.next_bytes(len as usize)?)?;
    }
    stdout.flush()
}
