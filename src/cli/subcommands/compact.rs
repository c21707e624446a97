//! `rkv compact`.

use std::ffi::OsString;

use crate::cli::options::Options;
use crate::cli::output::Printer;
use crate::cli::status::Status;
use crate::error::Result;
use crate::reply::Replies;
use crate::sys::progress_bar::ProgressBar;
use crate::types::upkeep::SWEEPER;

/// Sweep expired data and shrink the file
///
/// Rewrites every live key into full pages and gives the free space back, then prints the file's
/// size before and after. No deleted value stays readable in the file. Other commands wait meanwhile,
/// and it needs room for a second copy of the data.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv compact db.redb")]
pub struct Args {
    /// The database
    file: OsString,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let (format, database) = (options.format()?, options.file_only(&self.file)?);
        let size = || database.path.metadata().map_or(0, |file| file.len());
        let before = size();
        let mut bar = ProgressBar::new("entries copied", None);
        database.compact(SWEEPER, move || bar.advance(1))?;
        let mut out = Replies::default();
        out.map(2)?;
        for (name, bytes) in [("bytes_before", before), ("bytes_after", size())] {
            out.bulk(name)?;
            out.count(bytes)?;
        }
        Printer::for_one_reply(format).print(&out, true)?;
        Ok(Status::DONE)
    }
}
