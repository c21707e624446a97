//! What rkv and a guard say to each other. Each learns of the other's death when the channel closes.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::sys::poll;

/// Every message is padded to this length, and is written in one piece.
const MESSAGE_BYTES: usize = 64;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Order {
    /// Send this signal to the program alone, and let it go on.
    Pass(i32),
    /// Stop the run with this signal.
    Stop(i32),
    /// The terminal has sent the whole job a signal. A program such as an editor may carry on, so
    /// stop the rest of the run only once it has ended.
    StopAfterProgram,
    /// As `Stop`, for a signal that the terminal has sent already.
    StopWithoutSignal,
    /// The lease now lasts until this long after the run's start.
    Renewed(Duration),
    LeaseLost,
    /// The program ended by itself, so let what it left behind live.
    Leave,
}

/// Why a guard stopped a run without being told to.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Cause {
    Timeout,
    LeaseLost,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Report {
    /// With this error number.
    NotStarted(i32),
    /// The program has ended with this raw status, and others that it started have not. A signal
    /// to the whole job may have ended it, which only rkv knows, so the guard awaits an order.
    Lingering(i32),
    /// The program has ended with this raw status, and nothing is left.
    Over(i32, Option<Cause>),
}

pub(super) struct Channel(UnixStream);

pub(super) struct Closed;

impl Channel {
    pub fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(one, other)| (Self(one), Self(other)))
    }

    /// A failure means that the other side has gone, which `receive` reports.
    pub fn send(&self, message: impl Serialize) {
        let mut bytes = [0; MESSAGE_BYTES];
        if rmp_serde::encode::write(&mut &mut bytes[..], &message).is_ok() {
            let _ = (&self.0).write_all(&bytes);
        }
    }

    /// Does not wait.
    pub fn receive<T: DeserializeOwned>(&self) -> Result<Option<T>, Closed> {
        if !poll::is_ready(poll::readable(self)) {
            return Ok(None);
        }
        let mut bytes = [0; MESSAGE_BYTES];
        (&self.0).read_exact(&mut bytes).or(Err(Closed))?;
        rmp_serde::from_slice(&bytes).map(Some).or(Err(Closed))
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
