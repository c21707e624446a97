//! One process's wait for some keys.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::PollFd;

use super::bell::{Bell, Topic};
use super::line::{FRONT, Line};
use crate::store::file::byte_lock::{Folder, open_to_read};
use crate::store::file::file_status::FileStatus;
use crate::sys::poll;

/// A waiter wakes this often even if nobody rings.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// The second in line looks this often whether the first has been killed or suspended.
const SLEEP_WHEN_NEXT: Duration = Duration::from_millis(250);
/// A waiter that nobody can ring looks this often: there is no bell, or no file yet.
const SLEEP_WHEN_DEAF: Duration = Duration::from_millis(50);

/// Use it in a loop: [`Self::has_turn`], then look at the keys if so, then [`Self::sleep`]. A write
/// that the look may have missed ends the sleep. It needs no right to write, and makes no file.
pub struct Waiter {
    path: PathBuf,
    db: usize,
    topics: Vec<Topic>,
    folder: Option<Folder>,
    /// Each line, and how many were ahead in it at the last count.
    lines: Vec<(Line, usize)>,
    /// False until the first sleep, so that a call that need not wait pays for none of this.
    has_joined: bool,
    bell: Option<Bell>,
    /// The file on which it listens, and that file's identity.
    listening: Option<(File, (u64, u64))>,
}

impl Waiter {
    /// A waiter that competes with nobody, and wakes on every write to one of `keys`.
    pub fn new(path: &Path, db: usize, keys: &[&[u8]]) -> Self {
        Self {
            path: path.to_owned(),
            db,
            topics: keys.iter().map(|key| Topic::of(key, db as u64)).collect(),
            folder: None,
            lines: Vec::new(),
            has_joined: false,
            bell: None,
            listening: None,
        }
    }

    /// Makes it stand in a line for each of `keys`. Waiters share a line if they give the same
    /// `purpose`, which must mean that when the first cannot be served, none of them can.
    pub fn in_line(mut self, keys: &[&[u8]], purpose: &[u8]) -> Self {
        self.folder = Folder::of(&self.path, self.db);
        if let Some(folder) = &self.folder {
            self.lines = keys.iter().map(|key| (Line::new(folder, key, purpose), 0)).collect();
        }
        self
    }

    /// Takes its places now, where otherwise the first sleep would.
    pub fn join(&mut self) {
        (self.has_joined, self.bell) = (true, Bell::new());
    }

    /// Whether nobody is ahead in at least one of its lines.
    pub fn has_turn(&mut self) -> bool {
        self.bell.iter().for_each(Bell::silence);
        if let Some(folder) = &self.folder {
            for (line, ahead) in &mut self.lines {
                if self.has_joined {
                    line.stand(folder, self.bell.as_ref());
                }
                *ahead = line.ahead(folder);
            }
        }
        if self.fewest_ahead() < FRONT {
            self.listen();
        }
        self.fewest_ahead() == 0
    }

    /// Whether [`Self::has_turn`] found it first in line for the key at this position.
    pub fn has_turn_at(&self, key: usize) -> bool {
        self.lines.get(key).is_none_or(|&(_, ahead)| ahead == 0)
    }

    fn fewest_ahead(&self) -> usize {
        self.lines.iter().map(|&(_, ahead)| ahead).min().unwrap_or(0)
    }

    /// Listens on whichever file has the name now.
    fn listen(&mut self) {
        let Some(bell) = &self.bell else { return };
        // Nobody rings when an empty file becomes a database.
        let identity =
            FileStatus::at(&self.path).ok().filter(|status| status.len > 0).map(|status| status.identity);
        if identity != self.listening.as_ref().map(|&(_, identity)| identity) {
            let listens = |file: &File| self.topics.iter().all(|&topic| bell.listen(file, topic));
            self.listening = identity.and_then(|_| open_to_read(&self.path)).filter(listens).zip(identity);
        }
    }

    /// Returns when it may be worth looking again, after `limit`, on a signal, or when one of
    /// `also` is ready.
    pub fn sleep(&mut self, limit: Duration, also: &[PollFd]) {
        if !self.has_joined {
            // Nobody knew of this waiter during the last look, so it must look again.
            return self.join();
        }
        let longest = match self.fewest_ahead() {
            0 if self.listening.is_none() => SLEEP_WHEN_DEAF,
            _ if self.bell.is_none() => SLEEP_WHEN_DEAF,
            1 => SLEEP_WHEN_NEXT,
            _ => LONGEST_SLEEP,
        };
        let mut wanted: Vec<_> = also.iter().cloned().chain(self.bell.iter().map(poll::readable)).collect();
        poll::wait(&mut wanted, limit.min(longest));
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Some(folder) = &self.folder {
            self.lines.iter_mut().for_each(|(line, _)| line.leave(folder));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::store::file::waiters::wake_key;

    fn join(path: &Path, has_bell: bool) -> Waiter {
        let mut waiter = Waiter::new(path, 0, &[b"k"]).in_line(&[b"k"], b"pop");
        waiter.join();
        waiter.bell.take_if(|_| !has_bell);
        waiter.has_turn();
        waiter
    }

    #[test]
    fn turns_come_in_order_of_arrival_with_and_without_bells() {
        let folder = tempfile::tempdir().unwrap();
        for has_bell in [true, false] {
            let mut waiters: Vec<_> = (0..20).map(|_| join(&folder.path().join("db"), has_bell)).collect();
            waiters.remove(7);
            for _ in 0..30 {
                let turns: Vec<_> = waiters.iter_mut().map(Waiter::has_turn).collect();
                assert!(turns[0] && !turns[1..].contains(&true), "{turns:?}");
                waiters.remove(0);
                waiters.push(join(&folder.path().join("db"), has_bell));
            }
        }
    }

    #[test]
    fn without_a_bell_it_looks_again_soon() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1).unwrap();
        let (mut waiter, start) = (join(file.path(), false), Instant::now());
        (0..10).for_each(|_| waiter.sleep(Duration::MAX, &[]));
        assert!((SLEEP_WHEN_DEAF * 10..LONGEST_SLEEP * 9).contains(&start.elapsed()));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_write_rings_only_the_front_of_its_own_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1).unwrap();
        let waiters: Vec<_> = (0..4).map(|_| join(file.path(), true)).collect();
        let rung = || {
            let is_rung = |waiter: &Waiter| poll::is_ready(poll::readable(waiter.bell.as_ref().unwrap()));
            waiters.iter().map(is_rung).collect::<Vec<_>>()
        };
        wake_key(file.path(), 0, b"other");
        wake_key(file.path(), 1, b"k");
        assert_eq!(rung(), [false; 4]);
        wake_key(file.path(), 0, b"k");
        assert_eq!(rung(), [true, true, false, false]);
    }
}
