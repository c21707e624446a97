//! The options that every command takes.

use std::ffi::OsStr;
use std::time::Duration;

use clap::Args;

use super::output::Format;
use crate::engine::{FileTarget, Target};
use crate::error::{Error, Result};
use crate::remote::{self, ServerTarget};
use crate::store::{Database, DbIndex};

/// Marks the options that choose an output format.
pub const OUTPUT_HEADING: &str = "Output";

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
    #[command(flatten)]
    formats: Formats,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Args)]
struct Formats {
    /// One value a line, unquoted
    #[arg(long, global = true, help_heading = OUTPUT_HEADING)]
    raw: bool,
    /// As --raw, but a lone string never gains a newline
    #[arg(long, global = true, help_heading = OUTPUT_HEADING)]
    exact: bool,
    /// As --raw, with NUL after each value
    #[arg(short = '0', global = true, help_heading = OUTPUT_HEADING)]
    nul: bool,
    /// As redis-cli shows replies on a terminal
    #[arg(long, global = true, help_heading = OUTPUT_HEADING)]
    no_raw: bool,
    /// A table with column names
    #[arg(long, global = true, help_heading = OUTPUT_HEADING)]
    table: bool,
    /// One JSON value a reply
    #[arg(long, global = true, help_heading = OUTPUT_HEADING)]
    json: bool,
    /// The rows of --table as CSV, for spreadsheets
    #[arg(long, global = true, help_heading = OUTPUT_HEADING)]
    csv: bool,
    /// The rows of --table with tabs between columns, for awk and cut
    #[arg(long, global = true, help_heading = OUTPUT_HEADING)]
    tsv: bool,
    /// RESP2, the bytes that Redis would send
    #[arg(long, global = true, help_heading = OUTPUT_HEADING)]
    resp: bool,
}

fn db_index(text: &str) -> Result<DbIndex, &'static str> {
    text.parse().ok().and_then(DbIndex::new).ok_or("give a number from 0 to 15")
}

/// A length of time in seconds, fractions allowed, or with a unit.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .or_else(|| humantime::parse_duration(text).ok())
        .ok_or("give a number of seconds, or a length of time such as 1.5s, 10m, 2h or 1d")
}

/// Whether a word of a command line is written as an option.
pub fn is_option(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"-") && word != "-" && word != "--"
}

/// An option's short and long names, with their dashes.
pub fn spellings(arg: &clap::Arg) -> Vec<String> {
    let (short, long) =
        (arg.get_short().map(|name| format!("-{name}")), arg.get_long().map(|name| format!("--{name}")));
    short.into_iter().chain(long).collect()
}

/// The option of `command` that `word` is exactly, as `-q`, `--from` and `--from=csv` are.
pub fn named_option<'c>(command: &'c clap::Command, word: &OsStr) -> Option<&'c clap::Arg> {
    let word = word.to_str()?;
    let name = word.split_once('=').filter(|_| word.starts_with("--")).map_or(word, |(name, _)| name);
    command.get_arguments().find(|option| spellings(option).iter().any(|spelling| spelling == name))
}

/// The option in `word` that takes a value, if there is one, as in `-qn` or `--from=csv`. With it
/// comes the value, unless that is the next word.
pub fn option_with_value<'c, 'w>(
    command: &'c clap::Command,
    word: &'w OsStr,
) -> Option<(&'c clap::Arg, Option<&'w str>)> {
    let takes_value = |option: &&clap::Arg| option.get_action().takes_values();
    let text = word.to_str()?;
    if text.starts_with("--") {
        let option = named_option(command, word).filter(takes_value)?;
        return Some((option, text.split_once('=').map(|(_, value)| value)));
    }
    text.char_indices().skip(1).find_map(|(at, letter)| {
        let option = command.get_arguments().filter(takes_value).find(|it| it.get_short() == Some(letter))?;
        let value = &text[at + letter.len_utf8()..];
        Some((option, (!value.is_empty()).then(|| value.strip_prefix('=').unwrap_or(value))))
    })
}

impl Options {
    /// These options, with those of `outer` where these say nothing.
    pub fn or(self, outer: &Self) -> Self {
        let formats = if self.formats == Formats::default() { outer.formats.clone() } else { self.formats };
        let (db, timeout) = (self.db.or(outer.db), self.timeout.or(outer.timeout));
        Self { db, quiet: self.quiet || outer.quiet, timeout, formats }
    }

    /// The format that was asked for, or the default for where stdout leads.
    pub fn format(&self) -> Result<Format> {
        let Formats { raw, exact, nul, no_raw, table, json, csv, tsv, resp } = self.formats;
        let mut asked = [
            (raw && !exact && !nul, "--raw", Format::Raw),
            (exact, "--exact", Format::Exact),
            (nul, "-0", Format::Nul),
            (no_raw, "--no-raw", Format::Human),
            (table, "--table", Format::Table),
            (json, "--json", Format::Json),
            (csv, "--csv", Format::Csv),
            (tsv, "--tsv", Format::Tsv),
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
