//! The ways of giving rkv its commands.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rkv::engine::{Batch, FileTarget, OnError, Script, Target};
use rkv::error::LineOrigin;
use rkv::reply::Replies;
use rkv::store::{Clock, Database, DbIndex};

use crate::clock::SharedClock;
use crate::referee::Step;
use crate::resp::{Resp, script_line, write_command};
use crate::support::{DB, Sandbox};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    /// `rkv script`, fed lines of text.
    Script,
    /// `rkv script --stream`, fed RESP.
    Stream,
    /// A process for each command, as far as commands can do without a session.
    OneShots,
    /// A script through the library, with a write buffer of this size.
    Library(usize),
}

/// In JSON a reply is one scalar, which holds its line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Resp,
    Json,
}

pub struct Rkv<'a> {
    pub sandbox: &'a Sandbox,
    pub clock: &'a SharedClock,
    pub format: Format,
}

impl Rkv<'_> {
    pub fn run(&self, driver: Driver, steps: &[Step]) -> Vec<Resp> {
        let mut input = Vec::new();
        match driver {
            Driver::Script => {
                steps
                    .iter()
                    .for_each(|step| input.extend_from_slice((script_line(&step.words) + "\n").as_bytes()));
                self.process(&["script", "--keep-going", DB].map(str::as_bytes), input)
            }
            Driver::Stream => {
                steps.iter().for_each(|step| write_command(&mut input, &step.words));
                self.process(&["script", "--keep-going", "--stream", DB].map(str::as_bytes), input)
            }
            Driver::OneShots => self.one_shots(steps),
            Driver::Library(buffer_bytes) => self.library(buffer_bytes, steps),
        }
    }

    fn one_shots(&self, steps: &[Step]) -> Vec<Resp> {
        let needs_session = |step: &Step| [&b"select"[..], b"multi", b"watch"].contains(&&step.words[0][..]);
        let (alone, rest) = steps.split_at(steps.iter().position(needs_session).unwrap_or(steps.len()));
        let one_shot = |step: &Step| {
            // An argument cannot hold NUL, and a one-shot command's error is not among its output.
            if step.expected.is_error() || step.words.iter().any(|word| word.contains(&0)) {
                return self.run(Driver::Script, std::slice::from_ref(step));
            }
            let mut args: Vec<&[u8]> = step.words.iter().map(Vec::as_slice).collect();
            args.insert(1, DB.as_bytes());
            self.process(&args, Vec::new())
        };
        alone
            .iter()
            .flat_map(one_shot)
            .collect::<Vec<_>>()
            .into_iter()
            .chain(self.run(Driver::Script, rest))
            .collect()
    }

    fn process(&self, args: &[&[u8]], input: Vec<u8>) -> Vec<Resp> {
        let mut process =
            self.sandbox.process(&[if self.format == Format::Json { "--json" } else { "--resp" }]);
        self.clock.govern(&mut process).args(args.iter().map(|arg| OsStr::from_bytes(arg)));
        let output = assert_cmd::Command::from_std(process).write_stdin(input).output().unwrap();
        let last_words = output.stderr.rsplit(|&byte| byte == b'\n').take(4).map(String::from_utf8_lossy);
        assert!(
            matches!(output.status.code(), Some(0..=2)),
            "{}: {:?}",
            output.status,
            last_words.collect::<Vec<_>>()
        );
        let mut printed = &output.stdout[..];
        match self.format {
            Format::Resp => std::iter::from_fn(|| Resp::read(&mut printed)).collect(),
            Format::Json => printed
                .split_inclusive(|&byte| byte == b'\n')
                .map(|line| Resp::Scalar(b' ', line.trim_ascii_end().to_vec()))
                .collect(),
        }
    }

    fn library(&self, buffer_bytes: usize, steps: &[Step]) -> Vec<Resp> {
        let micros = self.clock.now() * 1000;
        let database = Database {
            buffer_bytes,
            clock: Clock::new(move || micros),
            ..Database::new(self.sandbox.path(DB))
        };
        let (mut batch, mut script, mut out) = (Batch::default(), Script::sorting(), Replies::default());
        for (step, line) in steps.iter().zip(1..) {
            batch.push(LineOrigin::new(0, line), &step.words).unwrap();
        }
        script.push(&batch.lines()).unwrap();
        script.finish().unwrap();
        FileTarget::new(database, DbIndex::default()).script(&script, OnError::KeepGoing, &mut out).unwrap();
        rkv::sys::signals::resume().unwrap();
        let mut tokens = out.tokens();
        std::iter::from_fn(|| (!tokens.is_done()).then(|| Resp::from_tokens(&mut tokens))).collect()
    }
}
