//! Keeps a program's stdout, and prints it as it comes. A slow reader holds up neither the program
//! nor those who wait for its output.

use std::io::{self, PipeWriter};

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::stdio::stdout;

use crate::jobs::run::{Plumbing, Supervisor, Tap};
use crate::limits::VALUE_BYTES;
use crate::sys::poll;
use crate::sys::process::PIPE_BYTES;

/// The most writes in a row, so that signals and renewals get their turn.
const WRITES_AT_ONCE: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Printing {
    AsItComes,
    /// Old output may be printed in its place. Output too long to store is printed after all.
    HeldBack,
    Never,
}

pub(super) struct Capture {
    tap: Tap,
    bytes: Vec<u8>,
    /// How many of `bytes` are out.
    printed: usize,
    printing: Printing,
    /// False once it is too long to store. From then on only what is yet to be printed is kept.
    is_whole: bool,
    is_reader_gone: bool,
}

impl Capture {
    pub fn new(printing: Printing) -> io::Result<(Self, PipeWriter)> {
        let (tap, writer) = Tap::new()?;
        Ok((
            Self { tap, bytes: Vec::new(), printed: 0, printing, is_whole: true, is_reader_gone: false },
            writer,
        ))
    }

    /// Call once the program has ended.
    pub fn finish(&mut self, supervisor: &mut Supervisor) {
        self.tap.finish(supervisor, &mut self.bytes, false);
        self.is_whole &= self.bytes.len() <= VALUE_BYTES;
        self.print_some();
    }

    pub fn whole(&self) -> Option<&[u8]> {
        self.is_whole.then_some(&self.bytes)
    }

    pub fn is_held_back(&self) -> bool {
        self.printing == Printing::HeldBack
    }

    pub fn into_unprinted(mut self) -> Vec<u8> {
        self.bytes.drain(..if self.printing == Printing::Never { self.bytes.len() } else { self.printed });
        self.bytes
    }

    fn has_unprinted(&self) -> bool {
        self.printing == Printing::AsItComes && self.printed < self.bytes.len()
    }

    fn has_room(&self) -> bool {
        self.is_whole || self.bytes.is_empty()
    }

    fn print_some(&mut self) {
        for _ in 0..WRITES_AT_ONCE {
            if !self.has_unprinted() || !poll::is_ready(writable()) {
                return;
            }
            // A pipe that is ready takes this much without waiting.
            let piece = &self.bytes[self.printed..self.bytes.len().min(self.printed + PIPE_BYTES)];
            match rustix::io::write(stdout(), piece) {
                Ok(len) => self.printed += len,
                Err(Errno::INTR | Errno::AGAIN) => return,
                Err(Errno::PIPE) => (self.printing, self.is_reader_gone) = (Printing::Never, true),
                // The caller meets the error again when it prints the rest, and reports it.
                Err(_) => self.printing = Printing::HeldBack,
            }
        }
    }
}

fn writable() -> PollFd<'static> {
    PollFd::from_borrowed_fd(stdout(), PollFlags::OUT)
}

impl Plumbing for Capture {
    fn interests(&self) -> Vec<PollFd<'_>> {
        let input = self.tap.interest().filter(|_| self.has_room());
        input.into_iter().chain(self.has_unprinted().then(writable)).collect()
    }

    fn pump(&mut self) {
        if self.has_room() {
            self.tap.read(&mut self.bytes);
        }
        if self.is_whole && self.bytes.len() > VALUE_BYTES {
            self.is_whole = false;
            if self.is_held_back() {
                self.printing = Printing::AsItComes;
            }
        }
        self.print_some();
        if !self.is_whole && !self.has_unprinted() {
            // Output that can be neither stored nor printed is of no use.
            if self.is_held_back() || self.is_reader_gone {
                self.tap.close();
            }
            if !self.is_held_back() {
                (self.bytes, self.printed) = (Vec::new(), 0);
            }
        }
    }
}
