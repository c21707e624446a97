//! Tells a SIGTERM for the worker alone from one for its whole job.
//!
//! The first lets the runs in hand finish. The second, as `timeout` and systemd send it, has
//! reached their programs too, and a trap may make one exit with 0 halfway through. No system
//! call tells the two apart, so a process that does nothing stands in the job, and dies of the second.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::Pid;

use crate::sys::{poll, process, signal_inbox};

/// A witness that takes longer than this to answer counts as dead, which at worst repeats a run.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Witness {
    pub pid: Pid,
    line: UnixStream,
}

impl Witness {
    pub fn start() -> io::Result<Self> {
        let (line, echo) = UnixStream::pair()?;
        let pid = process::fork(|| {
            process::set_name("witness");
            process::keep_only(&[echo.as_fd()]);
            signal_inbox::admit_only(libc::SIGTERM);
            let _ = io::copy(&mut &echo, &mut &echo);
        })?;
        Ok(Self { pid, line })
    }

    /// A process that has been sent a fatal signal never runs again, so an answer is proof.
    pub fn is_alive(&self) -> bool {
        (&self.line).write_all(&[0]).is_ok()
            && poll::wait(&mut [poll::readable(&self.line)], PATIENCE)
            && (&self.line).read_exact(&mut [0]).is_ok()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // One that has died may have been waited for, and its pid given to another.
        if self.is_alive() {
            process::send(self.pid, libc::SIGKILL);
            process::reap(self.pid);
        }
    }
}
