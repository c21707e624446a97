//! How one process wakes another.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{SocketAddr, UnixDatagram};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::store::file::byte_lock::{LISTENERS, find, find_all, share};

/// A listener's byte is a topic of 32 bits followed by a bell's number.
const NUMBER_BITS: u32 = 27;
/// With more topics than this, it is quicker to go through the listeners.
const FEW_TOPICS: usize = 256;

/// The hash of something to listen for. Two that collide cost only a needless look.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Topic(u32);

impl Topic {
    #[inline]
    pub fn of(name: &[u8], seed: u64) -> Self {
        Self(xxh3_64_with_seed(name, seed) as u32)
    }

    fn bytes(self) -> Range<u64> {
        let start = LISTENERS.start + (u64::from(self.0) << NUMBER_BITS);
        start..start + (1 << NUMBER_BITS)
    }
}

pub(super) struct Bell {
    socket: UnixDatagram,
    number: u64,
}

impl Bell {
    /// `None` where the system has no sockets without a file, or none to spare.
    pub fn new() -> Option<Self> {
        // Another process may have the number.
        std::iter::repeat_with(|| fastrand::u64(..1 << NUMBER_BITS)).take(4).find_map(|number| {
            let socket = UnixDatagram::bind_addr(&address(number).ok()?).ok()?;
            socket.set_nonblocking(true).ok().map(|()| Self { socket, number })
        })
    }

    /// Listens until `file` is closed, and says whether that worked.
    pub fn listen(&self, file: &File, topic: Topic) -> bool {
        let byte = topic.bytes().start + self.number;
        share(file, &(byte..byte + 1))
    }

    /// Forgets the rings so far.
    pub fn silence(&self) {
        while self.socket.recv(&mut [0]).is_ok() {}
    }
}

impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// Rings the bells that listen on `file` for one of `topics`, or for anything if that is `None`.
pub(super) fn ring(file: &File, topics: Option<&[Topic]>) {
    let ring_each = |lock: Range<u64>| _ = ring_number(lock.start % (1 << NUMBER_BITS));
    match topics {
        Some([topic]) => find_all(file, topic.bytes()).for_each(ring_each),
        _ if find(file, &LISTENERS).is_none() => {}
        None => find_all(file, LISTENERS).for_each(ring_each),
        Some(topics) => {
            let topics: foldhash::HashSet<Topic> = topics.iter().copied().collect();
            if topics.len() <= FEW_TOPICS {
                return topics.iter().flat_map(|topic| find_all(file, topic.bytes())).for_each(ring_each);
            }
            let topic_of = |lock: &Range<u64>| Topic(((lock.start - LISTENERS.start) >> NUMBER_BITS) as u32);
            find_all(file, LISTENERS).filter(|lock| topics.contains(&topic_of(lock))).for_each(ring_each);
        }
    }
}

fn ring_number(number: u64) -> io::Result<usize> {
    // Unread rings count against the socket that sent them, so each gets its own.
    let (address, socket) = (address(number)?, UnixDatagram::unbound()?);
    socket.set_nonblocking(true)?;
    socket.send_to_addr(&[0], &address)
}

#[cfg(target_os = "linux")]
fn address(number: u64) -> io::Result<SocketAddr> {
    use std::os::linux::net::SocketAddrExt;
    SocketAddr::from_abstract_name(format!("rkv-waiter-{number}"))
}

#[cfg(not(target_os = "linux"))]
fn address(_: u64) -> io::Result<SocketAddr> {
    Err(io::ErrorKind::Unsupported.into())
}
