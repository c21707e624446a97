//! Power cuts, failing disks and missing locks, worked out from a recording of real transactions.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use tempfile::TempDir;

use super::record::{Kind, Record};
use super::{Database, Intent, Reader, Writer};
use crate::error::{Error, Result};
use crate::store::file::create::fill;
use crate::store::file::device::device_for;
use crate::store::file::disk::Disk;
use crate::store::file::header::{Mark, write_mark};
use crate::store::file::paths::FLUSHED_NAMES;
use crate::store::file::recorder::Recorder;

const KEYS: u8 = 12;
const FORMAT_1: &[u8] = include_bytes!("../../../tests/formats/1/one-key.redb");

fn scale(short: usize, long: usize) -> usize {
    if std::env::var_os("RKV_TEST_LONG").is_some() { long } else { short }
}

/// Most versions go to the log, which they fill in a few commits. Every seventh is too large for
/// it, and makes the file grow and then shrink.
fn value(version: u32, key: u8) -> Vec<u8> {
    let len = if version % 7 == 6 { 2500 } else { [3, 400, 900][version as usize % 3] } * usize::from(key);
    let mut rng = Rng::with_seed(u64::from(version) << 8 | u64::from(key));
    version.to_le_bytes().into_iter().chain((0..len).map(|_| rng.u8(..))).collect()
}

/// The version that every key has, or 0 if there are none.
fn stored_version(db: &mut Reader) -> Result<u32> {
    let version = db.get(&[0])?.map_or(0, |record| u32::from_le_bytes(*record.bytes.first_chunk().unwrap()));
    for key in 0..KEYS {
        let stored = db.get(&[key])?.map(|record| record.bytes.to_vec());
        assert!(stored == (version > 0).then(|| value(version, key)), "version {version} is not whole");
    }
    Ok(version)
}

fn store_next(db: &mut Writer) -> Result<u32> {
    let version = stored_version(db)? + 1;
    (0..KEYS).try_for_each(|key| db.put(&[key], &Record::new(Kind::String, &value(version, key)[..])))?;
    Ok(version)
}

struct Bench {
    database: Database,
    /// Each version that was told to anyone, with how many steps had been taken by then.
    told: Mutex<Vec<(usize, u32)>>,
    _folder: TempDir,
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { database: Database::new(folder.path().join("db")), told: Mutex::default(), _folder: folder }
    }

    fn at_version(version: u32) -> Self {
        let bench = Self::new();
        (0..version).for_each(|_| _ = bench.write().unwrap());
        bench
    }

    fn in_format_1() -> Self {
        let bench = Self::new();
        fs::write(&bench.database.path, FORMAT_1).unwrap();
        bench
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(&self.database.path).unwrap()
    }

    fn write(&self) -> Result<u32> {
        self.write_with(|_| Ok(()))
    }

    fn write_with(&self, prepare: fn(&mut Disk) -> Result) -> Result<u32> {
        let work = |db: &mut Writer| prepare(&mut db.buffer.pager.disk).and_then(|()| store_next(db));
        self.database.transact(Intent::Write, work).map(|done| done.value)
    }

    fn tell(&self, recorder: &Recorder, version: impl FnOnce() -> Result<u32>) {
        let version = recorder.during(version).unwrap();
        self.told.lock().unwrap().push((recorder.now(), version));
    }

    /// The version in a file of these bytes, on which a reader and the next writer must agree.
    fn version_in(&self, bytes: &[u8]) -> u32 {
        fs::write(&self.database.path, bytes).unwrap();
        let read = self.database.read(stored_version).unwrap();
        assert_eq!(self.write(), Ok(read + 1));
        assert_eq!(self.database.read(stored_version), Ok(read + 1));
        read
    }

    /// Cuts the power just as each version is told, and at random. `writers` commits may be under way.
    fn assert_cuts_keep_what_was_told(&self, recorder: &Recorder, writers: u32, random_cuts: usize) {
        let (told, mut rng) = (self.told.lock().unwrap(), Rng::with_seed(1));
        let random: Vec<_> = (0..random_cuts).map(|_| rng.usize(..=recorder.now())).collect();
        for cut in told.iter().map(|(at, _)| *at).chain(random) {
            let known = told.iter().filter(|(at, _)| *at <= cut).map(|(_, version)| *version).max();
            let (known, found) = (known.unwrap_or(0), self.version_in(&recorder.after_cut(cut, &mut rng)));
            assert!((known..=known + writers).contains(&found), "cut {cut}: {found} after {known}");
        }
    }
}

