//! A socket to a server, with TLS where asked, that gives up on silence.
//!
//! A signal never cuts a read short, since that would lose a popped value to Ctrl-C.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustls::ClientConnection;

use super::address::Endpoint;
use super::{resolve, tls};

/// It never blocks in a read or write, only in `poll`, where the wait can be limited.
struct Socket {
    fd: OwnedFd,
    patience: Duration,
}

impl Socket {
    fn when_ready(
        &self,
        event: PollFlags,
        mut work: impl FnMut() -> rustix::io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match work() {
                Err(rustix::io::Errno::AGAIN) => {}
                done => return Ok(done?),
            }
            let limit = Timespec::try_from(self.patience).ok();
            if rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.fd, event)], limit.as_ref()))? == 0 {
                return Err(silence());
            }
        }
    }
}

impl Read for Socket {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::IN, || rustix::io::read(self.fd.as_fd(), &mut *into))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::OUT, || rustix::io::write(self.fd.as_fd(), bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn silence() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "no answer within the timeout")
}

pub(super) struct Stream {
    socket: Socket,
    tls: Option<Box<ClientConnection>>,
}

impl Stream {
    /// With `tls_names` it uses TLS, and the certificate must be good for one of them.
    pub fn open(endpoint: &Endpoint, tls_names: Option<&[&str]>, patience: Duration) -> io::Result<Self> {
        // Neither looking up a name nor connecting to a Unix socket takes a time limit.
        let ((sender, opened), wanted) = (mpsc::channel(), endpoint.clone());
        std::thread::Builder::new().spawn(move || sender.send(connect(&wanted, patience)))?;
        let fd = opened.recv_timeout(patience).map_err(|_| silence())??;
        rustix::io::ioctl_fionbio(&fd, true)?;
        let tls = tls_names.map(tls::session).transpose()?.map(Box::new);
        Ok(Self { socket: Socket { fd, patience }, tls })
    }

    pub fn set_patience(&mut self, patience: Duration) {
        self.socket.patience = patience;
    }

    /// Between replies a server has nothing to say, unless it is hanging up.
    pub fn has_hung_up(&self) -> bool {
        poll(&mut [PollFd::new(&self.socket.fd, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
    }
}

impl Read for Stream {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => rustls::Stream::new(&mut **tls, &mut self.socket).read(into),
            None => self.socket.read(into),
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => rustls::Stream::new(&mut **tls, &mut self.socket).write(bytes),
            None => self.socket.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.tls.as_mut().map_or(Ok(()), |tls| rustls::Stream::new(&mut **tls, &mut self.socket).flush())
    }
}

fn connect(endpoint: &Endpoint, patience: Duration) -> io::Result<OwnedFd> {
    let addresses = match endpoint {
        Endpoint::Unix(path) => return Ok(UnixStream::connect(path)?.into()),
        Endpoint::Tcp { host, port } => resolve::addresses(host, *port)?,
    };
    let mut failure = io::Error::other("no address was found for the host");
    for address in &addresses {
        match TcpStream::connect_timeout(address, patience / addresses.len() as u32) {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream.into()),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}
