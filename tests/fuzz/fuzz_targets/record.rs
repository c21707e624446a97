//! Commands run on a record that passes its checksum and makes no sense.

#![no_main]

mod subject;

use rkv::store::{Intent, Kind};
use subject::Subject;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [sample, change, at, noise @ ..] = input else { return };
    let subject = Subject::new(*sample);
    let (database, key) = (&subject.database, subject.sample.key.as_bytes());
    let mangle = |bytes: &mut Vec<u8>| subject::mangle(bytes, change & 1 == 0, *at, noise);
    let planted = database.transact(Intent::Write, |db| {
        let mut record = db.get(key)?.unwrap().owned();
        record.variant ^= change & 2 != 0;
        if change & 4 != 0 {
            record.kind = Kind::ALL[usize::from(*at) % Kind::ALL.len()];
        }
        match record.trees.get_mut(usize::from(change >> 5)).filter(|tree| !tree.is_empty()) {
            Some(tree) if change & 8 != 0 => {
                let (name, value) = tree.at(db, 0)?;
                let (mut name, mut value) = (name.to_vec(), value.to_vec());
                mangle(if change & 16 != 0 { &mut name } else { &mut value });
                tree.put(db, &name, &value)?;
            }
            _ => mangle(&mut record.bytes),
        }
        db.put(key, &record.borrowed())
    });
    planted.unwrap();
    subject.exercise();
});
