//! Which refusals are worth another try, and for how long.

use std::time::{Duration, Instant};

use super::resp::Value;
use crate::sys::signals;

/// How long to leave a server that is loading, busy or moving keys before asking again.
const PAUSE: Duration = Duration::from_millis(50);
/// A redirect or two is no trouble, so this many retries follow at once.
const EAGER_RETRIES: u32 = 2;

/// A spell of trying again, which `--timeout` limits.
pub(super) struct Retries {
    start: Instant,
    count: u32,
}

impl Retries {
    pub fn new() -> Self {
        Self { start: Instant::now(), count: 0 }
    }

    /// Waits until the next try is due. False if time is up or a signal has come.
    pub fn wait(&mut self, patience: Duration) -> bool {
        self.count += 1;
        if self.count > EAGER_RETRIES {
            std::thread::sleep(PAUSE);
        }
        signals::check().is_ok() && (self.count <= EAGER_RETRIES || self.start.elapsed() < patience)
    }
}

/// Whether the server did not run the command but may well do so in a moment.
pub(super) fn is_passing(reply: &Value) -> bool {
    match reply.error_code() {
        "LOADING" | "BUSY" | "TRYAGAIN" | "CLUSTERDOWN" | "MASTERDOWN" => true,
        // A master that becomes a replica ends its clients' waits.
        "UNBLOCKED" => reply.error().is_some_and(|error| error.contains("instance state changed")),
        _ => false,
    }
}

/// Whether the errand did not run, for a reason that `exchange` deals with.
pub(super) fn is_turned_away(reply: &Value) -> bool {
    is_passing(reply) || matches!(reply.error_code(), "MOVED" | "ASK")
}
