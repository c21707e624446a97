//! `rkv backup`.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::cli::Status;
use crate::cli::options::Options;
use crate::error::Result;
use crate::store::Overwrite;

/// Make a consistent copy of the file
///
/// Copies one snapshot while writers go on, verifying it as it goes. DEST gets mode 0600, and is
/// either complete or absent.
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
        options.file_only(&self.file)?.back_up(&self.destination, overwrite)?;
        Ok(Status::DONE)
    }
}
