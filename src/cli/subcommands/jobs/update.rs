//! `rkv update`.

use std::ffi::OsString;
use std::time::Duration;

use super::arguments::{ProgramArgs, with_keys};
use super::exit_status::{GAVE_UP, conclude};
use crate::cli::options::{Options, seconds};
use crate::cli::output::{Format, report};
use crate::cli::status::Status;
use crate::error::Result;
use crate::jobs::rewrite::{Outcome, Rules, Update};
use crate::text::quote::printable;

/// Pass a value through a program, and store what it prints
///
/// CMD runs without a shell, with the string or JSON document on its stdin. If it exits with 0, its
/// output replaces the value, and the deadline stays. No parallel change is lost: updates take
/// turns, and if another command changes the key meanwhile, CMD runs again. Text that had no final
/// newline gains none, unless --exact is given. The exit status is that of CMD, or 75 if others
/// kept the key busy.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  rkv update db.redb size --default 1 -- sh -c 'echo $(($(cat) * 2))'")]
pub struct Args {
    /// Give CMD this if the key is missing [default: no input]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    default: Option<OsString>,
    /// Store empty output, instead of taking it for a mistake
    #[arg(long)]
    allow_empty: bool,
    /// Give up if others keep the key busy for D, such as 90, 1.5s or 10m [default: no limit]
    #[arg(long, value_name = "D", value_parser = seconds, allow_negative_numbers = true)]
    wait: Option<Duration>,
    /// The database
    file: OsString,
    /// The key to change
    key: OsString,
    #[command(flatten)]
    program: ProgramArgs,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let update = Update {
            key: self.key.as_encoded_bytes(),
            program: self.program.program(),
            default: self.default.as_ref().map(|text| text.as_encoded_bytes()),
            rules: Rules { is_exact: options.format()? == Format::Exact, allows_empty: self.allow_empty },
            patience: self.wait,
        };
        let key = printable(update.key);
        match with_keys(options, &self.file, |keys| update.run(keys))? {
            Outcome::Stored => return Ok(Status::DONE),
            Outcome::Failed(ending) => return Ok(conclude(&ending, &self.program.words)),
            Outcome::NoTurn => report(format_args!("another update has {key}, so nothing was stored")),
            Outcome::Overtaken(runs) => report(format_args!(
                "{key} changed each time that the program ran ({runs} in all), so nothing was stored"
            )),
        }
        Ok(GAVE_UP)
    }
}
