//! `rkv queue`.

use std::ffi::OsString;
use std::time::{Duration, UNIX_EPOCH};

use super::arguments::with_keys;
use crate::cli::options::Options;
use crate::cli::output::Printer;
use crate::cli::status::Status;
use crate::error::Result;
use crate::jobs::Keys;
use crate::jobs::queue::{Counts, Failure, FailureStatus, Queue};
use crate::reply::{Replies, Shape};

/// The last second that a date of four digits can show.
const LAST_SECOND: i64 = 253_402_300_799;

/// Show how far a queue has got, or deal with its failed items
///
/// Prints how many items are waiting, delayed, running, done and failed. Delayed items were
/// enqueued with --delay, or are pausing before a retry. Failed ones have used up their retries.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv enqueue db.redb jobs a.png b.png\n  rkv queue db.redb jobs")]
pub struct Args {
    /// List the failed items, each with its attempts, status, time and the end of its stderr
    #[arg(long, group = "action")]
    failed: bool,
    /// Put the failed items back, and print how many
    #[arg(long, group = "action")]
    retry: bool,
    /// Return when no item is waiting, delayed or running
    #[arg(long, group = "action")]
    wait: bool,
    /// The database
    file: OsString,
    /// The queue's key
    queue: OsString,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let (format, mut out) = (options.format()?, Replies::default());
        with_keys(options, &self.file, |keys| {
            let queue = Queue::open(keys, self.queue.as_encoded_bytes())?;
            match self {
                Self { failed: true, .. } => list_failed(&queue, keys, &mut out),
                Self { retry: true, .. } => out.count(queue.retry_failed(keys)?),
                Self { wait: true, .. } => queue.wait_until_drained(keys),
                _ => show_counts(queue.counts(keys)?, &mut out),
            }
        })?;
        Printer::for_one_reply(format).print(&out, self.retry).map(|()| Status::DONE)
    }
}

fn show_counts(Counts { waiting, delayed, running, done, failed }: Counts, out: &mut Replies) -> Result {
    let counts = [
        ("waiting", waiting),
        ("delayed", delayed),
        ("running", running),
        ("done", done),
        ("failed", failed),
    ];
    out.columns("state items")?;
    out.map(counts.len() as u64)?;
    counts.into_iter().try_for_each(|(state, count)| out.bulk(state).and_then(|()| out.count(count)))
}

fn list_failed(queue: &Queue, keys: &mut Keys, out: &mut Replies) -> Result {
    out.columns("item attempts status time stderr")?;
    let (list, mut len) = (out.open(Shape::Array)?, 0);
    queue.each_failed(keys, |item, failure| {
        len += 1;
        out.map(5)?;
        out.bulk("item").and_then(|()| out.bulk(item))?;
        let Some(Failure { attempts, status, time, stderr }) = failure else {
            let mut unknown = ["attempts", "status", "time", "stderr"].into_iter();
            return unknown.try_for_each(|name| out.bulk(name).and_then(|()| out.nil()));
        };
        out.bulk("attempts").and_then(|()| out.int(*attempts))?;
        out.bulk("status").and_then(|()| match status {
            FailureStatus::Exit(number) => out.int(*number),
            word => out.bulk(word.to_string()),
        })?;
        let time = UNIX_EPOCH + Duration::from_secs((time / 1000).clamp(0, LAST_SECOND) as u64);
        out.bulk("time").and_then(|()| out.bulk(humantime::format_rfc3339_seconds(time).to_string()))?;
        out.bulk("stderr").and_then(|()| out.bulk(stderr.trim_ascii_end()))
    })?;
    out.close(list, len)
}
