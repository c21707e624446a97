//! A file with one key of some type, to be spoiled and then used.

#[path = "../../faults/every_type.rs"]
mod every_type;

use std::sync::LazyLock;

use every_type::{Sample, samples};
use rkv::engine::{FileTarget, OnError, Script, Target};
use rkv::store::{Database, DbIndex};
use tempfile::NamedTempFile;

static SAMPLES: LazyLock<Vec<(Sample, Vec<u8>)>> = LazyLock::new(|| {
    let with_file = |sample: Sample| {
        let file = NamedTempFile::new().unwrap();
        run(&Database::new(file.path()), &sample.make);
        (sample, std::fs::read(file).unwrap())
    };
    samples().into_iter().map(with_file).collect()
});

fn run(database: &Database, text: &str) {
    let mut script = Script::default();
    rkv::cli::input::read_commands(text.as_bytes(), 0, None, |lines| script.push(&lines)).unwrap();
    let mut target = FileTarget::new(database.clone(), DbIndex::default());
    let _ = target.script(&script, OnError::KeepGoing, &mut Default::default());
}

pub struct Subject {
    pub database: Database,
    pub sample: &'static Sample,
    _file: NamedTempFile,
}

impl Subject {
    pub fn new(choice: u8) -> Self {
        let (sample, bytes) = &SAMPLES[usize::from(choice) % SAMPLES.len()];
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Self { database: Database::new(file.path()), sample, _file: file }
    }

    /// Any reply or error will do. A panic, a hang or a huge allocation will not.
    pub fn exercise(&self) {
        let Sample { key, read, change, .. } = self.sample;
        run(&self.database, read);
        run(&self.database, &format!("{change}{read}dump {key}\ncopy {key} copy\ndel {key}\n"));
    }
}

/// Replaces `bytes` with `noise`, or mixes it in from `at` on.
pub fn mangle(bytes: &mut Vec<u8>, replace: bool, at: u8, noise: &[u8]) {
    match replace {
        true => *bytes = noise.to_vec(),
        false => bytes.iter_mut().skip(at.into()).zip(noise).for_each(|(byte, noise)| *byte ^= noise),
    }
}
