//! Runs the binary in a folder of its own.

// Each test crate uses a part of this.
#![allow(dead_code)]

pub mod server;

use std::ffi::OsStr;
use std::path::PathBuf;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use tempfile::TempDir;

pub const RKV: &str = env!("CARGO_BIN_EXE_rkv");
/// The database that [`Sandbox::run`] and [`Sandbox::script`] use.
pub const DB: &str = "db.redb";

/// `short` in an ordinary run, and `long` when `RKV_TEST_LONG` is set.
pub fn scale<T>(short: T, long: T) -> T {
    if std::env::var_os("RKV_TEST_LONG").is_some() { long } else { short }
}

pub struct Sandbox {
    folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The names in the folder, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.folder.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Any program, to be run in the folder with rkv on its PATH.
    pub fn program(&self, name: &str) -> std::process::Command {
        let mut path = std::ffi::OsString::from(std::path::Path::new(RKV).parent().unwrap());
        path.extend([":".into(), std::env::var_os("PATH").unwrap_or_default()]);
        let mut command = std::process::Command::new(name);
        command.current_dir(self.folder.path()).env("PATH", path);
        command
    }

    /// `rkv ARGS`, for spawning.
    pub fn process(&self, args: &[impl AsRef<OsStr>]) -> std::process::Command {
        let mut command = self.program(RKV);
        command.args(args);
        command
    }

    /// `rkv ARGS`, for asserting on.
    pub fn rkv(&self, args: &[impl AsRef<OsStr>]) -> Command {
        Command::from_std(self.process(args))
    }

    /// Runs a line of bash, in which any failure fails the line.
    pub fn shell(&self, line: &str) -> Assert {
        Command::from_std(self.program("bash")).args(["-euo", "pipefail", "-c", line]).assert()
    }

    /// Runs one command, written as in a script, on [`DB`].
    pub fn run(&self, line: &str) -> Assert {
        self.run_with(&[], line)
    }

    pub fn run_with(&self, options: &[&str], line: &str) -> Assert {
        let mut words = rkv::text::quote::split(line.as_bytes()).unwrap();
        words.insert(1, DB.into());
        let words = words.into_iter().map(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec);
        self.rkv(options).args(words).assert()
    }

    /// What a command that succeeds prints, without the last newline.
    pub fn reply(&self, line: &str) -> String {
        let printed = stdout(&self.run(line).success());
        printed.strip_suffix('\n').unwrap_or(&printed).to_owned()
    }

    /// Feeds `input` to `rkv script` on [`DB`].
    pub fn script(&self, options: &[&str], input: impl Into<Vec<u8>>) -> Assert {
        self.rkv(&["script", DB]).args(options).write_stdin(input).assert()
    }

    /// Checks that the lines that start with `> ` print the others, in `--no-raw`.
    pub fn transcript(&self, text: &str) {
        let lines = |is_input| {
            text.lines().filter(move |line| !line.is_empty() && line.starts_with("> ") == is_input)
        };
        let input: String = lines(true).map(|line| format!("{}\n", &line[2..])).collect();
        let expected: String = lines(false).map(|line| format!("{line}\n")).collect();
        self.script(&["--keep-going", "--no-raw"], input).stdout(expected);
    }
}

pub fn stdout(assert: &Assert) -> String {
    String::from_utf8(assert.get_output().stdout.clone()).unwrap()
}
