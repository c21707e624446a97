//! A pipe through which rkv reads one of a program's streams without ever waiting.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;

use rustix::event::PollFd;
use rustix::io::{ioctl_fionbio, ioctl_fionread};

use super::Supervisor;
use crate::sys::{poll, process};

const PIECE_BYTES: u64 = 64 << 10;

/// `None` once every writer has closed it.
pub(in crate::jobs) struct Tap(Option<PipeReader>);

impl Tap {
    pub fn new() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&reader, true)?;
        Ok((Self(Some(reader)), writer))
    }

    pub fn interest(&self) -> Option<PollFd<'_>> {
        self.0.as_ref().map(poll::readable)
    }

    /// Appends a piece of what is there.
    pub fn read(&mut self, into: &mut Vec<u8>) {
        self.read_up_to(PIECE_BYTES, into);
    }

    fn read_up_to(&mut self, limit: u64, into: &mut Vec<u8>) {
        self.0.take_if(|pipe| match pipe.take(limit).read_to_end(into) {
            Ok(len) => (len as u64) < limit,
            Err(error) => error.kind() != ErrorKind::WouldBlock,
        });
    }

    /// Makes the program's next write fail, as it would with no reader.
    pub fn close(&mut self) {
        self.0 = None;
    }

    /// Appends what the ended program wrote. A daemon that it left may still hold the pipe, and
    /// must not die of SIGPIPE, so a detached process takes the rest and passes it to stderr or drops it.
    pub fn finish(&mut self, supervisor: &mut Supervisor, into: &mut Vec<u8>, passes_rest_on: bool) {
        let unread = self.0.as_ref().map_or(0, |pipe| ioctl_fionread(pipe).unwrap_or(PIECE_BYTES));
        self.read_up_to(unread + 1, into);
        let Some(pipe) = self.0.take() else { return };
        let keep = [pipe.as_fd(), rustix::stdio::stderr()];
        let reader = process::detach(&keep[..1 + usize::from(passes_rest_on)], || {
            let (mut piece, _) = ([0; process::PIPE_BYTES], ioctl_fionbio(&pipe, false));
            while let Ok(len @ 1..) = (&pipe).read(&mut piece) {
                let _ = io::stderr().write_all(&piece[..len]);
            }
        });
        reader.into_iter().for_each(|pid| supervisor.spare(pid));
    }
}
