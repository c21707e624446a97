//! `rkv env`.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::exit_status::conclude;
use crate::cli::options::Options;
use crate::cli::output::report;
use crate::cli::status::Status;
use crate::error::{Error, Result};
use crate::jobs::Ending;
use crate::text::quote::{printable, quoted};

/// How much of a field's name is shown.
const NAME_BYTES: usize = 200;

/// Run a program with a hash's fields as environment variables
///
/// The fields are added to the environment, and replace variables of the same names. CMD then takes
/// rkv's place, without a shell, so its signals and exit status are its own. It does not run if the
/// key is missing, which is exit 1, or if a field cannot be a variable, which is exit 2.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  rkv hset db.redb staging HOST test.example.com PORT 8080
  rkv env db.redb staging -- sh -c 'echo \"$HOST:$PORT\"'")]
pub struct Args {
    /// Start with an empty environment, so that CMD gets only the fields
    #[arg(short, long)]
    ignore_environment: bool,
    /// The database
    file: OsString,
    /// The hash
    key: OsString,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    words: Vec<OsString>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let key = self.key.as_encoded_bytes();
        let hash = options.target(&self.file)?.call(&[b"hgetall", key])?;
        let words: Vec<&[u8]> =
            hash.values().iter().map(|word| word.as_bytes().unwrap_or_default()).collect();
        let fields = words.as_chunks().0;
        let (Some((program, arguments)), [_, ..]) = (self.words.split_first(), fields) else {
            report(format_args!("there is no key {}, so the program was not run", printable(key)));
            return Ok(Status::NO);
        };
        let mut command = Command::new(program);
        if self.ignore_environment {
            command.env_clear();
        }
        for &[name, value] in fields {
            check(name, value)?;
            command.env(OsStr::from_bytes(name), OsStr::from_bytes(value));
        }
        let error = command.args(arguments).exec();
        match fields.iter().max_by_key(|[_, value]| value.len()) {
            Some([name, value]) if error.kind() == ErrorKind::ArgumentListTooLong => {
                Err(Error::usage(format_args!(
                    "the environment is more than the system allows; its longest field is {}, of {} bytes",
                    shown(name),
                    value.len()
                )))
            }
            _ => Ok(conclude(&Ending::NotStarted(error), &self.words)),
        }
    }
}

/// The system takes more names than these, but a shell on the way could drop them without a word.
fn check(name: &[u8], value: &[u8]) -> Result {
    let is_name = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let why = match (is_name, value.contains(&0)) {
        (true, false) => return Ok(()),
        (true, true) => "its value holds a NUL byte",
        (false, _) => "a name is made of A-Z, a-z, 0-9 and _, and does not start with a digit",
    };
    Err(Error::usage(format_args!("the field {} cannot be a variable: {why}", shown(name))))
}

fn shown(name: &[u8]) -> String {
    quoted(&name[..name.len().min(NAME_BYTES)])
}
