//! Real Redis and Valkey servers of the test's own, on a Unix socket or loopback.
//! `.ci/install-peers` installs them.

use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// The password of [`Server::with_tls`].
pub const PASSWORD: &str = "s3cret-word";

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

/// Polls until `is_done`, and fails the test if that takes a minute.
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn make_certificate(folder: &Path, options: &str) {
    let made = Command::new("openssl")
        .args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(' '))
        .args(options.split_whitespace())
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
}

/// Writes `ca.pem` and its key.
pub fn make_authority(folder: &Path) {
    make_certificate(folder, "-subj /CN=authority -keyout ca.key -out ca.pem");
}

/// Writes `server.pem` and its key, for a name such as `DNS:localhost`.
pub fn certify(folder: &Path, authority: &Path, name: &str) {
    let authority = authority.display();
    let options = format!(
        "-subj /CN=server -keyout server.key -out server.pem -CA {authority}/ca.pem -CAkey {authority}/ca.key \
         -addext subjectAltName={name} -addext basicConstraints=CA:FALSE"
    );
    make_certificate(folder, &options);
}

/// Stopped when dropped.
pub struct Server {
    pub child: Child,
    pub folder: TempDir,
    /// Its ports on loopback: the one for clients, then a cluster node's bus.
    pub ports: Vec<u16>,
}

impl Server {
    pub fn redis() -> Self {
        Self::start("redis", TempDir::new().unwrap(), &[])
    }

    pub fn valkey() -> Self {
        Self::start("valkey", TempDir::new().unwrap(), &[])
    }

    /// `settings` come last, so they override these. With a port, it listens on loopback only.
    pub fn start(peer: &str, folder: TempDir, settings: &[&str]) -> Self {
        Self::listening(peer, folder, &[], settings)
    }

    /// A Redis that asks for [`PASSWORD`]. Give rkv [`Self::tls_url`], with `SSL_CERT_FILE` set
    /// to [`Self::authority`].
    pub fn with_tls() -> Self {
        let folder = TempDir::new().unwrap();
        make_authority(folder.path());
        certify(folder.path(), folder.path(), "IP:127.0.0.1");
        let settings = "--tls-cert-file server.pem --tls-key-file server.key --tls-auth-clients no";
        let settings: Vec<_> = settings.split(' ').chain(["--requirepass", PASSWORD]).collect();
        Self::listening("redis", folder, &["--tls-port"], &settings)
    }

