//! The options that every command takes.

use std::ffi::OsStr;
use std::time::Duration;

use clap::Args;

use super::output::Format;
use crate::engine::{FileTarget, Target};
use crate::error::{Error, Result};
use crate::remote::{self, ServerTarget};
use crate::store::{Database, DbIndex};

#[derive(Debug, Default, Args)]
pub struct Options {
    /// Use database N, from 0 to 15
    #[arg(short = 'n', value_name = "N", global = true, value_parser = db_index, allow_negative_numbers = true)]
    pub db: Option<DbIndex>,
    /// Print no replies
    #[arg(short = 'q', global = true)]
    pub quiet: bool,
    /// Wait at most S seconds for another process or a server; 0 does not wait [default: 60]
    #[arg(long, value_name = "S", global = true, value_parser = seconds, allow_negative_numbers = true)]
    pub timeout: Option<Duration>,
    #[command(flatten, next_help_heading = "Output")]
    formats: Formats,
}

#[derive(Debug, Default, Args)]
struct Formats {
    /// One value a line, unquoted
    #[arg(long, global = true)]
    raw: bool,
    /// As --raw, but a lone string never gains a newline
    #[arg(long, global = true)]
    exact: bool,
    /// As --raw, with NUL after each value
    #[arg(short = '0', global = true)]
    nul: bool,
    /// As redis-cli shows replies on a terminal
    #[arg(long, global = true)]
    no_raw: bool,
    /// A table with column names
    #[arg(long, global = true)]
    table: bool,
    /// One JSON value a reply
    #[arg(long, global = true)]
    json: bool,
    /// The rows of --table as CSV, for spreadsheets
    #[arg(long, global = true)]
    csv: bool,
    /// RESP2, the bytes that Redis would send
    #[arg(long, global = true)]
    resp: bool,
}

fn db_index(text: &str) -> Result<DbIndex, &'static str> {
    text.parse().ok().and_then(DbIndex::new).ok_or("give a number from 0 to 15")
}

/// A length of time in seconds, fractions allowed.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number of seconds, such as 0, 0.5 or 60")
}

impl Options {
    /// The format that was asked for, or the default for where stdout leads.
    pub fn format(&self) -> Result<Format> {
        let Formats { raw, exact, nul, no_raw, table, json, csv, resp } = self.formats;
        let mut asked = [
            (raw && !exact && !nul, "--raw", Format::Raw),
            (exact, "--exact", Format::Exact),
            (nul, "-0", Format::Nul),
            (no_raw, "--no-raw", Format::Human),
            (table, "--table", Format::Table),
            (json, "--json", Format::Json),
            (csv, "--csv", Format::Csv),
            (resp, "--resp", Format::Resp),
        ]
        .into_iter()
        .filter(|(is_asked, ..)| *is_asked);
        match (asked.next(), asked.next()) {
            (Some((_, one, _)), Some((_, other, _))) => {
                Err(Error::usage(format_args!("choose one of {one} and {other}")))
            }
            _ if self.quiet => Ok(Format::Quiet),
            (Some((.., format)), None) => Ok(format),
            (None, _) => Ok(Format::default_for_stdout()),
        }
    }

    pub fn database(&self, file: &OsStr) -> Database {
        Database { timeout: self.timeout.unwrap_or(Database::DEFAULT_TIMEOUT), ..Database::new(file) }
    }

    /// The database for a command that makes sense only on a file.
    pub fn file_only(&self, file: &OsStr) -> Result<Database> {
        if remote::is_server(file) {
            return Err(Error::usage("this command is for files; for a server's data use `rkv export`"));
        }
        Ok(self.database(file))
    }

    /// The database that `-n` or a server's URL singles out.
    pub fn only_database(&self, target: &dyn Target) -> Option<DbIndex> {
        self.db.or(Some(target.selected()).filter(|&db| db != DbIndex::default()))
    }

    /// The file or server that FILE names, with the database of `-n` selected.
    pub fn target(&self, file: &OsStr) -> Result<Box<dyn Target>> {
        if remote::is_server(file) {
            let timeout = self.timeout.unwrap_or(Database::DEFAULT_TIMEOUT);
            return Ok(Box::new(ServerTarget::new(file, self.db, timeout)?));
        }
        Ok(Box::new(FileTarget::new(self.database(file), self.db.unwrap_or_default())))
    }
}
