//! A real Redis or Valkey of the test's own, on a Unix socket. `.ci/install-peers` installs them.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// A program from one of the folders that `.ci/install-peers` fills, such as `redis` or `valkey`.
pub fn peer_program(peer: &str, program: &str) -> PathBuf {
    let default = || PathBuf::from(std::env::var_os("HOME").unwrap_or_default()).join(".cache/rkv/peers");
    let path = std::env::var_os("RKV_PEERS")
        .map_or_else(default, PathBuf::from)
        .join(peer)
        .join("bin")
        .join(program);
    assert!(path.exists(), "{} is missing: run .ci/install-peers", path.display());
    path
}

/// Stopped when dropped.
pub struct Server {
    pub child: Child,
    pub folder: TempDir,
}

impl Server {
    pub fn redis() -> Self {
        Self::start("redis", TempDir::new().unwrap(), &[])
    }

    /// `settings` come last, so they override these. With a port, it listens on loopback only.
    pub fn start(peer: &str, folder: TempDir, settings: &[&str]) -> Self {
        let program = if peer == "valkey" { "valkey-server" } else { "redis-server" };
        let child = Command::new(peer_program(peer, program))
            .args(["--port", "0", "--bind", "127.0.0.1", "--save", "", "--unixsocket", "socket"])
            .args(settings)
            .current_dir(folder.path())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let mut server = Self { child, folder };
        let deadline = Instant::now() + Duration::from_secs(30);
        while UnixStream::connect(server.socket()).is_err() {
            assert!(
                Instant::now() < deadline && server.child.try_wait().unwrap().is_none(),
                "{peer} did not start"
            );
            std::thread::sleep(Duration::from_millis(5));
        }
        server
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
