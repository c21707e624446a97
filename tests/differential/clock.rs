//! A wall clock that stands still until it is moved, for other processes too.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Command;

use rkv::store::Millis;
use tempfile::TempDir;

/// In 2096. Redis's threads sleep until a time on this clock, and would spin if it were past.
pub const START: Millis = 4_000_000_000_250;

pub struct SharedClock {
    folder: TempDir,
    file: File,
    now: Millis,
}

impl SharedClock {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/differential/clock.c");
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-O2", "-o", "clock.so", source, "-ldl"]).current_dir(&folder);
        assert!(compiler.status().unwrap().success());
        let file = File::create(folder.path().join("now")).unwrap();
        let mut clock = Self { folder, file, now: 0 };
        clock.set(START);
        clock
    }

    pub fn now(&self) -> Millis {
        self.now
    }

    pub fn set(&mut self, now: Millis) {
        self.now = now;
        self.file.write_all_at(&now.to_ne_bytes(), 0).unwrap();
    }

    /// Makes a dynamically linked program read this clock.
    pub fn govern<'c>(&self, program: &'c mut Command) -> &'c mut Command {
        program
            .env("LD_PRELOAD", self.folder.path().join("clock.so"))
            .env("RKV_TEST_CLOCK", self.folder.path().join("now"))
    }
}
