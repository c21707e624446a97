//! The decoders of the manifest, nodes and records, on a row whose checksum is made to pass.

#![no_main]

mod subject;

use redb::{ReadableTable, TableDefinition};
use subject::{Subject, mangle};

const TABLE: TableDefinition<u128, &[u8]> = TableDefinition::new("rkv");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [sample, row, change, at, noise @ ..] = input else { return };
    let subject = Subject::new(*sample);
    {
        let file = redb::Database::open(&subject.database.path).unwrap();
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
    }
    subject.exercise();
});
