//! Sleeping until a descriptor is ready.

use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Some systems refuse a timeout that does not fit 32 bits of milliseconds.
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

pub fn readable(source: &impl AsFd) -> PollFd<'_> {
    PollFd::new(source, PollFlags::IN)
}

/// Says whether one of `wanted` became ready. It gives up after `limit`, a day, or a signal.
pub fn wait(wanted: &mut [PollFd], limit: Duration) -> bool {
    matches!(poll(wanted, Timespec::try_from(limit.min(LONGEST_WAIT)).ok().as_ref()), Ok(1..))
}

pub fn is_ready(wanted: PollFd) -> bool {
    wait(&mut [wanted], Duration::ZERO)
}
