//! `rkv grep`: a row for each line of a value that matches.

mod matches;
mod search;

use std::ffi::OsString;

use regex::bytes::{Regex, RegexBuilder};

use self::matches::Matches;
use self::search::Search;
use crate::cli::options::Options;
use crate::cli::output::report_omissions;
use crate::cli::status::Status;
use crate::codec::Omissions;
use crate::error::{Error, Result};
use crate::remote::is_server;
use crate::store::Reader;
use crate::transfer::{Selection, in_scratch, server};

/// Search the values of every type for a regular expression
///
/// Prints a row for each line that matches: the key, the place and the line. The place is a
/// string's line number, a hash's field, a position in a list or sorted set, a stream's ID and
/// field, or a path in a JSON document. Into a pipe, tabs separate the three. REGEX is written as
/// for grep -E, with \d, \w, \s and \b, and without backreferences. No match is exit 1.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  rkv grep db.redb 'Li|Ana'
  rkv grep db.redb -il '^li' 'user:*'")]
pub struct Args {
    /// Take upper and lower case as the same
    #[arg(short, long)]
    ignore_case: bool,
    /// Print only the name of each key that has a match
    #[arg(short = 'l', long)]
    keys_with_matches: bool,
    /// Take REGEX as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// The database
    file: OsString,
    /// What to look for; put -- first if it starts with a dash
    regex: String,
    /// Only the keys that match this glob pattern, as for KEYS
    pattern: Option<OsString>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let mut matches = Matches::new(options.format()?, self.keys_with_matches)?;
        let mut search = Search::new(self.compiled()?);
        self.each_key(options, |db, selection| {
            selection.walk(db, "searching", |db, key, record| search.key(db, key, record, &mut matches))
        })?;
        let status = if matches.is_empty() { Status::NO } else { Status::DONE };
        match matches.print() {
            Ok(()) | Err(Error::PipeClosed) => Ok(status),
            Err(error) => Err(error),
        }
    }

    fn compiled(&self) -> Result<Regex> {
        let regex = if self.fixed_strings { regex::escape(&self.regex) } else { self.regex.clone() };
        // As in grep, each line of REGEX is one more thing to look for.
        let mut builder = RegexBuilder::new(&regex.replace('\n', "|"));
        builder.case_insensitive(self.ignore_case).build().map_err(|error| {
            Error::usage(format_args!("{error}\nREGEX is not a glob pattern; -F takes it as plain text"))
        })
    }

    /// Runs `work` on a snapshot of the file, or on a copy of the server's keys.
    fn each_key(&self, options: &Options, work: impl FnOnce(&mut Reader, Selection) -> Result) -> Result {
        let pattern = self.pattern.as_ref().map(|glob| glob.as_encoded_bytes());
        if !is_server(&self.file) {
            let selection = Selection { db: Some(options.db.unwrap_or_default()), pattern };
            return options.database(&self.file).read_existing(|db| work(db, selection));
        }
        let (mut target, mut omissions) = (options.target(&self.file)?, Omissions::new(true));
        let selection = Selection { db: Some(target.selected()), pattern };
        in_scratch(|db| {
            server::download(&mut *target, selection, db, &mut omissions)?;
            work(db, selection)
        })?;
        // Other notes, such as that on function libraries, mean nothing to a search.
        if omissions.skipped_keys() > 0 { report_omissions(&omissions) } else { Ok(()) }
    }
}
