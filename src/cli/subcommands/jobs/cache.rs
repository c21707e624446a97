//! `rkv cache`.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_128;

use super::arguments::{ProgramArgs, duration, duration_above_zero, with_keys};
use super::exit_status::conclude;
use crate::cli::options::Options;
use crate::cli::output::{Stdout, report};
use crate::cli::status::Status;
use crate::error::{Error, Result};
use crate::jobs::cache::{Answer, Cache, Source};

/// Print a program's stored output, or run it and store that
///
/// If the same command line succeeded less than --ttl ago, its stdout is printed byte for byte. If
/// not, CMD runs, without a shell, and its stdout is printed as it comes, and stored if it exits
/// with 0. Of several calls that miss together, one runs CMD and the others get its output or its
/// failure. The exit status is that of CMD, or 0 for stored output. D is a length of time, such as
/// 90, 1.5s, 10m, 2h or 1d.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv cache db.redb --ttl 1h -- uname -r")]
pub struct Args {
    /// Use output that is younger than D
    #[arg(long, value_name = "D", value_parser = duration_above_zero, allow_negative_numbers = true)]
    ttl: Duration,
    /// For D past the ttl, print the old output at once and refresh it in the background
    #[arg(long, value_name = "D", value_parser = duration, allow_negative_numbers = true)]
    stale: Option<Duration>,
    /// For D past the ttl, print the old output if CMD fails
    #[arg(long, value_name = "D", value_parser = duration, allow_negative_numbers = true)]
    stale_if_error: Option<Duration>,
    /// The output depends on this environment variable; may be repeated
    #[arg(long, value_name = "NAME", value_parser = variable_name)]
    env: Vec<String>,
    /// The output depends on this file's time and size; may be repeated
    #[arg(long, value_name = "PATH")]
    depends: Vec<PathBuf>,
    /// Use whatever KEY holds, even if another command line made it
    #[arg(long, requires = "key", conflicts_with_all = ["env", "depends"])]
    by_key: bool,
    /// Run CMD even if its output is stored
    #[arg(long)]
    refresh: bool,
    /// The database
    file: OsString,
    /// Where the output is stored [default: a key for this command line in this folder]
    key: Option<OsString>,
    #[command(flatten)]
    program: ProgramArgs,
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    let is_name = !text.is_empty() && !text.contains('=');
    is_name.then(|| text.to_owned()).ok_or("give a variable's name alone, such as LANG")
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let command = self.command_hash()?;
        let key = self.key.clone().unwrap_or_else(|| format!("cache:{command:032x}").into());
        let cache = Cache {
            key: key.as_encoded_bytes(),
            program: self.program.program(),
            command,
            by_key: self.by_key,
            ttl: self.ttl,
            stale: self.stale.unwrap_or_default(),
            stale_if_error: self.stale_if_error.unwrap_or_default(),
            refresh: self.refresh,
            prints: !options.quiet,
        };
        let Answer { output, source } = with_keys(options, &self.file, |keys| cache.get_or_run(keys))?;
        let mut stdout = Stdout::default();
        let printed = if options.quiet { Ok(()) } else { stdout.put(output).and_then(|()| stdout.flush()) };
        match (source, printed) {
            (Source::Stored, printed) => printed.map(|()| Status::DONE),
            (Source::StaleAfterError, printed) => {
                report("the command failed, so this is its old output");
                printed.map(|()| Status::DONE)
            }
            (Source::OthersFailure(status), _) => {
                report(format_args!("the run that this call waited for failed with status {status}"));
                Ok(Status(status))
            }
            (Source::Ran(ending, not_stored), Ok(()) | Err(Error::PipeClosed)) => {
                if let Some(error) = not_stored {
                    report(format_args!("the output was not stored: {error}"));
                }
                Ok(conclude(&ending, &self.program.words))
            }
            (Source::Ran(..), Err(error)) => Err(Error::ReplyLost(error.to_string())),
        }
    }

    /// A hash of everything that the output is said to depend on.
    fn command_hash(&self) -> Result<u128> {
        // No part can hold a NUL, so one ends each. A tag before it says what it is.
        let mut parts = Vec::new();
        let mut add = |tag: u8, part: &OsStr| parts.extend([&[tag], part.as_encoded_bytes(), &[0]].concat());
        self.program.words.iter().for_each(|word| add(b'a', word));
        if self.key.is_none() {
            let folder = std::env::current_dir().map_err(|error| {
                Error::usage(format_args!("cannot tell the working folder, so give a KEY: {error}"))
            })?;
            add(b'w', folder.as_os_str());
        }
        for name in sorted(&self.env) {
            add(b'n', name.as_ref());
            std::env::var_os(name).iter().for_each(|value| add(b'v', value));
        }
        for path in sorted(&self.depends) {
            add(b'p', path.as_os_str());
            match path.metadata() {
                Ok(file) => {
                    add(b't', format!("{} {} {}", file.mtime(), file.mtime_nsec(), file.len()).as_ref())
                }
                // That a file is missing is a state like any other.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    return Err(Error::usage(format_args!("--depends {}: {error}", path.display())));
                }
            }
        }
        Ok(xxh3_128(&parts))
    }
}

fn sorted<T: Ord>(values: &[T]) -> impl Iterator<Item = &T> {
    std::collections::BTreeSet::from_iter(values).into_iter()
}
