//! `rkv check`.

use std::ffi::OsString;

use crate::cli::options::Options;
use crate::cli::output::print_text;
use crate::cli::status::Status;
use crate::error::{Error, Result};
use crate::store::Findings;
use crate::sys::progress_bar::ProgressBar;
use crate::text::quote::printable;
use crate::types::upkeep::verify_value;

/// Verify the whole file and name what is damaged
///
/// Reads redb's pages, every node's checksum, and rkv's own counts and indexes, beside running
/// writers. Prints one line for each fault and exits 3 if there is any.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv check db.redb")]
pub struct Args {
    /// The database
    file: OsString,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let database = options.file_only(&self.file)?;
        let mut bar = None;
        let on_key =
            move |total| bar.get_or_insert_with(|| ProgressBar::new("checking", Some(total))).advance(1);
        let Findings { sound_keys, losses, faults } = database.check(verify_value, on_key)?;
        let lines = faults.into_iter().chain(losses.iter().map(ToString::to_string));
        let report: String = lines.map(|line| printable(line.as_bytes()) + "\n").collect();
        if report.is_empty() {
            if !options.quiet {
                print_text(&format!("OK: {sound_keys} keys\n"))?;
            }
            return Ok(Status::DONE);
        }
        // The exit status must say "damaged" even if nobody reads the list.
        let _ = options.quiet || print_text(&report).is_ok();
        let file = database.path.display();
        Err(Error::unusable(format_args!(
            "{file} is damaged; {sound_keys} keys are sound, and `rkv export --salvage` saves them"
        )))
    }
}
