//! `rkv work`.

use std::ffi::OsString;
use std::time::Duration;

use super::lock::{conclude, keys, span};
use crate::cli::Status;
use crate::cli::options::Options;
use crate::cli::output::report;
use crate::error::Result;
use crate::jobs::Ending;
use crate::jobs::work::{Setback, Worker};
use crate::text::quote::printable;

/// Give each item of a queue to a program
///
/// Takes items from the head of the list QUEUE, to which producers RPUSH, and runs CMD for each,
/// without a shell, with the item on stdin. Exit 0 removes the item. After a failure it is retried,
/// and in the end moved to QUEUE:failed. A killed worker's item goes to another, so an item can run
/// more than once. SIGTERM ends the worker once the item in hand is done.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  rkv rpush db.redb jobs a.png b.png\n  rkv work db.redb jobs --drain -- xargs echo resizing"
)]
pub struct Args {
    /// Hand an item to another worker S seconds after its own was last heard from
    #[arg(long, value_name = "S", default_value = "30", value_parser = span, allow_negative_numbers = true)]
    ttl: Duration,
    /// Try a failed item N more times, after 1, 2, 4... seconds
    #[arg(long, value_name = "N", default_value = "2", allow_negative_numbers = true)]
    retries: u32,
    /// End when no item is waiting, running or due for a retry
    #[arg(long)]
    drain: bool,
    /// The database
    file: OsString,
    /// The key of the list
    queue: OsString,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    program: Vec<OsString>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let Self { ttl, retries, drain, file, queue, program } = self;
        let worker = Worker { queue: queue.as_encoded_bytes(), ttl, retries, drain, program: &program };
        let queue = printable(worker.queue);
        let not_started = worker.run(&mut keys(options, &file)?, |setback| {
            report(match setback {
                Setback::Retrying(status, pause) => {
                    format!("an item failed ({status}), and is tried again in {} s", pause.as_secs())
                }
                Setback::GaveUp(status) => {
                    format!("an item failed ({status}), and was moved to {queue}:failed")
                }
                Setback::LeaseLost => "an item's lease was lost, so it will run again".to_owned(),
            });
        })?;
        Ok(not_started.map_or(Status::DONE, |error| conclude(&Ending::NotStarted(error), &program)))
    }
}
