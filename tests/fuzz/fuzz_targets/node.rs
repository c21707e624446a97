//! The decoders of the manifest, nodes and records, on a row whose checksum is made to pass.

#![no_main]

mod subject;

use redb::{ReadableTable, TableDefinition};
use subject::{Subject, mangle};

const TABLE: TableDefinition<u128, &[u8]> = TableDefinition::new("rkv");

/// Where a new file has its log, which is empty.
const LOG: std::ops::Range<usize> = 4096..4096 + (128 << 10);

/// Makes the file a plain redb file while `edit` runs.
fn as_plain_redb(path: &std::path::Path, edit: impl FnOnce(redb::Database)) {
    let mut bytes = std::fs::read(path).unwrap();
    let log: Vec<u8> = bytes.drain(LOG).collect();
    bytes[..4].copy_from_slice(b"redb");
    std::fs::write(path, bytes).unwrap();
    edit(redb::Database::open(path).unwrap());
    let mut bytes = std::fs::read(path).unwrap();
    bytes.splice(LOG.start..LOG.start, log);
    bytes[..4].copy_from_slice(b"rkdb");
    std::fs::write(path, bytes).unwrap();
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [sample, row, change, at, noise @ ..] = input else { return };
    let subject = Subject::new(*sample);
    as_plain_redb(&subject.database.path, |file| {
        let transaction = file.begin_write().unwrap();
        let mut table = transaction.open_table(TABLE).unwrap();
        let rows =
            table.iter().unwrap().flatten().map(|(row, bytes)| (row.value(), bytes.value()[4..].to_vec()));
        let mut rows: Vec<_> = rows.collect();
        let (row, mut body) = rows.swap_remove(usize::from(*row) % rows.len());
        mangle(&mut body, change & 1 == 0, *at, noise);
        // One time in two the checksum fails, which leads to the rescue of single entries.
        let seed = ((row >> 64) as u64).rotate_left(32) ^ row as u64 ^ u64::from(change & 2);
        let checksum = xxhash_rust::xxh3::xxh3_64_with_seed(&body, seed) as u32;
        table.insert(row, &[&checksum.to_le_bytes()[..], &body].concat()[..]).unwrap();
        drop(table);
        transaction.commit().unwrap();
    });
    subject.exercise();
});
