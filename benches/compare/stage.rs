//! The contenders, each with durable storage in one folder on one disk.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::measure::output_of;
use crate::server::{Server, peer_program};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Rkv,
    Redis,
    Valkey,
}

impl Store {
    pub const ALL: [Self; 3] = [Self::Rkv, Self::Redis, Self::Valkey];
}

/// sqlite3's two journal modes, which also name its files.
pub const JOURNALS: [&str; 2] = ["delete", "wal"];

pub struct Stage {
    folder: TempDir,
    rkv: PathBuf,
    redis: Server,
    valkey: Server,
}

impl Stage {
    pub fn new() -> Self {
        // Not the system's temporary folder, which may be in memory.
        let new_folder = || TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let durable =
            ["--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"];
        Self {
            folder: new_folder(),
            rkv: std::env::var_os("RKV").expect("run benches/run, which installs rkv and sets RKV").into(),
            redis: Server::start("redis", new_folder(), &durable),
            valkey: Server::start("valkey", new_folder(), &durable),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        // Cargo's library path would slow every dynamically linked peer's start.
        command.current_dir(self.folder.path()).env_remove("LD_LIBRARY_PATH");
        command
    }

    /// rkv with these words, in which the database is `db`.
    pub fn rkv(&self, words: &str) -> Command {
        let mut command = self.program(&self.rkv);
        command.args(split(words));
        command
    }

    /// One Redis command, after any options that rkv and redis-cli share.
    pub fn call(&self, store: Store, line: &str) -> Command {
        let mut words = split(line);
        let (server, peer) = match store {
            Store::Redis => (&self.redis, "redis"),
            Store::Valkey => (&self.valkey, "valkey"),
            Store::Rkv => {
                words.insert(
                    words.iter().take_while(|word| word.starts_with('-')).count() + 1,
                    "db".to_owned(),
                );
                let mut command = self.program(&self.rkv);
                command.args(words);
                return command;
            }
        };
        let mut command = self.program(peer_program(peer, &format!("{peer}-cli")));
        command.arg("-s").arg(server.socket()).args(words);
        command
    }

    pub fn reply(&self, store: Store, line: &str) -> String {
        output_of(self.call(store, line)).trim_end().to_owned()
    }

    /// A script that [`Self::write_script`] wrote: rkv reads its lines, and `--pipe` its RESP.
    pub fn feed(&self, store: Store, script: &str) -> Command {
        let (mut command, file) = match store {
            Store::Rkv => (self.rkv("script db"), script.to_owned()),
            _ => (self.call(store, "--pipe"), format!("{script}.resp")),
        };
        command.stdin(self.open(&file));
        command
    }

    pub fn open(&self, name: &str) -> File {
        File::open(self.path(name)).unwrap()
    }

    pub fn empty(&self, store: Store) {
        match store {
            Store::Rkv => _ = fs::remove_file(self.path("db")),
            _ => assert_eq!(self.reply(store, "flushall sync"), "OK"),
        }
    }

    /// Makes these the only commands that each of `stores` has run.
    pub fn fill(&self, stores: &[Store], lines: impl Iterator<Item = String>) {
        self.write_script("fill", lines);
        for &store in stores {
            self.empty(store);
            output_of(self.feed(store, "fill"));
        }
    }

    pub fn write_lines(&self, name: &str, lines: impl Iterator<Item = String>) {
        let mut file = BufWriter::new(File::create(self.path(name)).unwrap());
        lines.for_each(|line| writeln!(file, "{line}").unwrap());
        // So that its writeback does not fall into somebody's flush.
        file.into_inner().unwrap().sync_all().unwrap();
    }

    pub fn write_script(&self, name: &str, lines: impl Iterator<Item = String>) {
        let mut resp = BufWriter::new(File::create(self.path(&format!("{name}.resp"))).unwrap());
        let with_resp = lines.inspect(|line| {
            let words = rkv::text::quote::split(line.as_bytes()).unwrap();
            write!(resp, "*{}\r\n", words.len()).unwrap();
            for word in words {
                write!(resp, "${}\r\n", word.len()).unwrap();
                resp.write_all(&word).and_then(|()| resp.write_all(b"\r\n")).unwrap();
            }
        });
        self.write_lines(name, with_resp);
        resp.into_inner().unwrap().sync_all().unwrap();
    }

    /// sqlite3 flushes fully by default in both modes, which [`Self::empty_sqlite`] checks.
    pub fn sqlite(&self, journal: &str) -> Command {
        let mut command = self.program("sqlite3");
        command.arg(journal);
        command
    }

    pub fn sql(&self, journal: &str, statement: &str) -> Command {
        let mut command = self.sqlite(journal);
        command.arg(statement);
        command
    }

    pub fn sql_file(&self, journal: &str, name: &str) -> Command {
        let mut command = self.sqlite(journal);
        command.stdin(self.open(name));
        command
    }

    pub fn empty_sqlite(&self, journal: &str) {
        let _ = fs::remove_file(self.path(journal));
        let setup =
            format!("pragma journal_mode={journal}; create table kv(k text primary key, v) without rowid");
        output_of(self.sql(journal, &setup));
        assert_eq!(output_of(self.sql(journal, "pragma synchronous")), "2\n");
    }
}

fn split(line: &str) -> Vec<String> {
    rkv::text::quote::split(line.as_bytes())
        .unwrap()
        .into_iter()
        .map(|word| String::from_utf8(word).unwrap())
        .collect()
}
