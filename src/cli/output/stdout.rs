//! Buffered stdout whose errors are rkv's.

use std::io;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::error::{Error, Result};

const BUFFER_BYTES: usize = 64 << 10;

/// Unlike std's, it does not look for line ends. Nothing is written on drop: call `flush`.
#[derive(Default)]
pub struct Stdout {
    buffer: Vec<u8>,
}

impl Stdout {
    #[inline]
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) -> Result {
        let bytes = bytes.as_ref();
        if self.buffer.len() + bytes.len() > BUFFER_BYTES {
            self.flush()?;
            if bytes.len() > BUFFER_BYTES {
                return write_all(bytes);
            }
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    pub fn flush(&mut self) -> Result {
        let written = write_all(&self.buffer);
        self.buffer.clear();
        written
    }

    pub fn own_error(error: impl Into<io::Error>) -> Error {
        error.into().downcast().unwrap_or_else(Error::unusable)
    }
}

fn write_all(mut bytes: &[u8]) -> Result {
    let stdout = rustix::stdio::stdout();
    while !bytes.is_empty() {
        match rustix::io::write(stdout, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            // Some parents, Node.js among them, hand down a non-blocking pipe.
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&stdout, PollFlags::OUT)], None),
            Err(Errno::PIPE) => return Err(Error::PipeClosed),
            Err(error) => return Err(Error::unusable(format_args!("cannot write to stdout: {error}"))),
        }
    }
    Ok(())
}

/// For libraries that write. [`Stdout::own_error`] gets rkv's error back out of theirs.
impl io::Write for Stdout {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    /// Libraries flush when they finish, which is more often than is needed.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn print_text(text: &str) -> Result {
    write_all(text.as_bytes())
}
