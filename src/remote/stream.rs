//! A socket to a server, with TLS where asked, that gives up on silence.
//!
//! The redis crate's own connection discards the reply that it is waiting for when a signal
//! interrupts the read, which would lose a popped value to Ctrl-C.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use redis::ConnectionAddr;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustls::{ClientConfig, ClientConnection, RootCertStore};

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
    pub fn open(endpoint: &ConnectionAddr, patience: Duration) -> io::Result<Self> {
        // Neither looking up a name nor connecting to a Unix socket takes a time limit.
        let ((sender, opened), wanted) = (mpsc::channel(), endpoint.clone());
        std::thread::Builder::new().spawn(move || sender.send(connect(&wanted, patience)))?;
        let fd = opened.recv_timeout(patience).map_err(|_| silence())??;
        rustix::io::ioctl_fionbio(&fd, true)?;
        let tls = match endpoint {
            ConnectionAddr::TcpTls { host, .. } => {
                let name = host.clone().try_into().map_err(io::Error::other)?;
                Some(Box::new(ClientConnection::new(tls_config()?, name).map_err(io::Error::other)?))
            }
            _ => None,
        };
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

fn connect(endpoint: &ConnectionAddr, patience: Duration) -> io::Result<OwnedFd> {
    let addresses: Vec<_> = match endpoint {
        ConnectionAddr::Unix(path) => return Ok(UnixStream::connect(path)?.into()),
        ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
            (host.as_str(), *port).to_socket_addrs()?.collect()
        }
        _ => Vec::new(),
    };
    let mut failure = io::Error::other("the host has no address");
    for address in &addresses {
        match TcpStream::connect_timeout(address, patience / addresses.len() as u32) {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream.into()),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// Trusts the system's roots, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and links statically")]
fn tls_config() -> io::Result<Arc<ClientConfig>> {
    static CONFIG: OnceLock<Result<Arc<ClientConfig>, String>> = OnceLock::new();
    let load = || {
        let (found, mut roots) = (rustls_native_certs::load_native_certs(), RootCertStore::empty());
        roots.add_parsable_certificates(found.certs);
        if roots.is_empty() {
            let why = found.errors.first().map_or(String::new(), |error| format!(" ({error})"));
            return Err(format!(
                "no trusted certificates were found{why}; name a file of them in SSL_CERT_FILE"
            ));
        }
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
        Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
    };
    CONFIG.get_or_init(load).clone().map_err(io::Error::other)
}