#[test]
fn a_power_cut_keeps_what_was_acknowledged_and_splits_nothing() {
    let bench = Bench::at_version(1);
    let recorder = Recorder::starting_from(bench.bytes());
    bench.tell(&recorder, || bench.database.read(stored_version));
    (0..16).for_each(|_| bench.tell(&recorder, || bench.write()));
    bench.assert_cuts_keep_what_was_told(&recorder, 1, scale(120, 5000));
}

#[test]
fn a_power_cut_among_overlapping_writers_undoes_nothing_that_anyone_was_told() {
    for _ in 0..scale(1, 10) {
        let bench = Bench::at_version(1);
        let recorder = Recorder::starting_from(bench.bytes());
        recorder.tape().flush_time = Duration::from_millis(30);
        let database = &bench.database;
        let look_in_turn =
            || database.transact(Intent::Write, |db| stored_version(db)).map(|done| done.value);
        let roles: [&(dyn Fn() -> Result<u32> + Sync); 5] = [
            &|| bench.write(),
            &|| bench.write(),
            &|| bench.write(),
            &|| database.read(stored_version),
            &look_in_turn,
        ];
        bench.tell(&recorder, look_in_turn);
        std::thread::scope(|scope| {
            for role in roles {
                let (bench, recorder) = (&bench, &recorder);
                scope.spawn(move || {
                    while bench.told.lock().unwrap().iter().all(|(_, version)| *version < 15) {
                        bench.tell(recorder, role);
                        std::thread::sleep(Duration::from_millis(10));
                    }
                });
            }
        });
        bench.told.lock().unwrap().dedup();
        bench.assert_cuts_keep_what_was_told(&recorder, 3, scale(30, 300));
    }
}

#[test]
fn a_reader_flushes_what_a_killed_writer_left_before_it_tells() {
    let (bench, mut rng) = (Bench::at_version(1), Rng::with_seed(3));
    let recorder = Recorder::starting_from(bench.bytes());
    // The record is written, and its flush never happens.
    recorder.tape().fails_after = Some((1, libc::EIO));
    assert_eq!(recorder.during(|| bench.write()).unwrap_err().exit_status(), 4);
    recorder.tape().fails_after = None;
    assert_eq!(recorder.during(|| bench.database.read(stored_version)), Ok(2));
    assert_eq!(bench.version_in(&recorder.after_cut(recorder.now(), &mut rng)), 2);
}

#[test]
fn a_record_whose_flush_failed_is_written_again_before_anyone_tells_of_it() {
    for (intent, then_dies) in [(Intent::TryReading, false), (Intent::Write, true)] {
        let bench = Bench::at_version(1);
        let recorder = Recorder::starting_from(bench.bytes());
        recorder.tape().fails_once = Some((1, libc::EIO));
        recorder.tape().fails_after = then_dies.then_some((1, libc::EIO));
        assert_eq!(recorder.during(|| bench.write()).unwrap_err().exit_status(), 4);
        recorder.tape().fails_after = None;
        let told = recorder.during(|| bench.database.transact(intent, |db| stored_version(db)));
        assert_eq!(told.unwrap().value, 2);
        assert_eq!(bench.version_in(&recorder.after_cut(recorder.now(), &mut Rng::with_seed(3))), 2);
    }
}

