//! `rkv work`.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr};
use std::time::Duration;

use super::arguments::{ProgramArgs, duration_above_zero, with_keys};
use super::exit_status::conclude;
use crate::cli::options::Options;
use crate::cli::output::report;
use crate::cli::status::Status;
use crate::error::Result;
use crate::jobs::Ending;
use crate::jobs::queue::{FailureStatus, Queue};
use crate::jobs::work::{Event, Outcome, Worker};
use crate::sys::progress_bar::ProgressBar;
use crate::text::quote::{printable, quoted};

/// How much of an item a message shows.
const ITEM_BYTES: usize = 200;

/// Run a program on each item of a queue
///
/// Takes the items that `rkv enqueue` or RPUSH adds to QUEUE, and runs CMD for each, without a
/// shell. CMD gets the item on stdin, in RKV_ITEM, and in place of any argument that is exactly {}.
/// Exit 0 removes the item. After a failure it is retried, and in the end moved to QUEUE:failed. A
/// killed worker's item goes to another, so an item can run more than once. SIGTERM ends the worker
/// once the items in hand are done. D is a length of time, such as 90, 1.5s, 10m, 2h or 1d.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  rkv enqueue db.redb jobs a.png b.png\n  rkv work db.redb jobs -j 4 --drain -- echo resizing {}"
)]
pub struct Args {
    /// Run up to N items at once
    #[arg(short = 'j', long, value_name = "N", default_value = "1", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=10_000))]
    jobs: u16,
    /// Stop a run after D, and count it as a failure
    #[arg(long, value_name = "D", value_parser = duration_above_zero, allow_negative_numbers = true)]
    job_timeout: Option<Duration>,
    /// Try a failed item N more times, after 1, 2, 4... seconds
    #[arg(long, value_name = "N", default_value = "2", allow_negative_numbers = true)]
    retries: u32,
    /// End when no item is left to run, with 1 if any failed for good meanwhile
    #[arg(long)]
    drain: bool,
    /// On a server, hand an item to another worker D after this one was last heard from
    #[arg(long, value_name = "D", default_value = "30", value_parser = duration_above_zero, allow_negative_numbers = true)]
    ttl: Duration,
    /// The database
    file: OsString,
    /// The queue's key
    queue: OsString,
    #[command(flatten)]
    program: ProgramArgs,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let name = self.queue.as_encoded_bytes();
        let mut screen = Screen {
            queue: name,
            bar: ProgressBar::new("working", None),
            ended_before: None,
            is_mid_line: false,
        };
        let outcome = with_keys(options, &self.file, |keys| {
            let worker = Worker {
                queue: Queue::open(keys, name)?,
                program: self.program.program(),
                ttl: self.ttl,
                retries: self.retries,
                slots: self.jobs.into(),
                timeout: self.job_timeout,
                drain: self.drain,
                reports_progress: self.drain && !options.quiet && stderr().is_terminal(),
            };
            worker.run(keys, &mut |event| screen.show(event))
        });
        screen.bar.hide();
        Ok(match outcome? {
            Outcome::Ended { failed: failed @ 1.. } if self.drain => {
                let items = if failed == 1 { "item" } else { "items" };
                screen.say(format_args!(
                    "{failed} {items} failed; see `rkv queue FILE {} --failed`",
                    printable(name)
                ));
                Status::NO
            }
            Outcome::Ended { .. } => Status::DONE,
            Outcome::NotStarted(error) => conclude(&Ending::NotStarted(error), &self.program.words),
        })
    }
}

/// The worker's stderr, which its programs, its messages and its progress bar share.
struct Screen<'a> {
    queue: &'a [u8],
    bar: ProgressBar,
    /// How many items were done or had failed when the worker started.
    ended_before: Option<u64>,
    /// Whether a program has left a line unfinished. The bar would erase it.
    is_mid_line: bool,
}

impl Screen<'_> {
    fn show(&mut self, event: Event) {
        match event {
            Event::Stderr(bytes) => self.write(bytes),
            Event::Failed { item, status, pause } => self.say(failure(self.queue, item, status, pause)),
            Event::LeaseLost { item } => {
                self.say(format_args!("the lease on {} was lost, so it will run again", shown(item)));
            }
            Event::FewerSlots(slots) => {
                self.say(format_args!("the limit on processes or open files allows only {slots} at once"));
            }
            Event::Progress(counts) => {
                let ended = counts.done + counts.failed;
                let ended = ended.saturating_sub(*self.ended_before.get_or_insert(ended));
                if !self.is_mid_line {
                    self.bar.set(ended, ended + counts.left());
                }
            }
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        self.is_mid_line = !bytes.ends_with(b"\n");
        if self.is_mid_line {
            self.bar.hide();
        }
        self.bar.suspend(|| _ = stderr().write_all(bytes));
    }

    fn say(&mut self, message: impl Display) {
        if self.is_mid_line {
            self.write(b"\n");
        }
        self.bar.suspend(|| report(message));
    }
}

fn failure(queue: &[u8], item: &[u8], status: FailureStatus, pause: Option<Duration>) -> String {
    let what = match status {
        FailureStatus::Exit(status) => format!("failed with status {status}"),
        FailureStatus::Timeout => "timed out".to_owned(),
        FailureStatus::Killed => "was running when its worker was killed".to_owned(),
    };
    let next = match pause {
        Some(pause) => format!("is tried again in {} s", pause.as_secs()),
        None => format!("was moved to {}:failed", printable(queue)),
    };
    format!("{} {what}, and {next}", shown(item))
}

fn shown(item: &[u8]) -> String {
    let more = if item.len() > ITEM_BYTES { "..." } else { "" };
    format!("the item {}{more}", quoted(&item[..item.len().min(ITEM_BYTES)]))
}
