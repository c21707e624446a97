//! `rkv backup`.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::cli::options::Options;
use crate::cli::status::Status;
use crate::error::{Error, Result};
use crate::store::{Backup, Overwrite};
use crate::sys::progress_bar::ProgressBar;
use crate::types::upkeep::SWEEPER;

/// Make a consistent copy of the file
///
/// Copies one snapshot while writers go on, verifying it as it goes. DEST is either complete or
/// as it was. A new one gets mode 0600, and one that is replaced keeps its owner and mode.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv backup db.redb monday.redb")]
pub struct Args {
    /// Replace DEST if it exists
    #[arg(long)]
    force: bool,
    /// The database
    file: OsString,
    /// Where the copy goes
    #[arg(value_name = "DEST")]
    destination: PathBuf,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let overwrite = if self.force { Overwrite::Allow } else { Overwrite::Refuse };
        let (database, mut bar) = (options.file_only(&self.file)?, ProgressBar::new("entries copied", None));
        match database.back_up(&self.destination, overwrite, SWEEPER, || bar.advance(1))? {
            Backup::Made => Ok(Status::DONE),
            Backup::Refused => Err(Error::usage(format_args!(
                "{} exists; give --force to replace it",
                self.destination.display()
            ))),
        }
    }
}