#[test]
fn an_upgrade_whose_flush_failed_undoes_no_later_commit() {
    for count in 0..8 {
        let (bench, recorder) = (Bench::in_format_1(), Recorder::starting_from(FORMAT_1.to_vec()));
        recorder.tape().fails_once = Some((count, libc::EIO));
        let _ = recorder.during(|| bench.write());
        recorder.tape().fails_once = None;
        let told = recorder.during(|| bench.write()).unwrap();
        let found = bench.version_in(&recorder.after_cut(recorder.now(), &mut Rng::with_seed(6)));
        assert_eq!(found, told, "step {count}");
    }
}

#[test]
fn one_failure_while_an_upgraded_file_shrinks_leaves_it_sound() {
    let bench = Bench::in_format_1();
    fs::File::options().write(true).open(&bench.database.path).unwrap().set_len(1 << 20).unwrap();
    bench.write().unwrap();
    let start = bench.bytes();
    for errno in [libc::ENOSPC, libc::EIO] {
        for count in 0.. {
            fs::write(&bench.database.path, &start).unwrap();
            let recorder = Recorder::starting_from(start.clone());
            recorder.tape().fails_once = Some((count, errno));
            let shrunk = recorder.during(|| bench.write_with(|disk| disk.shrink_after_commit()));
            let next = bench.write_with(|disk| disk.erase_after_commit());
            assert!(next == Ok(3) || next == Ok(2) && shrunk.is_err(), "step {count}: {next:?}");
            if recorder.now() < count {
                break;
            }
        }
    }
}

#[test]
fn an_upgrade_and_the_move_of_its_log_survive_a_kill_or_a_cut_at_any_step() {
    let bench = Bench::in_format_1();
    let recorder = Recorder::starting_from(bench.bytes());
    (0..8).for_each(|_| bench.tell(&recorder, || bench.write()));
    bench.assert_cuts_keep_what_was_told(&recorder, 1, scale(60, 2000));
    let mut rng = Rng::with_seed(4);
    for step in 0..=bench.told.lock().unwrap()[0].0 {
        let cuts = (0..scale(3, 50)).map(|_| recorder.after_cut(step, &mut rng));
        for bytes in cuts.chain([recorder.after_kill(step)]) {
            assert!(bench.version_in(&bytes) <= 1);
            assert_eq!(bench.database.read(|db| db.exists(b"greeting")), Ok(true));
        }
    }

    // Room that the old file had to spare lies before the log, and goes when the log moves down.
    let bench = Bench::in_format_1();
    fs::File::options().write(true).open(&bench.database.path).unwrap().set_len(2 << 20).unwrap();
    (0..5).for_each(|_| _ = bench.write().unwrap());
    let recorder = Recorder::starting_from(bench.bytes());
    bench.tell(&recorder, || bench.database.read(stored_version));
    bench.tell(&recorder, || bench.write_with(|disk| disk.shrink_after_commit()));
    (0..2).for_each(|_| bench.tell(&recorder, || bench.write()));
    assert!(bench.bytes().len() < 2 << 20);
    bench.assert_cuts_keep_what_was_told(&recorder, 1, scale(40, 1000));
}

#[test]
fn a_power_cut_while_old_bytes_are_erased_loses_nothing() {
    let bench = Bench::at_version(8);
    let recorder = Recorder::starting_from(bench.bytes());
    bench.tell(&recorder, || bench.database.read(stored_version));
    bench.tell(&recorder, || bench.write_with(|disk| disk.erase_after_commit()));
    bench.tell(&recorder, || bench.write_with(|disk| disk.shrink_after_commit()));
    bench.assert_cuts_keep_what_was_told(&recorder, 1, scale(40, 1000));
}

