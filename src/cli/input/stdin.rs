//! Stdin that tells a person at a terminal when rkv is waiting for it.

use std::io::{self, IsTerminal, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::cli::output::report;

const SILENCE: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

pub struct Stdin {
    /// What is expected, until that has been said or need not be.
    expected: Option<&'static str>,
}

impl Stdin {
    pub fn new(expected: &'static str) -> Self {
        Self { expected: io::stderr().is_terminal().then_some(expected) }
    }
}

impl Read for Stdin {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let stdin = io::stdin();
        if let Some(expected) = self.expected {
            if stdin.is_terminal() {
                report(format_args!("reading {expected} from the terminal; end with Ctrl-D"));
                self.expected = None;
            } else if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&SILENCE)) == Ok(0) {
                report(format_args!("waiting on stdin for {expected}"));
                self.expected = None;
            }
        }
        // Unbuffered, so that what poll sees is all there is.
        Ok(rustix::io::read(&stdin, into)?)
    }
}