    /// Gives each of `port_settings` a free port.
    pub fn listening(peer: &str, folder: TempDir, port_settings: &[&str], settings: &[&str]) -> Self {
        let program = if peer == "valkey" { "valkey-server" } else { "redis-server" };
        // Another test may take a port between its being found free and the server's start.
        for _ in 0..5 {
            let held: Vec<_> =
                port_settings.iter().map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
            let ports: Vec<_> = held.into_iter().map(|held| held.local_addr().unwrap().port()).collect();
            let mut child = Command::new(peer_program(peer, program))
                .args(["--port", "0", "--bind", "127.0.0.1", "--save", "", "--unixsocket", "socket"])
                .args(
                    port_settings
                        .iter()
                        .zip(&ports)
                        .flat_map(|(name, port)| [name.to_string(), port.to_string()]),
                )
                .args(settings)
                .current_dir(folder.path())
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            let mut has_ended = false;
            wait_until("the server answers", || {
                has_ended = child.try_wait().unwrap().is_some();
                has_ended || answers(folder.path().join("socket"))
            });
            if !has_ended {
                return Self { child, folder, ports };
            }
        }
        panic!("{peer} did not start");
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    /// What to give rkv in place of FILE.
    pub fn url(&self) -> String {
        format!("redis+unix://{}", self.socket().display())
    }

    pub fn tls_url(&self) -> String {
        format!("rediss://:{PASSWORD}@127.0.0.1:{}", self.ports[0])
    }

    /// The certificate of the authority that vouches for a server with TLS.
    pub fn authority(&self) -> PathBuf {
        self.folder.path().join("ca.pem")
    }

    /// What redis-cli prints for a command, trimmed.
    pub fn ask(&self, words: &[&str]) -> String {
        let mut cli = Command::new(peer_program("redis", "redis-cli"));
        let output = cli.arg("-s").arg(self.socket()).args(words).output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }
}

/// Whether a server has bound all its ports and begun to serve. Any reply will do.
fn answers(socket: PathBuf) -> bool {
    use std::io::{Read, Write};
    let ping =
        |mut stream: UnixStream| stream.write_all(b"PING\r\n").and_then(|()| stream.read_exact(&mut [0]));
    UnixStream::connect(socket).and_then(ping).is_ok()
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Three masters on loopback, which share the slots in order.
pub struct Cluster {
    pub nodes: Vec<Server>,
}

impl Cluster {
    pub fn redis() -> Self {
        Self::start("redis")
    }

    pub fn start(peer: &str) -> Self {
        Self::of([(); 3].map(|()| Self::new_node(peer)))
    }

    /// A node that has yet to join a cluster.
    pub fn new_node(peer: &str) -> Server {
        let settings = ["--cluster-enabled", "yes", "--repl-diskless-sync-delay", "0"];
        Server::listening(peer, TempDir::new().unwrap(), &["--port", "--cluster-port"], &settings)
    }

    pub fn of(masters: [Server; 3]) -> Self {
        let mut cluster = Self { nodes: Vec::new() };
        let ranges = [["0", "5460"], ["5461", "10922"], ["10923", "16383"]];
        for ((node, [first, last]), epoch) in masters.into_iter().zip(ranges).zip(["1", "2", "3"]) {
            assert_eq!(node.ask(&["cluster", "set-config-epoch", epoch]), "OK");
            assert_eq!(node.ask(&["cluster", "addslotsrange", first, last]), "OK");
            cluster.introduce(node);
        }
        cluster.settle();
        cluster
    }

    /// Adds a master that has no slots.
    pub fn add(&mut self, node: Server) {
        self.introduce(node);
        self.settle();
    }

    fn introduce(&mut self, node: Server) {
        for other in &self.nodes {
            let [port, bus] = [0, 1].map(|at| other.ports[at].to_string());
            assert_eq!(node.ask(&["cluster", "meet", "127.0.0.1", &port, &bus]), "OK");
        }
        self.nodes.push(node);
    }

    fn settle(&self) {
        for node in &self.nodes {
            wait_until("the cluster forms", || {
                let members = node.ask(&["cluster", "nodes"]);
                let knows_all = members.lines().count() == self.nodes.len() && !members.contains("handshake");
                knows_all && node.ask(&["cluster", "info"]).contains("cluster_state:ok")
            });
        }
    }

    pub fn id(&self, node: usize) -> String {
        self.nodes[node].ask(&["cluster", "myid"])
    }

    pub fn slot_of(&self, key: &str) -> String {
        self.nodes[0].ask(&["cluster", "keyslot", key])
    }

    /// The first step of moving a slot between two nodes. New keys then go to `to`.
    pub fn start_move(&self, slot: &str, from: usize, to: usize) {
        assert_eq!(self.nodes[to].ask(&["cluster", "setslot", slot, "importing", &self.id(from)]), "OK");
        assert_eq!(self.nodes[from].ask(&["cluster", "setslot", slot, "migrating", &self.id(to)]), "OK");
    }

    /// Moves at most `count` of the slot's keys, and says whether there were any.
    pub fn move_keys(&self, slot: &str, from: usize, to: usize, count: usize) -> bool {
        let keys = self.nodes[from].ask(&["cluster", "getkeysinslot", slot, &count.to_string()]);
        if !keys.is_empty() {
            let port = self.nodes[to].ports[0].to_string();
            let words =
                ["migrate", "127.0.0.1", &port, "", "0", "60000", "keys"].into_iter().chain(keys.lines());
            let reply = self.nodes[from].ask(&words.collect::<Vec<_>>());
            assert!(reply == "OK" || reply == "NOKEY", "{reply}");
        }
        !keys.is_empty()
    }

    pub fn finish_move(&self, slot: &str, from: usize, to: usize) {
        while self.move_keys(slot, from, to, 100) {}
        for node in [to, from] {
            assert_eq!(self.nodes[node].ask(&["cluster", "setslot", slot, "node", &self.id(to)]), "OK");
        }
    }

    pub fn move_slot(&self, slot: &str, from: usize, to: usize) {
        self.start_move(slot, from, to);
        self.finish_move(slot, from, to);
    }

    /// Makes an empty master a replica, and waits until it has its copy and all nodes know.
    pub fn replicate(&self, replica: usize, master: usize) {
        let (id, master_id) = (self.id(replica), self.id(master));
        assert_eq!(self.nodes[replica].ask(&["cluster", "replicate", &master_id]), "OK");
        wait_until("the replica has its copy", || {
            self.nodes[replica].ask(&["info", "replication"]).contains("master_link_status:up")
        });
        // A replica tells the others of itself only now and then.
        for node in &self.nodes {
            wait_until("the replica is known", || {
                node.ask(&["cluster", "replicas", &master_id]).contains(&id)
            });
        }
    }

    /// `options` are those of CLUSTER FAILOVER.
    pub fn promote(&self, replica: usize, options: &[&str]) {
        assert_eq!(self.nodes[replica].ask(&[&["cluster", "failover"], options].concat()), "OK");
        wait_until("the replica takes over", || self.nodes[replica].ask(&["role"]).starts_with("master"));
    }

    /// What to give rkv in place of FILE.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.nodes[0].ports[0])
    }
}
