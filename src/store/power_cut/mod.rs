//! Power cuts, failing disks and missing locks, through a simulated device.

mod device;

use fastrand::Rng;
use tempfile::TempDir;

use self::device::Device;
use super::{Backend, Database, Intent, Patience};
use crate::error::{Error, Result};
use crate::store::backend::Role;
use crate::store::create::{FLUSHED_NAMES, fill};
use crate::store::{Kind, Reader, Record, Writer};

const KEYS: u8 = 12;

fn scale(short: u64, long: u64) -> u64 {
    if std::env::var_os("RKV_TEST_LONG").is_some() { long } else { short }
}

/// The sizes vary, so that the file grows and shrinks.
fn value(version: u8, key: u8) -> Vec<u8> {
    vec![version; 1 + (usize::from(version % 3) * 2500 + 40) * usize::from(key) / 4]
}

fn store(db: &mut Writer, version: u8) -> Result {
    (0..KEYS).try_for_each(|key| db.put(&[key], &Record::new(Kind::String, &value(version, key)[..])))
}

/// The version that every key has, or 0 if there are none.
fn stored_version(db: &mut Reader) -> Result<u8> {
    let version = db.get(&[0])?.map_or(0, |record| record.bytes[0]);
    for key in 0..KEYS {
        let stored = db.get(&[key])?.map(|record| record.bytes.to_vec());
        assert!(stored == (version > 0).then(|| value(version, key)), "version {version} is not whole");
    }
    Ok(version)
}

struct Bench {
    database: Database,
    _folder: TempDir,
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { database: Database::new(folder.path().join("db")), _folder: folder }
    }

    fn device_at_version_one(&self) -> Device {
        self.database.transact(Intent::Write, |db| store(db, 1)).unwrap();
        Device::holding(std::fs::read(&self.database.path).unwrap())
    }

    fn write(&self, device: &Device, version: u8) -> Result {
        let backend = Backend::over(device.clone(), Role::Writer, Patience::new(self.database.timeout));
        self.database.write_through(backend, None, |db| store(db, version)).map(drop)
    }

    /// The version in a file of these bytes, on which a reader and the next writer must agree.
    fn version_in(&self, bytes: &[u8]) -> u8 {
        std::fs::write(&self.database.path, bytes).unwrap();
        let read = self.database.read(stored_version).unwrap();
        let next = self.database.transact(Intent::Write, |db| Ok((stored_version(db)?, store(db, 200)?)));
        assert_eq!(next.unwrap().value.0, read);
        assert_eq!(self.database.read(stored_version), Ok(200));
        read
    }
}

#[test]
fn a_power_cut_keeps_what_was_acknowledged_and_splits_nothing() {
    let (bench, mut rng) = (Bench::new(), Rng::with_seed(1));
    let device = bench.device_at_version_one();
    let mut acknowledged_at = Vec::new();
    for version in 2..10 {
        device.state().is_shared = version % 4 >= 2;
        bench.write(&device, version).unwrap();
        acknowledged_at.push(device.state().steps.len());
    }
    let steps = device.state().steps.len();
    let random: Vec<_> = (0..scale(150, 5000)).map(|_| rng.usize(..=steps)).collect();
    for &cut in acknowledged_at.repeat(4).iter().chain(&random) {
        let acknowledged = 1 + acknowledged_at.iter().filter(|&&at| at <= cut).count() as u8;
        let found = bench.version_in(&device.after_cut(cut, &mut rng));
        assert!(
            (acknowledged..=acknowledged + 1).contains(&found),
            "cut {cut}: {found} after {acknowledged}"
        );
    }
}

#[test]
fn a_power_cut_while_an_empty_file_is_filled_leaves_it_empty_or_whole() {
    let (bench, mut rng) = (Bench::new(), Rng::with_seed(2));
    bench.device_at_version_one();
    let device = Device::holding(Vec::new());
    fill(&device, &std::fs::File::open(&bench.database.path).unwrap()).unwrap();
    let steps = device.state().steps.len();
    for cut in (0..=steps).cycle().take(scale(40, 1000) as usize) {
        let found = bench.version_in(&device.after_cut(cut, &mut rng));
        assert!(found == 1 || found == 0 && cut < steps, "cut {cut}: {found}");
    }
}

#[test]
fn a_failing_disk_is_exit_3_only_if_nothing_changed() {
    let bench = Bench::new();
    let mut statuses = Vec::new();
    for count in 0.. {
        std::fs::write(&bench.database.path, b"").unwrap();
        let device = bench.device_at_version_one();
        device.state().fails_after = Some((count, libc::ENOSPC));
        let status = bench.write(&device, 2).map_or_else(|error| error.exit_status(), |()| 0);
        let found = bench.version_in(&device.state().bytes);
        assert!(matches!((status, found), (3, 1) | (4, 1 | 2) | (0, 2)), "step {count}: {status}, {found}");
        statuses.push(status);
        if device.state().steps.len() < count {
            break;
        }
    }
    // Only the write that names the new commit, its flush and the tidying after leave any doubt.
    assert!((1..=4).contains(&statuses.iter().filter(|&&status| status == 4).count()), "{statuses:?}");
}

#[test]
fn a_file_system_without_locks_is_refused_untouched() {
    let bench = Bench::new();
    for errno in [libc::ENOLCK, libc::EOPNOTSUPP] {
        let device = bench.device_at_version_one();
        device.state().refuses_locks = Some(errno);
        let refusal = Error::unusable("its file system does not support locks; use a local disk");
        assert_eq!(bench.write(&device, 2), Err(refusal));
        assert!(device.state().steps.is_empty());
    }
}

#[test]
fn a_new_name_is_flushed_by_its_maker_and_by_the_next_writer() {
    for starts_empty in [false, true] {
        let Bench { database, .. } = &Bench::new();
        if starts_empty {
            std::fs::write(&database.path, b"").unwrap();
        }
        let flushed = [1, 2, 3, 4].map(|version| {
            database.transact(Intent::Write, |db| store(db, version)).unwrap();
            FLUSHED_NAMES.take() == [database.path.as_path()]
        });
        assert!(matches!(flushed, [true, true, _, false]), "{flushed:?}");
    }
}