#[test]
fn a_power_cut_while_an_empty_file_is_filled_leaves_it_empty_or_whole() {
    let (bench, mut rng) = (Bench::at_version(1), Rng::with_seed(2));
    let (recorder, target) = (Recorder::starting_from(Vec::new()), Arc::new(tempfile::tempfile().unwrap()));
    recorder.during(|| fill(&*device_for(&target), &fs::File::open(&bench.database.path).unwrap())).unwrap();
    let steps = recorder.now();
    for cut in (0..=steps).cycle().take(scale(40, 1000)) {
        let found = bench.version_in(&recorder.after_cut(cut, &mut rng));
        assert!(found == 1 || found == 0 && cut < steps, "cut {cut}: {found}");
    }
}

#[test]
fn small_writes_take_one_flush_each_and_a_few_more_when_the_log_is_folded() {
    let bench = Bench::new();
    let put = |db: &mut Writer, key: u32| {
        db.put(format!("key:{key}").as_bytes(), &Record::new(Kind::String, b"value"))
    };
    bench.database.transact(Intent::Write, |db| (0..60_000).try_for_each(|key| put(db, key * 2))).unwrap();
    let (recorder, mut rng) = (Recorder::starting_from(Vec::new()), Rng::with_seed(5));
    for key in (0..1000).map(|_| rng.u32(..120_000)) {
        recorder.during(|| bench.database.transact(Intent::TryReading, |db| put(db, key))).unwrap();
    }
    assert!((1000..1100).contains(&recorder.flushes()), "{} flushes", recorder.flushes());
}

#[test]
fn a_failing_disk_is_exit_3_only_if_nothing_changed() {
    // The next commit goes to the log, goes to redb, or upgrades the file.
    for (bench, before) in [(Bench::at_version(1), 1), (Bench::at_version(5), 5), (Bench::in_format_1(), 0)] {
        let (start, mut statuses) = (bench.bytes(), Vec::new());
        for count in 0.. {
            fs::write(&bench.database.path, &start).unwrap();
            let recorder = Recorder::starting_from(start.clone());
            recorder.tape().fails_after = Some((count, libc::ENOSPC));
            let status = recorder.during(|| bench.write()).map_or_else(|error| error.exit_status(), |_| 0);
            let gained = bench.version_in(&bench.bytes()) - before;
            assert!(
                matches!((status, gained), (3, 0) | (4, 0 | 1) | (0, 1)),
                "step {count}: {status}, {gained}"
            );
            statuses.push(status);
            if recorder.now() < count {
                break;
            }
        }
        // Only the write that makes the commit count, its flush and the tidying after leave any doubt.
        assert!((1..=4).contains(&statuses.iter().filter(|&&status| status == 4).count()), "{statuses:?}");
    }
}

#[test]
fn a_file_system_without_locks_is_refused_untouched() {
    let bench = Bench::at_version(1);
    for errno in [libc::ENOLCK, libc::EOPNOTSUPP] {
        let recorder = Recorder::starting_from(bench.bytes());
        recorder.tape().refuses_locks = Some(errno);
        let path = bench.database.path.display();
        let refusal = format_args!("{path}: its file system does not support locks; use a local disk");
        assert_eq!(recorder.during(|| bench.write()), Err(Error::unusable(refusal)));
        assert_eq!(recorder.now(), 0);
    }
}

#[test]
fn a_new_name_is_flushed_by_its_maker_or_else_by_whoever_uses_the_file() {
    for starts_empty in [false, true] {
        let bench = Bench::new();
        let flushes_name = |work: &dyn Fn() -> Result<u32>| {
            work().unwrap();
            FLUSHED_NAMES.take().contains(&bench.database.path)
        };
        if starts_empty {
            fs::write(&bench.database.path, b"").unwrap();
        }
        assert!(flushes_name(&|| bench.write()));
        let read = || bench.database.read(stored_version);
        assert!(!flushes_name(&read));
        // As its maker leaves it if it is killed before it has flushed the name: with nothing marked.
        let file = fs::File::options().write(true).open(&bench.database.path).unwrap();
        write_mark(&file, Mark::default()).unwrap();
        assert_eq!(
            [flushes_name(&read), flushes_name(&|| bench.write()), flushes_name(&read)],
            [true, true, false]
        );
    }
}
