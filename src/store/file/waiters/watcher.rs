//! Sleeps until a file changes or appears, without holding it open.

use std::path::{Path, PathBuf};
use std::time::Duration;

/// Where the system sends no events, this is how often a waiter looks.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Watcher {
    path: PathBuf,
    events: Option<events::Events>,
}

impl Watcher {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), events: events::Events::new() }
    }

    /// Call before looking at the file: a change from now on ends the next [`Self::wait`].
    pub fn arm(&mut self) {
        // This also fails when the user's watches have run out.
        self.events.take_if(|events| !events.arm(&self.path));
    }

    /// Returns when the file may have changed, after `limit`, or on a signal.
    pub fn wait(&self, limit: Duration) {
        match &self.events {
            Some(events) => events.wait(limit),
            None => std::thread::sleep(limit.min(POLL_INTERVAL)),
        }
    }
}

impl Drop for Watcher {
    /// The kernel takes milliseconds to close an inotify queue, which a reply should not wait for.
    fn drop(&mut self) {
        let events = self.events.take();
        let _ = std::thread::Builder::new().spawn(move || drop(events));
    }
}

#[cfg(target_os = "linux")]
mod events {
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    use crate::store::open::folder_of;

    /// Events miss some changes, such as a symbolic link that is pointed elsewhere.
    const LONGEST_SLEEP: Duration = Duration::from_secs(1);

    pub struct Events {
        queue: OwnedFd,
        folder_watch: Option<i32>,
    }

    impl Events {
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folder_watch: None })
        }

        pub fn arm(&mut self, path: &Path) -> bool {
            let changes = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::MOVE_SELF;
            let watch_file = || inotify::add_watch(&self.queue, path, changes).is_ok();
            let has_file = watch_file();
            if has_file && let Some(watch) = self.folder_watch.take() {
                let _ = inotify::remove_watch(&self.queue, watch);
            }
            while rustix::io::read(&self.queue, &mut [0; 4096]).is_ok() {}
            if !has_file {
                let arrivals = WatchFlags::CREATE | WatchFlags::MOVED_TO;
                self.folder_watch = inotify::add_watch(&self.queue, folder_of(path), arrivals).ok();
            }
            // The file may have come, or been replaced, since the first try.
            watch_file() || self.folder_watch.is_some()
        }

        pub fn wait(&self, limit: Duration) {
            let limit = Timespec::try_from(limit.min(LONGEST_SLEEP)).ok();
            let _ = poll(&mut [PollFd::new(&self.queue, PollFlags::IN)], limit.as_ref());
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod events {
    pub enum Events {}

    impl Events {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn arm(&mut self, _: &std::path::Path) -> bool {
            match *self {}
        }

        pub fn wait(&self, _: std::time::Duration) {
            match *self {}
        }
    }
}
