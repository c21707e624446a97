//! `rkv enqueue`.

use std::ffi::OsString;
use std::io::Read;
use std::time::Duration;

use super::arguments::{duration, with_keys};
use crate::cli::input::{Stdin, decoded};
use crate::cli::options::Options;
use crate::cli::output::Printer;
use crate::cli::status::Status;
use crate::error::{Error, Result};
use crate::jobs::queue::Queue;
use crate::reply::Replies;

/// Add items to a queue
///
/// Adds each ITEM, or else each line of stdin that is not empty, for `rkv work` to run. It adds
/// all of them or none, and prints how many. D is a length of time, such as 90, 1.5s, 10m, 2h or 1d.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  rkv enqueue db.redb jobs a.png b.png\n  rkv enqueue db.redb jobs --priority 5 urgent.png"
)]
pub struct Args {
    /// Let no worker take them until D has passed
    #[arg(long, value_name = "D", value_parser = duration, allow_negative_numbers = true)]
    delay: Option<Duration>,
    /// Higher goes first; N may be negative
    #[arg(long, value_name = "N", default_value = "0", allow_negative_numbers = true)]
    priority: i32,
    /// The database
    file: OsString,
    /// The queue's key
    queue: OsString,
    /// The items; put -- before one that starts with a dash
    #[arg(value_name = "ITEM", allow_negative_numbers = true)]
    items: Vec<OsString>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let (format, mut text) = (options.format()?, Vec::new());
        let mut items: Vec<_> = self.items.iter().map(|item| item.as_encoded_bytes()).collect();
        if items.is_empty() {
            decoded(Stdin::new("items, one a line"))
                .read_to_end(&mut text)
                .map_err(|error| Error::usage(format_args!("cannot read stdin: {error}")))?;
            let lines =
                text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
            items.extend(lines.filter(|line| !line.is_empty()));
        }
        with_keys(options, &self.file, |keys| {
            let queue = Queue::open(keys, self.queue.as_encoded_bytes())?;
            queue.enqueue(keys, &items, self.priority, self.delay.unwrap_or_default())
        })?;
        let mut reply = Replies::default();
        reply.count(items.len() as u64)?;
        Printer::for_one_reply(format).print(&reply, !items.is_empty()).map(|()| Status::DONE)
    }
}
